"""A catalogue that grows: answers, ids, undo, a kill at any step, and capture histories."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from fish import Blocks, folders, pattern, save
from sclerobench import api
from sclerobench.core.errors import InputError
from sclerobench.measure.identity.catalogue import read_gallery


def answered(tmp_path, photographs, name="catch"):
    """A matches.csv for {file: (pixels, answer)}, saved as a European Excel would."""
    for file, (pixels, _) in photographs.items():
        save(tmp_path / name / f"{file}.png", pixels)
    options = {"gallery": tmp_path / "known", "model": Blocks(), "threshold": 0.9}
    found = api.measure_identity(tmp_path / name, tmp_path / "out", pictures=False, **options)
    rows = [row | {"answer": photographs[row["query"]][1]} for row in found]
    with (table := tmp_path / f"{name}.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    return table


def contents(gallery):
    known = read_gallery(gallery)
    return {x.file: y.individual for x, y in zip(known.samples, known.sightings, strict=True)}


@pytest.fixture
def known(tmp_path):
    return folders(tmp_path / "known", 3, images=1)


CATCH = {
    "a": (pattern(1, 5), "Accept"),
    "b": (pattern(50), "new"),
    "c": (pattern(50, 1), "NEW"),
    "d": (pattern(60), "new: T-17"),
    "e": (pattern(70), "FISH2"),
    "f": (pattern(0, 5), "reject"),
    "g": (pattern(80), ""),
}
ADDED = {
    "fish1/u1_a.png": "fish1",
    "fish-0001/u1_b.png": "fish-0001",
    "fish-0001/u1_c.png": "fish-0001",
    "T-17/u1_d.png": "T-17",
    "fish2/u1_e.png": "fish2",
}


def test_answers_grow_the_gallery_and_undo_takes_them_back(bench, tmp_path, known):
    before, table = contents(known), answered(tmp_path, CATCH)
    outcome = bench("catalogue", "update", known, table, "--occasion", "2026-06")
    assert "added 5 photographs and 2 individuals" in outcome.out
    assert contents(known) == before | ADDED
    again = api.measure_identity(
        tmp_path / "catch/f.png", tmp_path / "o", gallery=known, model=Blocks()
    )
    assert "fish0" not in set(again.to_frame("candidates").individual)
    assert "no new answers" in bench("catalogue", "update", known, table, "--occasion", "x").err

    assert bench("catalogue", "undo", known).status == 0
    assert (contents(known), (known / "T-17").exists()) == (before, False)
    assert (known / ".undone/1/T-17/u1_d.png").read_bytes() == (
        tmp_path / "catch/d.png"
    ).read_bytes()
    assert "no update to undo" in bench("catalogue", "undo", known).err


def test_an_id_is_not_given_again_after_an_undo(tmp_path, known):
    table = answered(tmp_path, {"b": (pattern(50), "new")})
    api.update_catalogue(known, table, occasion="1")
    api.undo_catalogue(known)
    assert api.update_catalogue(known, table, occasion="1").new_individuals == ["fish-0002"]


def test_decisions_are_taken_only_when_asked(tmp_path, known):
    table = answered(tmp_path, {"a": (pattern(1, 5), ""), "g": (pattern(80), "")})
    with pytest.raises(InputError, match="no new answers"):
        api.update_catalogue(known, table, occasion="1")
    changed = api.update_catalogue(known, table, occasion="1", accept_decisions=True)
    assert [(x.individual, x.checked) for x in changed.update.photographs] == [("fish1", False)]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        (("acept", ""), "no individual 'acept'"),
        (("new:Fish1", ""), "not a new id"),
        (("new:../out", ""), "cannot name"),
        (("new:unknown", ""), "cannot name"),
        (("new", "fish1"), "different answers"),
    ],
)
def test_a_doubtful_answer_changes_nothing(tmp_path, known, answers, cause):
    catch = {f"p{n}": (pattern(50, n), answer) for n, answer in enumerate(answers)}
    before, table = contents(known), answered(tmp_path, catch)
    with pytest.raises(InputError, match=cause):
        api.update_catalogue(known, table, occasion="1")
    assert contents(known) == before


def test_only_the_photograph_that_was_looked_up_is_added(tmp_path, known):
    table = answered(tmp_path, {"a": (pattern(1, 5), "accept")})
    (tmp_path / "catch").rename(tmp_path / "archive")
    save(tmp_path / "catch/a.png", pattern(99))
    with pytest.raises(InputError, match="moved or changed"):
        api.update_catalogue(known, table, occasion="1")
    api.update_catalogue(known, table, occasion="1", images=tmp_path / "archive")
    assert (known / "fish1/u1_a.png").read_bytes() == (tmp_path / "archive/a.png").read_bytes()


class Killed(BaseException):
    pass


@pytest.mark.parametrize("step", range(7))
@pytest.mark.parametrize("undoing", [False, True])
def test_a_kill_at_any_step_leaves_the_old_gallery_or_the_new(
    tmp_path, known, monkeypatch, step, undoing
):
    before, table = contents(known), answered(tmp_path, CATCH)
    if undoing:
        api.update_catalogue(known, table, occasion="1")
    steps, replace = iter(range(100)), Path.replace

    def dying(self, target):
        # A copy is all that a killed process leaves: no clean-up runs on it.
        if next(steps) == step:
            shutil.copytree(known, tmp_path / "left")
            raise Killed
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", dying)
    with pytest.raises(Killed):
        api.undo_catalogue(known) if undoing else api.update_catalogue(known, table, occasion="1")
    left = tmp_path / "left"
    assert contents(left) == (before | ADDED if undoing and step == 0 else before)
    if contents(left) == before:
        api.update_catalogue(left, table, occasion="1")
    assert len(contents(left)) == len(before | ADDED)


def test_a_ledger_from_a_later_release_is_refused(known):
    (known / "catalogue.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(InputError, match="has format 2"):
        contents(known)


def test_histories_follow_the_folders_and_the_order_of_time(bench, tmp_path, known):
    api.update_catalogue(known, answered(tmp_path, CATCH), occasion="survey 10")
    late = answered(tmp_path, {"h": (pattern(60, 1), "accept")}, "late")
    api.update_catalogue(known, late, occasion="survey 9")
    (known / "fish2/u1_e.png").rename(known / "fish0/u1_e.png")
    command = ("catalogue", "histories", known, "--out")
    assert "--first-occasion" in bench(*command, tmp_path / "h.inp").err
    assert "--occasions" in bench(*command, tmp_path / "h.inp", "--first-occasion", "spring").err
    for name in ("h.inp", "h.txt"):
        assert bench(*command, tmp_path / name, "--first-occasion", "survey 1").status == 0
    expected = {"fish0": "101", "fish1": "101", "fish2": "100", "fish-0001": "001", "T-17": "011"}
    assert (tmp_path / "h.inp").read_text().splitlines() == [
        "/* Occasions: survey 1, survey 9, survey 10 */",
        *(f"/* {name} */ {history} 1;" for name, history in expected.items()),
    ]
    assert (tmp_path / "h.txt").read_text().split() == [
        *("ch", "individual"),
        *(cell for name, history in expected.items() for cell in (history, name)),
    ]
    listed = "spring, survey 8,survey 9,survey 10"
    found = api.capture_histories(known, first_occasion="spring", occasions=listed)
    assert found.by_individual["T-17"] == "0011"


def test_histories_refuse_to_count_the_two_sides_of_a_fish_twice(tmp_path):
    for file in ("a/left/1.png", "b/right/1.png", "c/1_L.png", "c/1_R.png"):
        save(tmp_path / "known" / file, pattern(1))
    with pytest.raises(InputError, match="counted twice"):
        api.capture_histories(tmp_path / "known", first_occasion="1")
    found = api.capture_histories(tmp_path / "known", first_occasion="1", side="left")
    assert found.by_individual == {"a": "1", "c": "1"}


@pytest.mark.parametrize(
    ("tag", "saved"),
    [("007", "7"), ("985120012345678", "9,8512E+14"), ("985120012345678901", "985120012345678000")],
)
def test_a_tag_that_a_spreadsheet_took_for_a_number_is_still_accepted(tmp_path, known, tag, saved):
    (known / "fish1").rename(known / tag)
    table = answered(tmp_path, {"a": (pattern(1, 5), "accept")})
    table.write_bytes(table.read_bytes().replace(f";{tag};{tag};".encode(), f";;{saved};".encode()))
    assert f";{saved};" in table.read_text(encoding="utf-8")
    api.update_catalogue(known, table, occasion="2026")
    assert contents(known)[f"{tag}/u1_a.png"] == tag
