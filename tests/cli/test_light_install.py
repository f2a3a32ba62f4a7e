"""What the light install promises, in processes that cannot import the rest."""

import subprocess
import sys
import tomllib
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest
import requests
from PIL import Image

from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.datasets.simulators.skeletons import simulate_slice
from sclerobench.datasets.simulators.trays import photograph_tray

WITHOUT_THE_REST = """
import sys
from sclerobench.cli import main

class Absent:
    def find_spec(self, name, *_):
        if name in main._ONLY_IN_FULL_INSTALL:
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Absent())
main.program()
"""
LEFT_OUT = ("mm", "pandas", "regex", "scikit-learn", "setuptools", "timm", "torch")


@pytest.fixture(scope="module")
def light(tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    Image.fromarray(simulate_scale(3, size=(960, 687)).render()).save(folder / "scale.png")
    Image.fromarray(simulate_slice(np.random.default_rng(0), 256).image).save(folder / "slice.png")
    Image.fromarray(photograph_tray(1)[0]).save(folder / "tray.png")
    boxes = [f"{n}.png,{x},0,{x + 8},20" for n in range(40) for x in range(10, 90, 20)]
    (folder / "truth.csv").write_text("\n".join(["image,xmin,ymin,xmax,ymax", *boxes]))
    found = [f"{each},0.9" for each in boxes]
    (folder / "found.csv").write_text("\n".join(["image,xmin,ymin,xmax,ymax,score", *found]))
    (folder / "ages.csv").write_text("a,b\n" + "2,2\n3,4\n5,5\n" * 5)
    (folder / "circuli.csv").write_text(
        "\n".join(["id," + ",".join(f"c{n}" for n in range(1, 61))])
        + "\nfish,"
        + ",".join(f"{0.03 * n:.2f}" for n in range(1, 61))
    )

    def start(line):
        command = [sys.executable, "-c", WITHOUT_THE_REST, *line.split()]
        return subprocess.Popen(command, cwd=folder, stdout=PIPE, stderr=PIPE, text=True)

    return start


def test_its_libraries_are_those_of_the_full_install():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    kept = {each for each in project["project"]["dependencies"] if not each.startswith(LEFT_OUT)}
    light = project["dependency-groups"]["light"]
    assert {each for each in light if not each.startswith("opencv-python-headless")} == kept


@pytest.mark.parametrize(
    "line",
    [
        "score circuli --data truth.csv --predictions found.csv --save run.json",
        "compare circuli found.csv found.csv --data truth.csv --specimen image",
        "gate circuli --baseline found.csv --candidate found.csv --data truth.csv --specimen image",
        "agree ages.csv --columns a,b",
        "measure scales scale.png --out scales --species atlantic-salmon",
        "measure annuli circuli.csv --out annuli --species atlantic-salmon",
        "measure coral slice.png --out coral --voxel-mm 0.1",
        "measure eggs tray.png --out eggs",
    ],
    ids=lambda line: " ".join(line.split()[:2]),
)
def test_it_runs(light, line):
    _, errors = (program := light(line)).communicate()
    assert program.returncode == 0, errors


def test_it_serves_the_reading_page(light, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    light("measure scales scale.png --out read --no-pictures").communicate()
    with light("review read --reader me --no-browser") as program:
        try:
            link = program.stdout.readline().split()[-1]
            (image,) = requests.get(f"{link}queue").json()["images"]
            for part in ("", "/photograph"):
                assert requests.get(f"{link}images/{image['key']}{part}").status_code == 200
        finally:
            program.terminate()


def test_the_rest_says_what_to_install(light):
    _, errors = (program := light("run circuli --model yolov3")).communicate()
    assert program.returncode == 2
    assert "which the light install leaves out" in errors
    assert "pip install ." in errors
