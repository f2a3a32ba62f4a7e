"""Identities from folders, tables and CVAT tracks, and answers from tables."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from label_files import read_dataset

from fish import Blocks, folders, pattern, save
from sclerobench.benchmarks.options import Options
from sclerobench.benchmarks.run import Job
from sclerobench.benchmarks.run import run as run_job
from sclerobench.core.errors import InputError
from sclerobench.core.images import read_image
from sclerobench.core.opencv import cv2
from sclerobench.datasets.table_writer import write_table
from sclerobench.tasks.identity.pairing import draw_pairs
from sclerobench.tasks.identity.readers import read_identities

FRAMES = range(2, 10)


def read(path, **options):
    return read_dataset(path, task="identity", **options).truth


def frame(number):
    """The red of the left half and the green of the right both tell the frame's number."""
    pixels = np.zeros((48, 96, 3), np.uint8)
    pixels[:, :48, 0] = pixels[:, 48:, 1] = 20 * number
    return pixels


def export(path, boxes=((8, 8, 40, 40), (56, 8, 88, 40)), names=("", ""), size=(96, 48)):
    tracks = "".join(
        f'<track id="{track}" label="trout">'
        + "".join(
            '<box frame="{}" outside="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}">'.format(
                number, int(number == 9 and track == 1), *box
            )
            + f'<attribute name="Fish ID">{name}</attribute></box>'
            for number in FRAMES
        )
        + "</track>"
        for track, (box, name) in enumerate(zip(boxes, names, strict=True))
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "<annotations><meta><task><start_frame>2</start_frame><stop_frame>9</stop_frame>"
        f"<original_size><width>{size[0]}</width><height>{size[1]}</height></original_size></task>"
        f"<source>ladder.avi</source></meta>{tracks}</annotations>"
    )
    return path


def film(path, count=10):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, (96, 48))
    for number in range(count):
        writer.write(frame(number)[..., ::-1].copy())
    writer.release()
    return path


@pytest.mark.parametrize("footage", ["video", "frames"])
def test_each_crop_comes_from_its_own_frame_and_box(tmp_path, footage):
    if footage == "video":
        film(tmp_path / "ladder.avi")
    for number in FRAMES if footage == "frames" else ():
        save(tmp_path / f"images/frame_{number:06}.PNG", frame(number))
    truth = read(export(tmp_path / "annotations.xml"))
    assert Counter(truth.individuals()) == {f"{tmp_path.name} track {x}": 8 - x for x in (0, 1)}
    for sample, sighting in zip(truth.samples, truth.sightings, strict=True):
        wanted = 20 * sighting.frame * np.eye(3)[int(sighting.individual[-1])]
        assert np.median(read_image(sample.path), axis=(0, 1)) == pytest.approx(wanted, abs=5)


def test_an_attribute_joins_tracks_across_videos(tmp_path):
    for day, names in (("may", ("Ada", "")), ("june", ("ada", ""))):
        film(export(tmp_path / day / "annotations.xml", names=names).with_name("ladder.avi"))
    assert Counter(read(tmp_path).individuals()) == {"ada": 16, "may track 1": 7, "june track 1": 7}


def test_frames_are_not_guessed_where_two_exports_share_a_folder(tmp_path):
    for name in ("may", "june"):
        export(tmp_path / f"{name}.xml")
    save(tmp_path / "images/frame_000002.png", frame(2))
    truth = read(tmp_path)
    assert not any(sample.path for sample in truth.samples)
    assert "neither its video nor its frames" in truth.notices[0]


@pytest.mark.parametrize(
    ("labels", "video", "cause"),
    [
        (
            {"boxes": ((8, 8, 40, 40), (100, 8, 130, 40))},
            10,
            "track 1, frame 2: the box .* outside",
        ),
        ({"names": ("0", "0")}, 10, "2 tracks are all '0'"),
        ({"size": (192, 96)}, 10, "labelled at 192x96, but the frame is 96x48"),
        ({}, 6, "only 6 frames can be read, but the tracks reach frame 9"),
        ({}, None, "ladder.avi: not a readable video"),
    ],
)
def test_bad_tracks_say_why(tmp_path, labels, video, cause):
    (tmp_path / "ladder.avi").write_bytes(b"not a video")
    if video:
        film(tmp_path / "ladder.avi", video)
    with pytest.raises(InputError, match=cause):
        read(export(tmp_path / "annotations.xml", **labels))


def test_a_box_over_the_edge_is_cut_and_named(tmp_path):
    film(tmp_path / "ladder.avi")
    truth = read(export(tmp_path / "ladder.xml", boxes=((8, 8, 40, 40), (70, 8, 110, 40))))
    assert "7 boxes partly outside the frame" in truth.notices[0]
    assert read_image(truth.samples[1].path).shape[1] == 96 - 68


def test_a_real_export_gives_its_boxes_and_names_what_it_passes_over(shared):
    truth = read(shared / "formats/cvat/video_tracks.xml")
    assert truth.sightings[0][2:4] == (10, "II")
    assert any("skipped" in notice for notice in truth.notices)


