"""One small simulated scale, and a folder in which to measure it."""

import csv
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sclerobench.datasets.simulators.scale import simulate_scale


@pytest.fixture(scope="session")
def scale():
    return simulate_scale(2288, magnification=0.7, heading=90, look="impression", winters_at_sea=1)


@pytest.fixture(scope="session")
def grey(scale):
    return np.asarray(Image.fromarray(scale.render()).convert("L"))


@pytest.fixture
def measure(bench, grey, tmp_path, monkeypatch):
    """Run `bench measure scales ... --out out` in a folder that holds fish.png."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(grey).save("fish.png", compress_level=1)

    def run(arguments="fish.png", pictures=False):
        flag = "--pictures" if pictures else "--no-pictures"
        return bench("measure", "scales", *shlex.split(arguments), "--out", "out", flag)

    return run


@pytest.fixture
def table():
    """The rows of a table in `out` that have these values."""

    def read(name, **wanted):
        with Path("out", name).open(encoding="utf-8-sig", newline="") as file:
            return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]

    return read
