"""Each function lists its own keywords, and they are its command's flags."""

import inspect
from importlib import import_module

import pytest

from sclerobench import api

# The command line's own, or its other spelling of a keyword.
SPELLING = {
    "margin": "margins",
    "names": "contenders",
    "labels": "data",
    "plot": "plot_dets_vs_anns",
}
ONLY_FLAGS = {"as_json", "every_row"}
# In Python it belongs to `run_all`.
ONLY_FLAGS |= {"retrain"}
# In Python these belong to the result's `save_table` and `save_figure`.
ONLY_FLAGS |= {"tables", "figures", "overwrite"}


@pytest.mark.parametrize(
    "name",
    ["run", "score", "compare", "gate", "train", "report", "convert", "audit", "split", "pairs"],
)
def test_every_flag_is_a_typed_keyword(name):
    is_data = name in ("convert", "audit", "split", "pairs")
    module = import_module(f"sclerobench.cli.commands.{'data' if is_data else name}")
    flags = inspect.signature(getattr(module, name if is_data else "command")).parameters
    keywords = inspect.signature(getattr(api, name)).parameters
    assert {SPELLING.get(each, each) for each in flags} - ONLY_FLAGS <= keywords.keys()
    assert all(each.kind != each.VAR_KEYWORD for each in keywords.values())
    assert all(each.annotation is not each.empty for each in keywords.values())


def test_a_misspelt_keyword_is_refused(tmp_path):
    with pytest.raises(TypeError, match="shedule"):
        api.train("circuli", out=tmp_path, shedule="full")