def test_a_table_and_folders_agree(tmp_path):
    by_folder = read(folders(tmp_path / "fish", 3))
    rows = [(f"fish{x}/frame_{n:03}.png", f"fish{x}", n) for x in range(3) for n in range(3)]
    write_table(
        tmp_path / "fish/list.csv", ["File name", "Fish ID", "Frame"], [*rows, ("x.png", "NA", 1)]
    )
    by_table = read(tmp_path / "fish")
    assert by_table.samples[4].path == by_folder.samples[4].path
    assert (draw_pairs(by_table).second == draw_pairs(by_folder).second).all()
    assert "1 image of no known individual" in by_table.notices[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,individual\na.png,1\na.png,2", "line 3: 'a.png' is also on line 2"),
        ("image,individual,frame\na.png,1,2.5", "line 2: a frame is a whole number"),
        ("image,individual,species\na.png,1,trout\nb.png,1,char", "two species"),
        ("image,individual,frame\na.png,1,2\nb.png,1,2", "2 images of frame 2"),
        ("image,individual,split\na.png,1,holdout", "not train, val or test"),
        ("image,individual,xmin,ymin,xmax,ymax\na.png,1,0,0,5,5", "has boxes"),
        ("image,length\na.png,1", "no column is headed 'individual'"),
    ],
)
def test_bad_tables_say_why(tmp_path, text, cause):
    (tmp_path / "fish.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "fish.csv")


def test_deeper_folders_need_a_rule(tmp_path):
    folders(tmp_path / "trout", 3)
    with pytest.raises(InputError, match="The individual is not known for 9 images"):
        run_job(Job("reid", Blocks(), tmp_path, Options()))
    (run,) = run_job(Job("reid", Blocks(), tmp_path, Options(specimen=r"(fish\d)/")))
    assert run.result.specimens == 3


def test_the_real_tracks_keep_their_split(shared):
    dataset = read_dataset(shared / "data/fish4knowledge-tracks", task="identity")
    tracks = {(each.split, each.strata["species"], each.specimen) for each in dataset.samples}
    assert Counter(split for split, *_ in tracks) == {"train": 78, "val": 32, "test": 57}
    assert min(Counter(each[:2] for each in tracks).values()) == 2


@pytest.fixture
def asked(bench, tmp_path):
    """Six individuals, and the pairs that `bench data pairs` lists for them."""
    data = folders(tmp_path / "fish", 6, images=4)
    assert bench("data", "pairs", data, "--out", tmp_path / "pairs.csv").status == 0
    with (tmp_path / "pairs.csv").open(newline="") as file:
        return data, list(csv.reader(file))


def score(bench, data, header, rows, *options):
    write_table(path := data.with_name("answers.csv"), header, rows, overwrite=True)
    return bench("score", "reid", "--data", data, "--predictions", path, "--json", *options)


def test_scores_and_features_give_what_the_model_gives(bench, asked):
    data, (header, *pairs) = asked
    files = sorted({pair[0] for pair in pairs} | {pair[1] for pair in pairs})
    vectors = dict(zip(files, Blocks().predict([read_image(data / x) for x in files]), strict=True))
    unit = {name: each / np.linalg.norm(each) for name, each in vectors.items()}
    (run,) = run_job(Job("reid", Blocks(), data, Options(threshold=0.1)))
    assert run.result.metrics["f1"].value < 1
    for columns, rows in (
        (header, [(b, a, gap, unit[a] @ unit[b]) for a, b, gap, _ in pairs]),
        (
            ["image", "mm2024", *(f"f{n}" for n in range(24))],
            [(x, 999, *each) for x, each in vectors.items()],
        ),
    ):
        found = score(bench, data, columns, rows, "--threshold", 0.1).json["results"][0]["metrics"]
        for name, wanted in run.result.metrics.items():
            assert found[name]["value"] == pytest.approx(wanted.value)


def test_answers_may_not_leave_pairs_or_images_out(bench, asked):
    data, (header, *pairs) = asked
    partial = score(bench, data, header, [(*x[:3], 1) for x in pairs if x[2] != "2"])
    assert (partial.status, "has no score for" in partial.err) == (2, True)
    partial = score(bench, data, ["image", "individual"], [("fish0/frame_000.png", "a")])
    assert (partial.status, "no answer for 23 of 24 images" in partial.err) == (2, True)
    unsearched = score(bench, data, header, [(*x[:3], 1) for x in pairs if x[2] != "search"])
    assert unsearched.json["results"][0]["metrics"]["top1"]["value"] is None


def test_named_individuals_get_no_auc(bench, asked):
    rows = [(f"fish{x}/frame_{n:03}.png", f"{x}-{n // 2}") for x in range(6) for n in range(4)]
    found = score(bench, asked[0], ["image", "individual"], rows).json["results"][0]["metrics"]
    # Of each individual's six pairs, two stay within one of its halves.
    assert [found[x]["value"] for x in ("precision", "recall", "auc")] == [1, 2 / 6, None]


def test_an_unknown_folder_is_no_individual(tmp_path):
    save(folders(tmp_path, 2) / "Unknown/a.png", pattern(9))
    assert set(read(tmp_path).individuals()) == {"fish0", "fish1"}


@pytest.mark.parametrize("absolute", [True, False])
def test_a_table_may_name_images_outside_its_folder(tmp_path, monkeypatch, absolute):
    monkeypatch.chdir(tmp_path)
    files = [Path("disk", fish, "1.jpg") for fish in "ab"]
    Path("project/tables").mkdir(parents=True)
    for file in files:
        file.parent.mkdir(parents=True)
        file.touch()
    rows = [f"{file.absolute() if absolute else file},{file.parent.name}" for file in files]
    (table := Path("project/tables/gallery.csv")).write_text("\n".join(["image,individual", *rows]))
    found = read_identities(table, None, None).truth.samples
    assert [each.path for each in found] == [file.absolute() for file in files]
