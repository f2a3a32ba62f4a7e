"""Tables of simulated salmon, written into the test's own folder."""

import csv
from pathlib import Path

import numpy as np
import pytest

from sclerobench.datasets.simulators.scale.growth import tagged_growth


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def salmon():
    """Forty simulated fish: their positions in mm, first marine circulus and annuli, from 1."""
    rng = np.random.default_rng(0)
    lives = [tagged_growth(rng, 1 + number % 2) for number in range(40)]
    return [
        (
            ((life.focus_radius + np.cumsum(life.spacings) - life.spacings[0]) / 370).round(4),
            life.river_circuli,
            [winter + 5 for winter in life.sea_winters],
        )
        for life in lives
    ]


@pytest.fixture
def write():
    def write(name, rows):
        with Path(name).open("w", newline="") as file:
            writer = csv.DictWriter(file, list({key: None for row in rows for key in row}))
            writer.writeheader()
            writer.writerows(rows)
        return name

    return write


@pytest.fixture
def aged(salmon):
    """The rows of a wide table, with a reader's marks."""
    return [
        {"id": f"f{number}", "length": 450 + 150 * len(annuli), "first_marine": marine}
        | {f"annulus_{n}": at for n, at in enumerate(annuli, 1)}
        | {f"c{n}": at for n, at in enumerate(positions, 1)}
        for number, (positions, marine, annuli) in enumerate(salmon)
    ]


@pytest.fixture
def table():
    def read(name):
        with Path(name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return read
