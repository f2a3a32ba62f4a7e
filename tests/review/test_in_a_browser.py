"""The page as readers use it: with keys and a mouse, in Chromium."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from PIL import Image

from sclerobench.catalog.lookup import model_card
from sclerobench.zoo.configs import config_path

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

STRIP_MARGIN = 14


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("no Chromium or Chrome on PATH")
    off = ("gpu", "quic", "background-networking", "component-update", "sync")
    with playwright.sync_playwright() as started:
        yield started.chromium.launch(executable_path=program, args=[f"--disable-{x}" for x in off])


@pytest.fixture
def tab(browser):
    context, errors = browser.new_context(viewport={"width": 1366, "height": 768}), []

    def opened(link):
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("request", lambda x: x.url.startswith(link) or errors.append(x.url))
        page.goto(link)
        expect(page.locator("#name")).not_to_be_empty()
        return page

    yield opened
    context.close()
    assert not errors


def stored(reader, name, folder="growth"):
    return json.loads(Path(folder, "readings/readers", reader, f"{name}.json").read_text())


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def on_strip(page, marking):
    """From a distance along a straight line to its place on the screen."""
    box, ((x, y), (end_x, end_y)) = page.locator("#strip").bounding_box(), marking["line"]
    zoom = (box["width"] - 2 * STRIP_MARGIN) / abs(complex(end_x - x, end_y - y))
    return lambda at: (box["x"] + STRIP_MARGIN + at * zoom, box["y"] + 50)


def accept(page, count):
    press(page, "Enter")
    expect(page.locator("#progress")).to_contain_text(f"{count} of")
    waiting = page.locator("#saved", has_text="Not read yet")
    expect(waiting.or_(page.locator("#message", has_text="ages.csv"))).to_be_visible()


def saved(page):
    expect(page.locator("#saved")).to_have_text(re.compile("^(Saved|Accepted)"))
    expect(page.locator("#hint")).not_to_contain_text("marking")


@pytest.fixture
def short_training(tmp_path, monkeypatch):
    card = model_card("circuli", "ringnet")
    config = tmp_path / "short.py"
    base = config_path(card, "finetune").as_posix()
    config.write_text(f"_base_ = {base!r}\ntrain_cfg = dict(max_iters=3)\nparam_scheduler = []\n")
    short = msgspec.structs.replace(card, schedules={"finetune": str(config)})
    monkeypatch.setattr("sclerobench.benchmarks.train.model_card", lambda *_: short)


@pytest.mark.usefixtures("short_training")
def test_two_readers_read_three_scales_and_every_decision_follows(reader, tab, bench, rows):
    first = reader("reader1")
    names = [each["name"] for each in first.queue["images"]]
    suggested = {name: first.open(name)["marking"] for name in names}
    page = tab(first.page.link)
    press(page, "Shift+C")
    (annulus,), place = suggested[names[0]]["annuli"], on_strip(page, suggested[names[0]])
    drag(page, place(annulus), place(annulus - 30))
    for count in (1, 2, 3):
        accept(page, count)
    moved = stored("reader1", names[0])
    assert moved["annuli"] == [pytest.approx(annulus - 30, abs=1)]
    assert stored("reader1", names[1])["revision"] == 1
    (row,) = rows("growth/annuli.csv", scale_id=names[0], transect="longest", status="reviewed")
    assert float(row["distance_px"]) == moved["annuli"][0]

    second = reader("reader2", blind=True)
    page = tab(second.page.link)
    by_key = {first.path(name): name for name in names}
    for count, image in enumerate(second.queue["images"], 1):
        name = by_key[f"images/{image['key']}"]
        expect(page.locator("#count-circuli")).to_have_text("0")
        expect(page.locator("#columns")).not_to_contain_text("length")
        place, marks = on_strip(page, suggested[name]), suggested[name]
        press(page, "a")
        for at in [*marks["annuli"], *([marks["edge"] - 20] if name == "a" else [])]:
            page.mouse.click(*place(at))
        press(page, "c")
        for at in marks["circuli"][-12:]:
            page.mouse.click(*place(at))
        accept(page, count)

    found = bench("agree", "growth", "--json").json
    assert found["results"][0]["metrics"]["agreement"]["value"] == pytest.approx(2 / 3)
    circuli = sum(len(each["circuli"]) for each in suggested.values())
    their_f1 = pytest.approx(2 * 36 / (36 + circuli))
    assert found["parts"]["circuli"]["results"][0]["metrics"]["f1"]["value"] == their_f1

    compared = bench(
        "compare", "circuli", "ringnet", "labeller:reader2", "--data", "growth", "--json"
    )
    (result,) = compared.json["results"]
    assert result["metrics"]["f1"]["value"] == their_f1
    assert result["baseline"]["metrics"]["f1"]["value"] > 0.9
    assert "favours that model" in compared.err

    page = tab(reader("reader1", consensus=True).page.link)
    expect(page.locator("#others")).to_contain_text("reader2: age 2")
    press(page, "w")
    accept(page, 1)
    (row,) = rows("growth/summary.csv", scale_id="a")
    assert (row["annuli"], row["radius_px"]) == ("2", str(suggested["a"]["edge"]))

    trained = bench("train", "circuli", "--data", "growth", "--out", "tuned")
    assert (trained.status, "on 2 " in trained.err) == (0, True), "the third is for validation"
    gate = ("gate", "circuli", "--data", "growth", "--baseline", "ringnet")
    assert "a_read, b_read, c_read" in bench(*gate, "--candidate", "tuned/ringnet.safetensors").err


def test_the_model_marks_a_bent_line_again_and_undo_takes_both_back(reader, tab):
    first = reader("reader1")
    name = first.queue["images"][0]["name"]
    before, page = first.open(name)["marking"], tab(first.page.link)
    page.mouse.move(*on_strip(page, before)(300))
    press(page, "l", "Space", *["Shift+ArrowRight"] * 2)
    expect(page.locator("#hint")).to_contain_text("marking")
    saved(page)
    bent = stored("reader1", name)
    assert len(bent["line"]) == 3
    assert bent["circuli"] != before["circuli"]
    assert len(bent["circuli"]) == pytest.approx(len(before["circuli"]), rel=0.15)
    press(page, "Control+z", "Control+z")
    saved(page)
    assert stored("reader1", name)["circuli"] == before["circuli"]


def test_a_plain_image_is_read_and_calibrated_with_keys_alone(reader, tab, rows):
    Path("otoliths").mkdir()
    Image.radial_gradient("L").resize((500, 400)).save("otoliths/<b>1.tif")
    page = tab(reader("<i>reader1", "otoliths").page.link)
    press(page, "Enter")
    expect(page.locator("#message")).to_contain_text("nothing to accept")
    press(page, "Space", "a", *["Shift+ArrowRight"] * 10, "Space", *["Shift+ArrowRight"] * 10)
    press(page, "Space", *["Shift+ArrowRight"] * 10, "Space", ",", "Delete", "2", "b", "Space")
    page.get_by_label("Pixels").fill("200")
    page.get_by_label("Length").fill("500")
    page.get_by_label("µm").check()
    press(page, "Enter")
    expect(page.locator("#message")).to_have_text("A pixel is 2.5 µm.")
    press(page, "t")
    page.keyboard.type("=<img src=x>")
    press(page, "Enter")
    accept(page, 1)
    assert page.locator("body :is(i, img)").count() == 0
    (row,) = rows("otoliths/readings/ages.csv", reader="<i>reader1")
    assert (row["age"], row["readability"], row["note"]) == ("2", "AQ2", "'=<img src=x>")
    first, third = rows("otoliths/readings/marks.csv")
    assert float(third["distance_px"]) == pytest.approx(3 * float(first["distance_px"]), abs=0.05)
    assert float(third["distance_mm"]) == pytest.approx(float(third["distance_px"]) / 400, abs=1e-4)
    assert float(third["image_x"]) == pytest.approx(250 + float(third["distance_px"]), abs=0.06)


def test_a_second_tab_does_not_overwrite_the_first(reader, tab):
    first = reader("reader1")
    name = first.queue["images"][0]["name"]
    one, other = tab(first.page.link), tab(first.page.link)
    press(one, "2")
    saved(one)
    press(other, "3")
    expect(other.locator("#message")).to_contain_text("another tab")
    assert stored("reader1", name)["readability"] == "AQ2"
    press(other, "Control+z")
    saved(other)
    assert stored("reader1", name)["readability"] == "AQ3"


def test_killing_the_server_and_then_the_tab_loses_nothing(growth, tab):
    def start():
        command = [sys.executable, "-m", "sclerobench", "review", "growth", "--reader", "reader1"]
        process = subprocess.Popen([*command, "--no-browser"], stdout=subprocess.PIPE, text=True)
        return process, re.search("http://127.0.0.1:.*", process.stdout.readline())[0]

    process, link = start()
    try:
        page = tab(link)
        name = page.locator("#name").inner_text()
        press(page, "2")
        saved(page)
        process.kill()
        process.communicate()
        assert stored("reader1", name)["readability"] == "AQ2"
        press(page, "g", "7", "Enter")
        expect(page.locator("#failure")).to_contain_text("not saved")
        expect(page.locator("#name")).to_have_text(name)
        page.close()
        process, link = start()
        saved(tab(link))
        assert (stored("reader1", name)["age"], stored("reader1", name)["readability"]) == (
            7,
            "AQ2",
        )
    finally:
        process.kill()
        process.communicate()
