"""What the server gives to whom, and what it refuses."""

import io
import json
import shutil
import socket
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from sclerobench import api


def test_only_the_link_on_this_computer_is_answered(reader):
    first = reader("reader1")
    assert first.link.hostname == "127.0.0.1"
    assert first.send("")[0] == first.send("main.js")[0] == 200
    for path in ("/", "/queue", "/wrong/queue", "/%C3%A9/", first.link.path[:-2] + "/queue"):
        assert first.send(path)[0] == 403
    for headers in ({"Host": "other.test"}, {"Origin": "http://other.test"}, {"Origin": "null"}):
        assert first.send("queue", headers=headers)[0] == 403
        assert first.send("tables", "POST", headers=headers)[0] == 403
    for path in ("../server.py", "%2e%2e%2fserver.py", "images/a", "images/../photograph"):
        assert first.send(path)[0] == 404
    assert first.link.path != reader("reader1").link.path


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"annuli": [1e6]}, "beyond the end"),
        ({"annuli": [30, 20]}, "not in order"),
        ({"edge": 5, "finished": True}, "beyond the edge"),
        ({"line": [[0, 0], [1e6, 0]]}, "leaves the image"),
        ({"line": [[5, 5]]}, "two points"),
        ({"age": -1}, "age"),
        ({"readability": "good"}, "readability"),
        ({"note": "x" * 10_001}, "note"),
    ],
)
def test_a_reading_that_cannot_be_right_is_not_saved(reader, change, cause):
    first = reader("reader1")
    edit = {"marking": first.open("a")["marking"] | change, "revision": 0}
    status, message = first.send(first.path("a"), "PUT", edit)
    assert (status, cause in message.decode()) == (400, True)
    assert not list(Path("growth/readings").rglob("*.json"))


def test_a_blind_reader_is_sent_the_first_readers_line_and_nothing_else(reader):
    line = [[300, 400], [320, 200], [300, 50]]
    changes = {"line": line, "annuli": [123.25], "circuli": [], "edge": 333.5, "note": "secret"}
    reader("reader1").accept("a", **changes, first_marine=None)
    blind = reader("reader2", blind=True)
    assert blind.queue["images"][0]["key"] in blind.path("a")
    for name in "ab":
        image = blind.open(name)
        marks = [image["marking"][each] for each in ("circuli", "annuli", "edge", "age", "model")]
        assert not any(marks)
    image = blind.open("a")
    assert (image["marking"]["line"], image["line_is_fixed"]) == (line, True)
    assert image["columns"] == [["date", "2020-05-01"]]
    sent = json.dumps([image, blind.queue])
    assert not [each for each in ("123.25", "secret", "reader1", '"611"', '"a"') if each in sent]
    assert blind.send(f"{blind.path('a')}/marks", "POST", {"line": line})[0] == 400


def test_a_reading_is_blind_only_if_every_edit_was(reader, rows):
    reader("reader2", blind=True).accept("a", annuli=[100])
    reader("reader2", blind=True).accept("b", annuli=[100])
    reader("Reader2 ").accept("a", annuli=[110])
    again = reader("reader2", blind=True)
    again.accept("a", annuli=[120])
    again.close()
    found = rows("growth/readings/readings.csv")
    assert [(x["reader"], x["blind"]) for x in found] == [("reader2", "0"), ("reader2", "1")]


def test_readers_never_share_a_file(reader):
    names = ["a/b", "a_b", "a?b", "..", "é", "e"]
    for age, name in enumerate(names):
        reader(name).accept("a", age=age)
    assert [reader(name).open("a")["marking"]["age"] for name in names] == list(range(len(names)))


def test_an_older_copy_is_refused_but_a_repeat_is_not(reader):
    first = reader("reader1")
    marking = first.accept("a", note="one")
    assert first.ask(first.path("a"), "PUT", {"marking": marking, "revision": 0}) == {"revision": 1}
    late = {"marking": marking | {"note": "two"}, "revision": 0}
    assert first.send(first.path("a"), "PUT", late)[0] == 409
    assert first.open("a")["marking"]["note"] == "one"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda x: x[:40], "damaged"), (lambda x: x.replace('"version":1', '"version":2'), "newer")],
)
def test_a_file_that_cannot_be_read_is_named_and_kept(reader, bench, rows, spoil, cause):
    first = reader("reader1")
    marking = first.accept("a")
    first.accept("b")
    path = Path("growth/readings/readers/reader1/a.json")
    path.write_text(spoilt := spoil(path.read_text()))
    assert first.ask("queue")["images"][0]["state"] == "damaged"
    status, message = first.send(first.path("a"), "PUT", {"marking": marking, "revision": 1})
    assert (status, cause in message.decode(), path.read_text()) == (400, True, spoilt)
    assert "a.json" in bench("agree", "growth").err
    path.unlink()


def test_marks_are_never_put_on_another_image(reader, rows):
    first = reader("reader1")
    first.accept("a")
    shutil.copy("photos/b.jpg", "photos/a.jpg")
    assert b"another image of this name" in first.send(first.path("a"))[1]
    first.close()
    assert rows("growth/summary.csv", scale_id="a", status="failed", annuli="")


def test_the_doubtful_come_first(reader):
    Image.new("L", (300, 200), 128).save("photos/z.png")
    api.measure_scales("photos", "growth", pictures=False)
    assert reader("reader1").queue["images"][0] | {"key": ""} == {
        **{"key": "", "name": "z", "state": "new", "remark": "failed"}
    }


def test_the_browser_gets_each_image_as_it_is_measured(reader):
    Path("plain").mkdir()
    ramp = np.tile(np.linspace(0, 4095, 60), (40, 1))
    tifffile.imwrite("plain/deep.tif", ramp.astype(np.uint16))
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray((ramp / 16.1).astype(np.uint8)).save("plain/turned.jpg", exif=exif)
    first = reader("reader1", "plain", out="elsewhere")
    for name, size, axis in (("deep", [60, 40], 1), ("turned", [40, 60], 0)):
        sent = Image.open(io.BytesIO(first.send(f"{first.path(name)}/photograph")[1]))
        assert list(sent.size) == first.open(name)["size"] == size
        assert not sent.getexif()
        assert np.ptp(np.asarray(sent.convert("L")), axis=axis).min() > 200
    assert sorted(path.name for path in Path("plain").iterdir()) == ["deep.tif", "turned.jpg"]


def test_moved_images_are_asked_for(reader, bench):
    Path("photos").rename("moved")
    assert "--images" in bench("review", "growth", "--reader", "reader1").err
    assert reader("reader1", images="moved").open("a")["marking"]["circuli"]


def test_bad_options_are_explained(growth, bench):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for flags, cause in {
            ("--reader", " "): "your own name",
            ("--reader", "x", "--blind", "--consensus"): "cannot be --blind",
            ("--reader", "x", "--out", "other"): "plain images",
            ("--reader", "x", "--port", taken.getsockname()[1]): "--port",
        }.items():
            outcome = bench("review", "growth", "--no-browser", *flags)
            assert (outcome.status, cause in outcome.err) == (2, True)


def test_a_folder_of_the_first_release_opens(reader, rows):
    shutil.copytree(Path(__file__).parents[1] / "released/0.1.0/scales", "old")
    first = reader("reader1", "old/growth")
    first.accept("simulated", annuli=[80, 160])
    assert "run `bench measure` again" in first.close()
    assert rows("old/growth/readings/ages.csv", image="simulated", age="2")
