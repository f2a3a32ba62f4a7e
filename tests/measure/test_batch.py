"""The machinery that every `measure` command shares."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclerobench.core.errors import InputError
from sclerobench.core.naming import fold
from sclerobench.measure.batch import Measured, run_batch
from sclerobench.measure.inputs import _distinct, find_images
from sclerobench.measure.output import output_folder


class Length:
    """Measures a file's length, and obeys files that say 'bad' or 'stop'."""

    result_type = int

    def __init__(self, setting=""):
        self.setting, self.seen = setting, []

    def key(self, sample):
        return self.setting

    def prepare(self):
        pass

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


def run(images, out, measurer):
    with output_folder(out) as folder:
        batch = run_batch(find_images([images]), measurer, folder)
        return {each.sample.id: each.error or each.result for each in batch}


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


def test_results_beside_the_images_are_not_taken_for_images(tmp_path):
    make(tmp_path, {"a.jpg": "1"})
    run(tmp_path, tmp_path, Length())
    run(tmp_path, tmp_path, Length("!"))
    assert run(tmp_path, tmp_path, Length()) == {"a": 1}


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
