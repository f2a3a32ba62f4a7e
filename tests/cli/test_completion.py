"""What the Tab key offers in bash."""

import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("bench mea", {"measure"}),
        ("bench run egg-", {"egg-detection", "egg-hatch", "egg-survival"}),
        ("bench train circuli --model r", {"ringnet", "rtmdet"}),
        ("bench run coral --model u", {"unet", "unet-skips"}),
        ("bench run --data herring-otoliths", {"herring-otoliths"}),
        ("bench run --data ./lab", set()),
    ],
)
def test_commands_and_names_are_completed(line, offered):
    asked = {"_BENCH_COMPLETE": "complete_bash", "COMP_WORDS": line}
    asked["COMP_CWORD"] = str(line.count(" "))
    command = [sys.executable, "-m", "sclerobench"]
    printed = subprocess.check_output(command, env=os.environ | asked, text=True)
    assert set(printed.split()) == offered
