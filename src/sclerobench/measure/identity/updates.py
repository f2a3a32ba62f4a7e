"""Adding a catch to a gallery of folders from a person's answers, and undoing that.

The ledger is saved before and after the files are copied. Until the second save, readers ignore
the new files, so an update that is killed has no effect. Nothing is ever deleted.
"""

import math
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import existing, list_files, replacing
from sclerobench.core.names import IMAGE_FOLDER, IMAGE_SUFFIXES, fold, name_parts, split_named
from sclerobench.core.progress import notify, track
from sclerobench.datasets.numerals import parse_number
from sclerobench.datasets.tables import Table, read_table
from sclerobench.measure.identity.catalogue import read_gallery
from sclerobench.measure.identity.decisions import MATCH, NEW
from sclerobench.measure.identity.features import checksum
from sclerobench.tasks.identity.annotations import Identities
from sclerobench.tasks.identity.ledger import AddedImage, Ledger, Rejection, Update
from sclerobench.tasks.identity.readers import UNKNOWN, listing_tables, side_named

UNDONE = ".undone"
_ACCEPT, _REJECT, _NEW = ("accept", "yes"), ("reject", "no"), "new"
_FOLDER_NAME = re.compile(r'(?![. ]|(con|prn|aux|nul|com\d|lpt\d)$)[^<>:"/\\|?*\x00-\x1f]{1,100}')


class Changed(NamedTuple):
    """What an update added, or what an undo took out again."""

    update: Update
    new_individuals: list[str]
    """The individuals that have no other photographs."""
    unanswered: int = 0

    def __str__(self) -> str:
        photographs, new = self.update.photographs, self.new_individuals
        what = f"{counted(len(photographs), 'photograph')} and {counted(len(new), 'individual')}"
        what += f" ({some_of(new)})" if new else ""
        if self.update.state == "undone":
            return f"Update {self.update.number} is undone: {what} moved to the folder {UNDONE}."
        rejected = counted(len(self.update.rejections), "candidate")
        left = f" Still without an answer: {counted(self.unanswered, 'row')}." * bool(
            self.unanswered
        )
        return f"Update {self.update.number} added {what}, and rejected {rejected}.{left}"


class _Answer(NamedTuple):
    row: int
    individual: str
    """Empty for a new individual that needs an id."""
    is_new: bool
    checked: bool


def update(
    gallery: Path,
    table: Path,
    *,
    occasion: str | None,
    images: Path | None,
    accept_decisions: bool,
    prefix: str,
) -> Changed:
    """Copy each answered photograph of `table`, a matches.csv, into its individual's folder."""
    answers = read_table(table)
    if gallery.is_file() or (gallery.is_dir() and listing_tables(gallery, None)):
        raise InputError(
            f"{gallery} lists its individuals in a table. Only a gallery with a folder for each "
            "individual can be updated. Add the rows to your table yourself."
        )
    with _editing(gallery) as ledger:
        known = _known(gallery)
        names = {fold(each.individual): each.individual for each in known.sightings}
        number, cells = len(ledger.updates) + 1, _Cells(answers)
        given, rejections, unanswered = _answers(cells, names, accept_decisions)
        given = _without_repeats(given, cells, ledger, names)
        used = {fold(x.individual) for each in ledger.updates for x in each.photographs}
        given = _with_ids(given, cells, prefix, names.keys() | used)
        earlier = {each for done in ledger.done for each in done.rejections}
        rejections = [each for each in rejections if each not in earlier]
        if not (given or rejections):
            raise InputError(
                f"{table} has no new answers. Write accept, reject or new in its column 'answer', "
                "or pass --accept-decisions."
            )
        sources = [_source(cells, each.row, images) for each in given]
        photographs = list(_filed(given, sources, cells, known, number, occasion))
        now = datetime.now().isoformat(timespec="seconds")
        change = Update(number, now, table.name, "adding", photographs, rejections)
        ledger.updates.append(change)
        ledger.save(gallery)
        for source, photograph in zip(track(sources, "Copying"), photographs, strict=True):
            with replacing(gallery / photograph.file) as temporary:
                shutil.copyfile(source, temporary)
        change.state = "done"
        ledger.save(gallery)
    new = dict.fromkeys(x.individual for x in photographs if fold(x.individual) not in names)
    return Changed(change, list(new), unanswered)


