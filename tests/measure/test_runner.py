"""The machinery that every `measure` command shares."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclerobench.core import provenance
from sclerobench.core.errors import InputError
from sclerobench.core.names import fold
from sclerobench.measure import runner
from sclerobench.measure.inputs import _distinct, find_images
from sclerobench.measure.output import output_folder
from sclerobench.measure.runner import Kind, Measured, Table, status_cells
from sclerobench.reports.measurements import Measurements


class Length(Kind):
    """Measures a file's length, and obeys files that say 'bad' or 'stop'."""

    name = "length"
    result_type = int
    outputs = ("lengths.csv", "pictures")

    def __init__(self, setting=""):
        self.setting, self.seen = setting, []

    def settings(self):
        return {"setting": self.setting}

    def tables(self, run):
        def rows(sample, length):
            yield {"id": sample.id, "length": length, **status_cells(["long"] * (length > 4))}

        columns = ("id", "length", "status", "flags", "message")
        return [Table("lengths", columns, rows, {"id": "Name", "status": "Status"})]

    def measure(self, sample):
        text = sample.path.read_text()
        self.seen.append(sample.id)
        if text == "stop":
            raise KeyboardInterrupt
        if text == "bad":
            raise ZeroDivisionError("no rings")
        return Measured(len(text), {f"pictures/{sample.id}.png": (text + self.setting).encode()})


def make(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run(images, out, kind, inputs=()):
    rows = runner.run(kind, find_images([images]), out, inputs).rows()
    return {row["id"]: row["message"] or row["length"] for row in rows}


def test_equal_stems_keep_their_own_results(tmp_path):
    make(tmp_path / "in", {"a/x.jpg": "1", "b/x.jpg": "22", "y.jpg": "333", "y.tif": "4444"})
    results = run(tmp_path / "in", tmp_path / "out", Length())
    assert results == {"a_x": 1, "b_x": 2, "y.jpg": 3, "y.tif": 4}
    assert len(list((tmp_path / "out/pictures").glob("*.png"))) == 4


@given(st.lists(st.text("aA/_~2 ", min_size=1, max_size=4), max_size=12))
def test_ids_differ_on_any_file_system(names):
    ids = list(_distinct(names))
    assert len({fold(each) for each in ids}) == len(names)
    assert not any("/" in each for each in ids)


def test_a_rerun_carries_on_and_retries_only_failures(tmp_path):
    make(tmp_path / "in", {"a.jpg": "1", "b.jpg": "bad", "c.jpg": "stop", "d.jpg": "4444"})
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "in", tmp_path / "out", Length())
    make(tmp_path / "in", {"c.jpg": "333"})
    second = Length()
    results = run(tmp_path / "in", tmp_path / "out", second)
    assert second.seen == ["b", "c", "d"]
    assert results == {"a": 1, "b": "unexpected ZeroDivisionError: no rings", "c": 3, "d": 4}


def test_a_changed_image_or_setting_is_measured_again_and_the_old_file_kept(tmp_path):
    make(tmp_path / "in", {"a.jpg": "1"})
    run(tmp_path / "in", tmp_path / "out", Length())
    make(tmp_path / "in", {"a.jpg": "22"})
    assert run(tmp_path / "in", tmp_path / "out", Length()) == {"a": 2}
    run(tmp_path / "in", tmp_path / "out", Length("!"))
    make(tmp_path / "in", {"a.jpg": "bad"})
    run(tmp_path / "in", tmp_path / "out", Length("!"))
    assert not (tmp_path / "out/pictures/a.png").exists()
    kept = {path.read_text() for path in (tmp_path / "out/previous").rglob("a.png")}
    assert kept == {"1", "22", "22!"}


def test_changed_code_measures_again_and_a_changed_comment_does_not(tmp_path, monkeypatch):
    monkeypatch.setattr(provenance, "_PACKAGE", tmp_path / "code")
    monkeypatch.setattr(runner, "code_version", provenance.code_version.__wrapped__)
    make(tmp_path / "in", {"a.jpg": "1"})
    seen = []
    for source in ("x = 1", '"""Why."""\nx = 1  # because', "x = 2"):
        make(tmp_path / "code", {"zoo/model.py": source})
        run(tmp_path / "in", tmp_path / "out", kind := Length())
        seen.append(kind.seen)
    assert seen == [["a"], [], ["a"]]


def test_results_beside_the_images_are_not_taken_for_images(tmp_path):
    make(tmp_path, {"a.jpg": "1"})
    run(tmp_path, tmp_path, Length())
    run(tmp_path, tmp_path, Length("!"))
    assert run(tmp_path, tmp_path, Length()) == {"a": 1}


def test_a_folder_that_was_there_is_not_read_back_either(tmp_path):
    make(tmp_path, {"a.jpg": "1", "pictures/notes.txt": ""})
    assert [run(tmp_path, tmp_path, Length()) for _ in range(2)] == [{"a": 1}] * 2


@pytest.mark.parametrize("name", ["pictures/b.png", "previous/b.png", "lengths.csv", "method.json"])
@pytest.mark.parametrize("linked", [False, True])
def test_no_input_may_lie_where_results_go(tmp_path, name, linked):
    make(tmp_path / "p", {"a.jpg": "1", name: "mine"})
    (tmp_path / "link").symlink_to(tmp_path / "p")
    with pytest.raises(InputError, match="is an input"):
        run(
            tmp_path / "p",
            tmp_path / ("link" if linked else "p"),
            Length(),
            [tmp_path / "p" / name],
        )
    assert (tmp_path / "p" / name).read_text() == "mine"


def test_what_needs_attention_is_shown_first(tmp_path):
    make(tmp_path / "in", {f"{n}.jpg": "1" for n in range(30)} | {"y.jpg": "55555", "z.jpg": "bad"})
    done = Measurements(runner.run(Length("!"), find_images([tmp_path / "in"]), tmp_path / "out"))
    lines = [line.split() for line in str(done).splitlines()]
    assert lines[2:5] == [["z", "failed"], ["y", "check"], ["0", "ok"]]
    document = done.to_dict()
    assert document["counts"] == {"ok": 30, "check": 1, "failed": 1, "reused": 0}
    assert document["method"] == json.loads((tmp_path / "out/method.json").read_text())
    assert (document["method"]["kind"], document["method"]["setting"]) == ("length", "!")
    assert done.to_frame()["id"][0] == "0"


def test_two_runs_cannot_share_a_folder(tmp_path):
    with (
        output_folder(tmp_path),
        pytest.raises(InputError, match="Another run"),
        output_folder(tmp_path),
    ):
        pass


def test_a_folder_with_no_images_is_refused(tmp_path):
    make(tmp_path, {"notes.txt": ""})
    with pytest.raises(InputError, match="No images in"):
        find_images([tmp_path])
