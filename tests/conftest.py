"""Fixtures for every test: a private cache, the outside samples, and the command line."""

import json
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from sclerobench.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def private_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCLEROBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SCLEROBENCH_DATA", str(tmp_path_factory.mktemp("data")))
        patch.delenv("SCLEROBENCH_CARDS", raising=False)
        yield


@pytest.fixture(scope="session")
def shared():
    """Other people's data and format samples, which are kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the outside data sets and format samples are not in ../shared")
    return folder


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def bench(capsys, caplog):
    """Run `bench` in this process. Notices count as standard error."""

    def run(*arguments):
        caplog.clear()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return Outcome(int(stop.value.code or 0), out, "\n".join([*caplog.messages, err]).strip())

    return run