def undo(gallery: Path) -> Changed:
    """Take the last update back."""
    if not Ledger.of(existing(gallery)).done:
        raise InputError(f"{gallery} has no update to undo.")
    with _editing(gallery) as ledger:
        change = ledger.done[-1]
        ours = {Path(each.file).name for each in change.photographs}
        places = {gallery / each.file for each in change.photographs}
        files = list_files(gallery, IMAGE_SUFFIXES)
        if moved := [each.name for each in files if each.name in ours and each not in places]:
            raise InputError(
                f"Since update {change.number}, you have moved {some_of(moved)} to another folder. "
                "Move those files back, or out of the gallery, and undo again."
            )
        change.state = "removing"
        ledger.save(gallery)
        _finish(gallery, ledger)
        left = {fold(each.individual) for each in _known(gallery).sightings}
    gone = dict.fromkeys(x.individual for x in change.photographs if fold(x.individual) not in left)
    return Changed(change, list(gone))


@contextmanager
def _editing(gallery: Path) -> Iterator[Ledger]:
    from filelock import FileLock, Timeout

    gallery.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(gallery / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"Another command is changing {gallery}. Wait for it to end.") from error
    with lock:
        ledger = Ledger.of(gallery)
        if any(each.state == "adding" for each in ledger.updates):
            notify("The last update was interrupted, so it has had no effect.")
        _finish(gallery, ledger)
        yield ledger


def _finish(gallery: Path, ledger: Ledger) -> None:
    """Move the files of unfinished updates out of the way."""
    for change in (each for each in ledger.updates if each.is_unfinished):
        for photograph in change.photographs:
            if (file := gallery / photograph.file).exists():
                kept = gallery / UNDONE / str(change.number) / photograph.file
                kept.parent.mkdir(parents=True, exist_ok=True)
                file.replace(kept)
            with suppress(OSError):
                file.parent.rmdir()  # Only if it is empty.
        change.state = "undone"
        ledger.save(gallery)


def _known(gallery: Path) -> Identities:
    has_images = list_files(gallery, IMAGE_SUFFIXES)
    return read_gallery(gallery) if has_images else Identities(samples=(), sightings=())


