"""Three simulated scales, measured once, and the reading page over a copy of them."""

import csv
import json
import shutil
from contextlib import ExitStack, chdir
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image

from sclerobench import api
from sclerobench.core.files import hash_bytes
from sclerobench.datasets.simulators.scale import simulate_scale


class OneWinter:
    """An annulus model whose answers do not change with the shipped weights."""

    def predict(self, fish):
        return [{"annuli": [0.6 * each.positions[-1]], "confidence": 0.99} for each in fish]


@pytest.fixture(scope="session")
def measure():
    usual = {"angles": ["longest", 45], "um_per_pixel": 3, "pictures": False}
    return partial(api.measure_scales, "photos", "growth", annuli_model=OneWinter(), **usual)


@pytest.fixture(scope="session")
def measured(measure, tmp_path_factory):
    folder = tmp_path_factory.mktemp("measured")
    with chdir(folder):
        Path("photos").mkdir()
        for name, seed in (("a", 2288), ("b", 2290), ("c", 2293)):
            scale = simulate_scale(
                seed, magnification=0.6, heading=90, look="impression", winters_at_sea=1
            )
            Image.fromarray(scale.render()).convert("L").save(f"photos/{name}.jpg", quality=92)
        Path("fish.csv").write_text("image,length,date\na,611,2020-05-01\nb,640,\nc,580,\n")
        measure(metadata="fish.csv")
    return folder


@pytest.fixture
def growth(measured, tmp_path, monkeypatch):
    """The working folder holds `photos` and `growth`, moved from where they were measured."""
    shutil.copytree(measured, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Path("growth")


class Reader:
    """A reading page, spoken to as its own script does."""

    def __init__(self, page):
        self.page, self.link, self.close = page, urlsplit(page.link), page.close
        self.queue = self.ask("queue")

    def send(self, path, method="GET", value=None, headers=None):
        connection = HTTPConnection(self.link.netloc)
        whole = path if path.startswith("/") else self.link.path + path
        connection.request(method, whole, value and json.dumps(value), headers or {})
        response = connection.getresponse()
        return response.status, response.read()

    def ask(self, *request):
        status, body = self.send(*request)
        assert status == 200, body
        return json.loads(body)

    def path(self, name):
        return f"images/{hash_bytes(name)}"

    def open(self, name):
        return self.ask(self.path(name))

    def accept(self, name, checked=("annuli", "edge"), **changes):
        image = self.open(name)
        marking = image["marking"] | {"checked": checked, "finished": True} | changes
        if "circuli" in changes:
            marking["scores"] = [1] * len(marking["circuli"])
        if "annuli" in changes and "age" not in changes:
            marking["age"] = len(marking["annuli"])
        self.ask(self.path(name), "PUT", {"marking": marking, "revision": image["revision"]})
        return marking


@pytest.fixture
def reader(growth):
    with ExitStack() as stack:

        def start(name, folder=growth, **options):
            page = api.review(folder, reader=name, browser=False, **options)
            return Reader(stack.enter_context(page))

        yield start


@pytest.fixture
def rows():
    """The rows of a table that have these values."""

    def read(path, **wanted):
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]

    return read
