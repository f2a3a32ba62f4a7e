"""Capture histories from a gallery, for MARK and RMark."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import require_apart, write_file
from sclerobench.core.names import fold
from sclerobench.datasets.table_writer import write_table
from sclerobench.datasets.tables import column_key
from sclerobench.measure.identity.catalogue import read_gallery
from sclerobench.measure.inputs import with_user_columns
from sclerobench.tasks.identity.annotations import Sighting, in_natural_order
from sclerobench.tasks.identity.readers import side_named

_IN_TIME_ORDER = re.compile(r"(\D*)\d+|(\d{4})-\d\d(-\d\d)?")
"""A number after a fixed word, or an ISO date."""


class Histories(NamedTuple):
    occasions: list[str]
    by_individual: dict[str, str]
    """A 1 for each occasion on which it was caught, and otherwise a 0."""

    def __str__(self) -> str:
        again = sum(each.count("1") > 1 for each in self.by_individual.values())
        return (
            f"{counted(len(self.by_individual), 'individual')}, of which {again:,} caught more "
            f"than once. The occasions are, in order: {', '.join(self.occasions)}."
        )


def capture_histories(
    gallery: Path,
    *,
    metadata: Path | None,
    first_occasion: str | None,
    occasions: Sequence[str],
    side: str | None,
) -> Histories:
    known = read_gallery(gallery)
    sightings, undated = [], []
    samples = with_user_columns(known.samples, metadata)
    for sample, each in zip(samples, known.sightings, strict=True):
        stated = [text for name, text in sample.strata.items() if column_key(name) == "occasion"]
        occasion = next(filter(None, [*stated, each.occasion, first_occasion]), "")
        sightings.append(each._replace(occasion=occasion))
        undated += [sample.file] * (not occasion)
    if undated:
        raise InputError(
            f"The occasion is not known for {counted(len(undated), 'image')}: {some_of(undated, 3)}"
            ". If they are all from one, name it with --first-occasion. If not, give --metadata, a "
            "table of image and occasion."
        )
    order = _in_order({fold(x.occasion): x.occasion for x in sightings}, occasions)
    caught = defaultdict(set)
    for each in _of_one_side(sightings, side_named(side or "", "--side")):
        caught[each.individual].add(fold(each.occasion))
    return Histories(
        order,
        {
            name: "".join(str(int(fold(each) in caught[name])) for each in order)
            for name in sorted(caught, key=in_natural_order)
        },
    )


def write_histories(histories: Histories, out: Path, gallery: Path, *, overwrite: bool) -> None:
    """By the suffix: .inp for MARK, .txt for RMark's `import.chdata`, or .csv."""
    require_apart(out, gallery)
    rows = histories.by_individual.items()
    match out.suffix.lower():
        case ".inp":
            lines = [f"/* Occasions: {_word(', '.join(histories.occasions), ' ,')} */"]
            lines += [f"/* {_word(name)} */ {history} 1;" for name, history in rows]
        case ".txt":
            lines = ["ch\tindividual", *(f"{history}\t{_word(name)}" for name, history in rows)]
        case ".csv":
            # One column of digits would lose its leading zeros in a spreadsheet.
            cells = ([name, *history] for name, history in rows)
            write_table(out, ["individual", *histories.occasions], cells, overwrite=overwrite)
            return
        case _:
            raise InputError(f"{out}: end the name in .inp (MARK), .txt (RMark) or .csv.")
    write_file(out, "\n".join(lines) + "\n", overwrite=overwrite)


def _in_order(seen: dict[str, str], given: Sequence[str]) -> list[str]:
    if given:
        if len(listed := set(map(fold, given))) < len(given):
            raise InputError("--occasions names an occasion twice.")
        if missing := [name for key, name in seen.items() if key not in listed]:
            raise InputError(f"--occasions must name every occasion. Add {some_of(missing)}.")
        return list(given)
    forms = [_IN_TIME_ORDER.fullmatch(each) for each in seen]
    kinds = {form and (form[1], bool(form[2]), bool(form[3])) for form in forms}
    if len(seen) > 1 and (None in kinds or len(kinds) > 1):
        raise InputError(
            f"The names of the occasions do not show their order: {some_of(seen.values())}. "
            "List them from first to last with --occasions."
        )
    return sorted(seen.values(), key=in_natural_order)


def _of_one_side(sightings: list[Sighting], side: str) -> list[Sighting]:
    """A fish that is known only from the left and one only from the right may be the same."""
    if side:
        if unknown := [each.individual for each in sightings if not each.side]:
            raise InputError(f"The side is not known for images of {some_of(sorted({*unknown}))}.")
        return [each for each in sightings if each.side == side]
    sides = defaultdict(set)
    for each in sightings:
        sides[each.individual].add(each.side)
    if {"left"} in sides.values() and {"right"} in sides.values():
        raise InputError(
            "Some fish are known only from the left and some only from the right, so one fish "
            "could be counted twice. Choose one side with --side."
        )
    return sightings


def _word(name: str, also: str = "") -> str:
    """Without what would end a comment or a record in MARK, or split a field in R."""
    return re.sub(rf"^[-.]|[^\w.{also}-]", "_", name)