class _Cells:
    """The columns of a matches.csv. Those that a user may have deleted read as empty."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.file, self.checksum, self.answer = map(table.texts, ("file", "checksum", "answer"))
        self.candidate, self.decision, self.status, self.group, self.side, self.occasion = (
            [""] * len(table) if table.find(name) is None else table.texts(name)
            for name in ("candidate", "decision", "status", "group", "side", "occasion")
        )
        if table.find("candidate_image") is not None:
            self.candidate = list(map(_as_written, self.candidate, table.texts("candidate_image")))


def _as_written(candidate: str, image: str) -> str:
    """A spreadsheet saves 007 as 7, and a long tag as 9.85E+17. It leaves a path alone."""
    with suppress(ValueError):
        number, folder = parse_number(candidate), image.partition("/")[0]
        rounding = 5e-3 if "E+" in candidate else 1e-14 * candidate.endswith("0")
        if math.isclose(number, float(folder), rel_tol=rounding):
            return folder
    return candidate


def _answers(
    cells: _Cells, names: dict[str, str], accept_decisions: bool
) -> tuple[list[_Answer], list[Rejection], int]:
    """The photographs to add, the rejected candidates, and how many rows have no answer."""
    given, rejections, unanswered = [], [], 0
    for row, text in enumerate(cells.answer):
        place, checked = cells.table.place(row), bool(text)
        if not text and accept_decisions and cells.status[row] == "ok":
            text = {MATCH: _ACCEPT[0], NEW: _NEW}.get(cells.decision[row], "")
        word, _, own_id = (each.strip() for each in text.partition(":"))
        if not text:
            unanswered += 1
        elif fold(word) == _NEW:
            given.append(_Answer(row, own_id and _usable_id(own_id, place), True, checked))
        else:
            name = cells.candidate[row] if fold(text) in _ACCEPT + _REJECT else text
            if fold(name) not in names:
                raise InputError(
                    f"{place}: the gallery has no individual '{name}'. Answer accept, reject, new, "
                    "new:YOUR-ID, or the id of a known individual."
                )
            if fold(text) in _REJECT:
                rejections.append(Rejection(cells.checksum[row], names[fold(name)]))
            else:
                given.append(_Answer(row, names[fold(name)], False, checked))
    return given, rejections, unanswered


def _without_repeats(
    given: list[_Answer], cells: _Cells, ledger: Ledger, names: dict[str, str]
) -> list[_Answer]:
    """So that a table can be given again once more of it is answered."""
    added = {x.checksum: x.individual for each in ledger.done for x in each.photographs}
    fresh, skipped = [], []
    for each in given:
        if (earlier := added.get(photograph := cells.checksum[each.row])) is None:
            if each.is_new and fold(each.individual) in names:
                place = cells.table.place(each.row)
                raise InputError(f"{place}: '{each.individual}' is in use, so it is not a new id.")
            added[photograph] = each.individual
            fresh.append(each)
        elif each.individual and fold(each.individual) != fold(earlier):
            raise InputError(
                f"{cells.table.place(each.row)}: this photograph already has another answer, "
                f"'{earlier or _NEW}'. Correct the table, move the file in the gallery, or undo."
            )
        else:
            skipped.append(each._replace(individual=earlier))
    if skipped:
        notify(f"Already added, so skipped: {some_of(cells.file[x.row] for x in skipped)}.")
    # A fish that got its id from an earlier part of this table keeps it.
    ids = {cells.group[x.row]: x.individual for x in skipped if x.is_new and cells.group[x.row]}
    return [x._replace(individual=x.individual or ids.get(cells.group[x.row], "")) for x in fresh]


def _with_ids(given: list[_Answer], cells: _Cells, prefix: str, used: set[str]) -> list[_Answer]:
    """The photographs of a group are one fish. An id is never given twice, even after an undo."""
    groups = defaultdict(list)
    for each in given:
        groups[cells.group[each.row] or each.row].append(each)
    taken = used | {fold(each.individual) for each in given}
    fresh = (name for n in count(1) if fold(name := f"{prefix}{n:04}") not in taken)
    named, spelling = [], dict[str, str]()
    for group, members in groups.items():
        ids = {fold(each.individual): each.individual for each in members if each.individual}
        if len(ids) > 1 or len({each.is_new for each in members}) > 1:
            raise InputError(
                f"{cells.table.place(members[-1].row)}: the photographs of '{group}' have "
                "different answers. If they are different fish, empty their column 'group'."
            )
        name = next(iter(ids.values()), "") or _usable_id(next(fresh), "--prefix")
        named += [x._replace(individual=spelling.setdefault(fold(name), name)) for x in members]
    return named


def _usable_id(name: str, place: str) -> str:
    reserved = fold(name) in UNKNOWN | {"left", "right"} or IMAGE_FOLDER.fullmatch(name)
    if (
        reserved
        or split_named(name)
        or name.endswith(".")
        or not _FOLDER_NAME.fullmatch(fold(name))
    ):
        raise InputError(f"{place}: '{name}' cannot name an individual's folder. Use another id.")
    return name


def _source(cells: _Cells, row: int, images: Path | None) -> Path:
    """The very file that was looked up, wherever the command was run from."""
    parts = name_parts(cells.file[row])
    places = [Path(), *cells.table.path.absolute().parents]
    tried = [place / cells.file[row].replace("\\", "/") for place in places]
    tried += [images.joinpath(*parts[start:]) for start in range(len(parts))] if images else []
    for file in tried:
        if file.is_file() and checksum(file) == cells.checksum[row]:
            return file
    raise InputError(
        f"{cells.table.place(row)}: {cells.file[row]} was moved or changed after it was looked "
        "up. Give its folder with --images, or run `bench measure identity` again."
    )


def _filed(
    given: Sequence[_Answer],
    sources: Sequence[Path],
    cells: _Cells,
    known: Identities,
    number: int,
    occasion: str | None,
) -> Iterator[AddedImage]:
    """Each goes beside the individual's other images of its side, under a name of its own."""
    files = [Path(sample.file or "") for sample in known.samples]
    homes = {(x.individual, x.side): f.parent for f, x in zip(files, known.sightings, strict=True)}
    taken = {fold(file.name) for file in files}
    for each, source in zip(given, sources, strict=True):
        place = cells.table.place(each.row)
        if not (when := cells.occasion[each.row] or occasion):
            raise InputError(
                f"{place}: say when this fish was caught. Give --occasion, such as 2026-06, or "
                "add a column 'occasion'."
            )
        if occasion and fold(when) != fold(occasion):
            raise InputError(f"{place}: its occasion is '{when}', but --occasion is '{occasion}'.")
        side = side_named(cells.side[each.row], place)
        names = (f"u{number}{f'-{n}' if n else ''}_{source.name}" for n in count())
        taken.add(fold(name := next(x for x in names if fold(x) not in taken)))
        home = homes.get((each.individual, side), Path())
        file = ((home if home.parts else Path(each.individual)) / name).as_posix()
        yield AddedImage(file, cells.checksum[each.row], each.individual, side, when, each.checked)
