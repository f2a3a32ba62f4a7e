"""How soon the reading page shows an image, in an archive of 5,000. It needs Chromium."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from unittest.mock import patch

from inputs import write_scales

from sclerobench import api
from sclerobench.measure.scales.kind import Scales
from sclerobench.reports.document import Block, Heading, Table

IMAGES = 5000
TURNS = 10
# Resolves once the page has painted an image of another name than the one given.
PAINTED = """(before) => new Promise(function look(done) {
  const name = document.getElementById("name")?.textContent;
  if (name && name !== before) requestAnimationFrame(() => setTimeout(done, 0, name));
  else setTimeout(look, 2, done);
})"""


def reading_page(harness) -> Iterator[Block]:
    from playwright.sync_api import sync_playwright

    folder = harness.inputs(write_scales, IMAGES, size=(3840, 2748))
    _measure_each_picture_once(folder)
    with sync_playwright() as playwright:
        off = ("gpu", "quic", "background-networking", "component-update", "sync")
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[f"--disable-{each}" for each in off]
        )
        rows = [
            [what, *(f"{each:.2f}" for each in _seconds(browser, folder / name))]
            for what, name in (("A `measure` folder", "growth"), ("Plain images", "images"))
        ]
    yield Heading(f"The reading page, with {IMAGES:,} images of 3840x2748")
    steps = ["Command to link, s", "Link to first image, s", "Next image: median, s", "Slowest, s"]
    yield Table(["Folder", *steps], rows)


def _measure_each_picture_once(folder: Path) -> None:
    measure, results = Scales.measure, {}

    def once(kind: Scales, sample):
        picture = sample.path.stat().st_ino
        return results.get(picture) or results.setdefault(picture, measure(kind, sample))

    with patch.object(Scales, "measure", once):
        api.measure_scales(
            folder / "images", folder / "growth", angles="longest", pictures=False, jobs=1
        )


def _seconds(browser, folder: Path) -> list[float]:
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    command = [sys.executable, "-m", "sclerobench", "review", folder, "--reader", "reader1"]
    times = [time.perf_counter()]
    with subprocess.Popen([*command, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            link = re.search("http://.*", server.stdout.readline())[0]
            times.append(time.perf_counter())
            page.goto(link)
            name = page.evaluate(PAINTED, "")
            times.append(time.perf_counter())
            turns = []
            for _ in range(TURNS):
                page.keyboard.press("3")
                time.sleep(1)  # A quick reader's look.
                start = time.perf_counter()
                page.keyboard.press("Enter")
                name = page.evaluate(PAINTED, name)
                turns.append(time.perf_counter() - start)
        finally:
            server.kill()
    page.close()
    return [times[1] - times[0], times[2] - times[1], median(turns), max(turns)]
