"""From labelled photographs to a table of predictions."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image

from sclerobench import api
from sclerobench.datasets.simulators.egg import Defect, Egg, photograph
from sclerobench.datasets.simulators.origins import growth_of
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.zoo.classifiers.frames import central_egg
from sclerobench.zoo.sources import checkpoint_source

pytestmark = pytest.mark.usefixtures("small_models")


def egg_photograph(seed, spoilt):
    """A spoilt egg has a gross inclusion, which even random features can see."""
    place = 0.55 * np.exp(1j * seed)
    defects = (Defect("inclusion", place, 0.3, 4.0),) * spoilt
    egg = Egg(seed, 0, defects, 0.1, 0.15, not spoilt, not spoilt, ())
    return photograph(egg, "contour").image, place


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    root = tmp_path_factory.mktemp("eggs")
    for seed in range(48):
        folder = root / ("not hatched" if seed % 3 == 0 else "hatched")
        folder.mkdir(exist_ok=True)
        Image.fromarray(egg_photograph(seed, seed % 3 == 0)[0]).save(folder / f"egg{seed}.jpg")
    return root


@pytest.fixture
def checkpoint(photographs, tmp_path):
    return api.train("egg-hatch", "probe", data=photographs, specimen="image", out=tmp_path)


@pytest.fixture
def new_eggs(tmp_path):
    (folder := tmp_path / "new").mkdir()
    for name, seed, spoilt in (("good", 100, False), ("=bad", 101, True)):
        Image.fromarray(egg_photograph(seed, spoilt)[0]).save(folder / f"{name}.png")
    return folder


def rows_of(out):
    with (out / "predictions.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["image"].rpartition("/")[2][:-4]: row for row in csv.DictReader(file)}


def test_eggs_are_predicted_and_odd_images_set_aside(bench, checkpoint, new_eggs, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (90, 120), dtype=np.uint8)
    Image.fromarray(noise).save(new_eggs / "noise.png")
    (new_eggs / "broken.jpg").write_bytes(b"no image")
    options = ("--model", checkpoint, "--out", tmp_path / "out", "--error-rate", 0.3)
    run = bench("measure", "eggs", new_eggs, *options)
    rows = rows_of(tmp_path / "out")
    assert (run.status, rows["broken"]["status"]) == (4, "failed")
    assert [rows[name]["prediction"] for name in ("good", "=bad")] == ["hatched", "not hatched"]
    assert rows["good"]["status"] == "ok"
    assert rows["noise"]["why"].startswith("no egg found; unlike the training images")
    assert Image.open(tmp_path / "out" / rows["good"]["heat_map"]).width == 768
    assert "from 48 labelled images" in run.out


def test_too_few_labels_leave_nothing_to_the_model(bench, checkpoint, new_eggs, tmp_path):
    options = ("--model", checkpoint, "--out", tmp_path / "out", "--no-pictures")
    bench("measure", "eggs", new_eggs, *options, "--error-rate", 0.3)
    run = bench("measure", "eggs", new_eggs, *options, "--error-rate", 0.01)
    assert "2 from an earlier run" in run.out
    assert "No prediction is reliable enough" in run.out
    assert all("doubtful" in row["why"] for row in rows_of(tmp_path / "out").values())


def test_the_table_scores_as_the_checkpoint_does(bench, checkpoint, new_eggs, tmp_path):
    truth = tmp_path / "truth.csv"
    truth.write_text("image,label\ngood.png,hatched\n=bad.png,not hatched\n")
    api.measure("eggs", new_eggs, tmp_path / "out", model=checkpoint, pictures=False)
    data = ("egg-hatch", "--data", truth, "--images", new_eggs, "--json")
    table = bench("score", *data, "--predictions", tmp_path / "out/predictions.csv")
    model = bench("run", *data, "--model", checkpoint)
    first, second = (x.json["results"][0]["metrics"]["brier"]["value"] for x in (table, model))
    assert first == pytest.approx(second, abs=1e-4)


def test_every_egg_of_a_photograph_gets_a_row(bench, checkpoint, tmp_path):
    pair = np.hstack([egg_photograph(seed, spoilt)[0] for seed, spoilt in ((100, 0), (102, 1))])
    Image.fromarray(pair).save(tmp_path / "pair.png")
    options = ("--model", checkpoint, "--out", tmp_path / "out", "--all-eggs", "--json")
    line = ("measure", "eggs", tmp_path / "pair.png", *options)
    for detector in ((), ("--detector", "circles")):
        rows = bench(*line, *detector).json["results"]
        fates = [row["prediction"] for row in sorted(rows, key=lambda row: row["box_left"])]
        assert fates == ["hatched", "not hatched"]


def test_the_heat_map_peaks_on_the_planted_defect(checkpoint):
    model, misses = checkpoint_source(checkpoint).load(), []
    for seed in range(200, 210):
        image, place = egg_photograph(seed, True)
        assert central_egg(image) is not None
        heat = model.inspect(image).heat_map(model.classes.index("not hatched")).heat
        row, column = np.unravel_index(heat.argmax(), heat.shape)
        misses.append(abs(complex(column, row) / len(heat) * 2.2 - (1.1 + 1.1j) - place))
    # A random place would be this near one time in ten.
    assert sum(miss < 0.4 for miss in misses) >= 7


def test_origin_is_measured_in_several_processes_alike(bench, stripes, tmp_path):
    fish = stripes(tmp_path / "fish", {"farmed": 4, "wild": 4})
    model = api.train("origin", "probe", data=fish, specimen="image", out=tmp_path)
    for out, jobs in (("one", 1), ("two", 2)):
        bench(
            "measure",
            "origin",
            fish / "wild",
            "--model",
            model,
            "--out",
            tmp_path / out,
            "-j",
            jobs,
        )
    assert rows_of(tmp_path / "one") == rows_of(tmp_path / "two")
    assert {row["prediction"] for row in rows_of(tmp_path / "one").values()} == {"wild"}


def test_only_a_checkpoint_of_the_users_own_labels_will_do(bench, checkpoint, new_eggs, tmp_path):
    from msgspec.structs import replace

    from sclerobench.zoo.checkpoints import read_info, write_with_info

    info, simulated = read_info(checkpoint), shutil.copy(checkpoint, tmp_path / "sim.safetensors")
    data = tuple(replace(each, simulated=True) for each in info.trained_on)
    write_with_info(checkpoint, simulated, replace(info, trained_on=data))
    for kind, model, message in (
        ("eggs", ("--model", "linear"), "bench train egg-hatch --data"),
        ("origin", ("--model", "linear"), "bench train origin --data"),
        ("eggs", ("--model", simulated), "only simulated images"),
        ("origin", ("--model", checkpoint), "is a model for egg-hatch"),
    ):
        run = bench("measure", kind, new_eggs, *model, "--out", tmp_path / "out")
        assert (run.status, message in run.err) == (2, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("model", "told"),
    [("spacings", "Log odds of farmed against wild"), ("joined", "circulus spacings")],
)
def test_a_model_of_growth_shows_its_measurements(bench, tmp_path, model, told):
    for seed, life in enumerate(["wild", "farmed"] * 8):
        growth = growth_of(life, np.random.default_rng(seed))
        (tmp_path / life).mkdir(exist_ok=True)
        image = simulate_scale(seed, size=(1024, 768), growth=growth).render()
        Image.fromarray(image).save(tmp_path / life / f"scale{seed}.jpg", quality=92)
    options = ("--model", model, "--data", tmp_path, "--specimen", "image")
    trained = bench("train", "origin", *options, "--out", tmp_path / "models")
    assert told in trained.err
    Image.new("L", (200, 200)).save(tmp_path / "blank.png")
    images = (tmp_path / "wild/scale0.jpg", tmp_path / "blank.png")
    options = ("--model", trained.out.strip(), "--out", tmp_path / "out", "--json")
    scale, blank = bench("measure", "origin", *images, *options).json["results"]
    assert 0.15 < scale["winter_depth"] < 0.7
    assert (blank["winter_depth"], "unlike" in blank["why"]) == (None, True)
