"""Tables of circuli, wide or long, of positions or widths, with any annuli and ages."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError, counted
from sclerobench.core.names import fold
from sclerobench.datasets.numerals import MISSING, are_codes
from sclerobench.datasets.table_columns import IMAGE_FILE, Columns, Roles
from sclerobench.datasets.tables import Table, are_summaries, without_unit
from sclerobench.tasks.series.annotations import (
    FEWEST_CIRCULI,
    MOST_CIRCULI,
    OLDEST,
    Ageing,
    Circuli,
)

# Headings are as `column_key` spells them. In a wide table a number follows each, as in c1, c2.
_POSITION = ("position", "pos", "distance")
_WIDTH = ("width", "spacing", "increment")
_NUMBERED = {
    "position": (*_POSITION, "c", "circ", "circulus"),
    "width": (*_WIDTH, "w", "inc"),
    "zone": ("zone", "z"),
    "annulus": ("annulus",),
    "annulus_distance": ("annulusdistance",),
}
_IDS = ("id", "scaleid", "sampleid", "scale", "sample")
_FISH = ("specimen", "fishid", "fish")
_ORDER = ("circulusnr", "circulinr", "circulus", "circulusnumber")
_AGES = ("age", "river_age", "sea_age")
FISH_ROLES = ("length", "site")
ROLES = (
    *("id", "specimen", "transect", "split", "circulus", "radius", *_NUMBERED, *FISH_ROLES),
    *("first_marine", "first_marine_distance", *_AGES),
)
_YES, _NO = ("1", "1.0", "true", "yes", "y", "x"), ("0", "0.0", "false", "no", "n")
_OF_BOXES = ("ymin", "ymax", "ycenter", "imagex", "imagey")
_NAN = ("NaN", "nan", ".")
_NO_AGE = 99
_PLUS_GROWTH = ("p", "plus", "+")
_TELL_APART = "Give each fish its own id, and each of its lines a 'transect'"
_SSCD_NAME = re.compile(r"(.+)_(\d{1,3})")

Fish = Mapping[str, tuple[float | None, str | None]]
"""By sample id, the fish's length and site."""


@dataclass(frozen=True)
class CirculusLine:
    """One transect of one scale. Its sample's strata are the table's other columns."""

    sample: Sample
    scale: str
    transect: str
    circuli: Circuli
    radius: float | None = None
    ageing: Ageing = field(default_factory=Ageing)
    fault: str | None = None
    """Why it cannot be used."""


class CirculusTable(NamedTuple):
    lines: list[CirculusLine]
    unit: str
    """Of the distances, or empty if the table does not say."""
    has_circuli: bool
    notices: list[str]


class _FaultError(Exception):
    """It spoils one line, and the others are still read."""


def read_lines(table: Table, columns: Columns | None, *, marks: bool, truth: bool) -> CirculusTable:
    """Without `marks`, any annuli and ages are just more of the user's columns."""
    if not len(table):
        raise InputError(f"{table.path} has no rows below its header.")
    # NumPy and MATLAB pad short rows with NaN, and SAS with a full stop.
    table = replace(table, rows=[[x * (x not in _NAN) for x in row] for row in table.rows])
    # The length and the site may come from another table, so they stay among the user's columns.
    own = {role: each for role, each in (columns or {}).items() if fold(role) not in FISH_ROLES}
    return _Reader(Roles(table, own, ROLES, truth=truth), marks).read()


def lengths_and_sites(samples: Sequence[Sample], columns: Columns | None, source: Path) -> Fish:
    """Each fish's length and site, from the user's columns that the samples carry."""
    header = tuple(dict.fromkeys(name for sample in samples for name in sample.strata))
    rows = [[sample.strata.get(name, "") for name in header] for sample in samples]
    table = _ByName(source, header, rows, [], names=[sample.id for sample in samples])
    named = {role: each for role, each in (columns or {}).items() if fold(role) in FISH_ROLES}
    roles = Roles(table, named, FISH_ROLES, truth=True)
    column = roles.find(
        "length", ["length", "fishlength", "lencap"], ["forklength", "totallength", "fl", "tl"]
    )
    lengths = np.full(len(rows), np.nan) if column is None else table.numbers(column)
    sites = roles.texts("site", ["site", "location"])
    # Programs write 0, -99 or 9999 where no length was taken.
    lengths[are_codes(lengths) & (len(set(lengths[lengths > 0])) > 1)] = np.nan
    found = zip(table.names, lengths.tolist(), sites, strict=True)
    return {name: (length if length > 0 else None, site or None) for name, length, site in found}


@dataclass(frozen=True, eq=False)
class _ByName(Table):
    """A table whose rows were joined to fish, and so have names in place of line numbers."""

    names: Sequence[str] = ()

    def place(self, row: int) -> str:
        return f"{self.path}, fish '{self.names[row]}'"


class _Reader:
    def __init__(self, roles: Roles, marks: bool) -> None:
        self.roles, self.table, self.marks = roles, roles.table, marks
        self.notices: list[str] = []
        self._numbers: dict[str, Floats] = {}
        # Each role's columns: a run across a row, one down a line's rows, or one value for a line.
        self.wide: dict[str, list[int]] = {}
        self.long: dict[str, int] = {}
        self.single = self._found(age=[], river_age=[], sea_age=[]) if marks else {}
        self.single |= self._found(confidence=[["ageconfidence"]]) if marks else {}
        # Any other marks in the tables of `bench measure` are the user's, which it only copied.
        self.lists_annuli = bool(roles.headed(["annulusnr"]))
        if self.lists_annuli:
            self.long = self._found(annulus_distance=[["distance"]], annulus=[["circuliwithin"]])
        elif not roles.headed(["annulistatus"]):
            self._find_circuli_and_marks()
        kinds = [role for role in ("position", "width") if role in self.wide or role in self.long]
        self.kind = next(iter([role for role in kinds if role in roles.named] or kinds), None)

    def _find_circuli_and_marks(self) -> None:
        wanted = [role for role in _NUMBERED if self.marks or role in ("position", "width")]
        self.wide = {role: found for role in wanted if (found := self._numbered(role))}
        if not {"position", "width"} & self.wide.keys():
            self.long = self._found(position=[_POSITION, ["xcenter"]], width=[_WIDTH])
        if self.long:
            self.long |= self._found(circulus=[_ORDER])
        self.single |= self._found(
            radius=[["radius", "scaleradius", "totalradius", "edge", "radcap"]]
        )
        if self.marks:
            self.long |= self._found(zone=[], annulus=[], first_marine=[]) if self.long else {}
            self.single |= {} if self.long else self._found(first_marine=[])
            self.single |= self._found(first_marine_distance=[])

    def _numbered(self, role: str) -> list[int]:
        """The columns of a numbered run, in order. The user names one by its first column."""
        runs: dict[str, dict[int, int]] = defaultdict(dict)
        for column, heading in enumerate(self.table.header):
            if parts := re.fullmatch(r"(\D*)(\d{1,5})(\D*)", without_unit(heading)):
                stem, number = f"{parts[1]} {parts[3]}".strip(), int(parts[2])
                if runs[stem].setdefault(number, column) != column:
                    runs[stem][-column] = column
        if role in self.roles.named:
            found = [run for run in runs.values() if self.roles.named[role] in run.values()]
        else:
            named = set(self.roles.named.values())
            found = [runs[stem] for stem in _NUMBERED[role] if stem in runs]
            found = [run for run in found if named.isdisjoint(run.values())]
        if not found:
            return []
        if len(found) > 1:
            firsts = self.roles.listed(min(run.values()) for run in found)
            raise self.roles.ask(role, f"the runs of columns that start at {firsts} mean the same")
        (run,) = found
        if (start := min(run)) not in (0, 1) or max(run) - start != len(run) - 1:
            raise InputError(
                f"{self.table.path}: the columns {self.roles.listed(run.values())} must be "
                "numbered from 0 or 1, with no number missing or repeated."
            )
        self.roles.take(run.values())
        # A column 0 that holds only zeros is the focus.
        if (
            start == 0
            and len(run) > 1
            and not any(re.search("[1-9]", x) for x in self.table.texts(run[0]))
        ):
            del run[0]
        return [column for _, column in sorted(run.items())]

    def _found(self, **ranks: Sequence[Collection[str]]) -> dict[str, int]:
        def in_one_unit(columns: list[int]) -> list[int]:
            """Our own tables give each distance twice, and always fill the first."""
            units = [self.table.unit(column) for column in columns]
            return columns[:1] if len(set(units)) == len(units) else columns

        found = {role: self.roles.find(role, *x, prefer=in_one_unit) for role, x in ranks.items()}
        return {role: column for role, column in found.items() if column is not None}

    def read(self) -> CirculusTable:
        scales, transects = map(_in_one_spelling, self._names())
        specimens = self.roles.texts("specimen", _FISH)
        splits = self.roles.splits() if self.marks else [None] * len(self.table)
        groups: dict[tuple[str, str], list[int]] = defaultdict(list)
        sums_up = are_summaries(
            [x or row[0] for x, row in zip(scales, self.table.rows, strict=True)]
        )
        for row, key in enumerate(zip(scales, transects, strict=True)):
            if sums_up[row]:
                self.notices.append(
                    f"{self.table.place(row)}: skipped, since it sums up the table."
                )
            elif not key[0]:
                raise InputError(f"{self.table.place(row)}: it has no id. Give every row its id.")
            else:
                groups[key].append(row)
        unit = self._unit()
        self._require_right_kind(list(groups.values()))
        all_strata = self._user_cells(list(groups.values()))
        lines = []
        for ((scale, transect), rows), strata in zip(groups.items(), all_strata, strict=True):
            name = f"{scale}_{transect}" if transect else scale
            specimen = specimens[rows[0]] or scale
            sample = Sample(name, name, specimen=specimen, split=splits[rows[0]], strata=strata)
            line = CirculusLine(sample, scale, transect, Circuli(np.empty(0)))
            try:
                lines.append(self._filled(line, rows))
            except _FaultError as fault:
                lines.append(replace(line, fault=f"line {self.table.lines[rows[0]]}: {fault}."))
        return CirculusTable(lines, unit, self.kind is not None, self.notices)

    def _names(self) -> tuple[list[str], list[str]]:
        """Each row's scale and transect."""
        roles, table = self.roles, self.table
        column = roles.find("id", *([heading] for heading in _IDS), IMAGE_FILE, _FISH)
        if column is None:
            column = next(iter(roles.unused()), None)
            # In a wide table the id changes no result, so the leading column may serve.
            if not self.wide or column is None or column > min(map(min, self.wide.values())):
                raise roles.ask("id", "no column is headed 'id' or 'scale_id'")
            self.notices.append(f"{table.path.name}: the ids are in '{table.header[column]}'.")
            roles.take([column])
        names, transects = table.texts(column), roles.texts("transect", ["transect"], ["angle"])
        parts = [found for name in names if (found := _SSCD_NAME.fullmatch(name))]
        of_sscd = without_unit(table.header[column]) == "imgid" and self.long
        if of_sscd and len(parts) == len(names):
            return [each[1] for each in parts], [each[2] for each in parts]
        return names, transects

    def _unit(self) -> str:
        if self.kind is None:
            return ""
        columns = self.wide.get(self.kind) or [self.long[self.kind]]
        lengths = [*columns, *self.wide.get("annulus_distance", ())]
        lengths += [x for role, x in self.single.items() if role.endswith(("radius", "distance"))]
        units = set(map(self.table.unit, lengths)) - {""}
        if len(units) > 1:
            raise InputError(
                f"{self.table.path}: its distances are in {' and '.join(sorted(units))}. Give them "
                "all in one unit."
            )
        of_sscd = without_unit(self.table.header[columns[0]]) == "xcenter"
        return next(iter(units), "px" if of_sscd else "")

    def _require_right_kind(self, groups: Sequence[list[int]]) -> None:
        """Some laboratories head widths c1, c2, and others distances from the focus."""
        if self.kind is None:
            return
        # A long table's rows may come in any order, but its circuli's numbers say which is next.
        if "circulus" in self.long:
            numbered = ((rows, self._values("circulus", rows)) for rows in groups)
            groups = [[x[i] for i in np.argsort(n)] for x, n in numbered if not _repeats(n)]
        steps = [np.diff(_unpadded(self._values(self.kind, rows))) for rows in groups]
        rises, falls = (sum(int((sign * x > 0).sum()) for x in steps) for sign in (1, -1))
        first = self.table.header[(self.wide.get(self.kind) or [self.long[self.kind]])[0]]
        path, flag = self.table.path, self.roles.flag
        if self.kind == "width":
            if rises > 10 and falls < 0.02 * rises:
                raise InputError(
                    f"{path}: the values of '{first}' only rise, so they are not widths. If they "
                    f"are distances from the focus, pass {flag} position={first}."
                )
        elif self.long and "circulus" not in self.long:
            is_stated = "position" in self.roles.named or without_unit(first) == "xcenter"
            if min(rises, falls) > 0.25 * (rises + falls) and not is_stated:
                raise InputError(
                    f"{path}: the values of '{first}' rise and fall. If they are widths, pass "
                    f"{flag} width={first}. If they are distances from the focus in mixed order, "
                    f"pass {flag} position={first}."
                )
        elif falls > 10 and rises < 0.02 * falls:
            raise InputError(f"{path}: the values only fall. Number the circuli from the focus.")
        elif falls > 0.25 * (rises + falls):
            raise InputError(
                f"{path}: the values from '{first}' on do not rise, so they are not distances from "
                f"the focus. If they are widths, pass {flag} width={first}."
            )

    def _user_cells(self, groups: Sequence[list[int]]) -> list[dict[str, str]]:
        """Each line's other cells. A column that mostly varies is about single circuli."""
        strata: list[dict[str, str]] = [{} for _ in groups]
        for column in self.roles.unused():
            heading, cells = self.table.header[column], self.table.texts(column)
            values = [set(filter(_is_filled, {cells[row] for row in rows})) for rows in groups]
            mixed = [rows[0] for rows, each in zip(groups, values, strict=True) if len(each) > 1]
            if not heading or 2 * len(mixed) > len(groups) or without_unit(heading) in _OF_BOXES:
                continue
            if mixed:
                self.notices.append(
                    f"{self.table.path.name}: '{heading}' differs within "
                    f"{counted(len(mixed), 'scale')}, where it is left empty. The first starts on "
                    f"line {self.table.lines[mixed[0]]}."
                )
            for own, each in zip(strata, values, strict=True):
                own |= {heading: each.pop()} if len(each) == 1 else {}
        return strata

    def _matrix(self, role: str) -> Floats:
        """The numbers of a role's columns, with a row for each of the table's."""
        if role not in self._numbers:
            table, columns = self.table, self.wide.get(role) or [(self.long | self.single)[role]]
            if role == "zone":
                rows = [[x * (fold(x) not in _PLUS_GROWTH) for x in row] for row in table.rows]
                table = replace(table, rows=rows)
            elif role == "circulus":
                # A table that was reshaped from wide to long numbers its circuli c1, c2 and so on.
                rows = [[re.sub(r"^[^\W\d]+\W*(?=\d)", "", x)] for x in table.texts(columns[0])]
                table, columns = replace(table, header=(table.header[columns[0]],), rows=rows), [0]
            self._numbers[role] = np.column_stack(list(map(table.numbers, columns)))
        return self._numbers[role]

    def _values(self, role: str, rows: Sequence[int]) -> Floats:
        """Across a wide table's row, or down a long table's rows."""
        if role in self.wide:
            return self._matrix(role)[rows[0], :]
        return self._matrix(role)[rows, 0] if role in self.long else np.empty(0)

    def _value(self, role: str, rows: Sequence[int]) -> float | None:
        found = self._matrix(role)[rows, 0] if role in self.single else np.empty(0)
        if len(values := set(_known(found).tolist())) > 1:
            raise _FaultError(f"its rows differ in '{self.table.header[self.single[role]]}'")
        return next(iter(values), None)

    def _filled(self, line: CirculusLine, rows: list[int]) -> CirculusLine:
        if not self.long and len({tuple(self.table.rows[row]) for row in rows}) > 1:
            raise _FaultError(
                f"its id is on line {self.table.lines[rows[1]]} too, with other values"
            )
        positions = np.empty(0)
        if self.kind is not None:
            rows = self._in_order(rows) if self.long else rows
            values = self._values(self.kind, rows)
            # Widths that were padded with zeros, and then added up, repeat their last sum.
            if self.kind in self.wide.keys() & {"position"} and not np.isnan(values[-1]):
                values = values[: np.flatnonzero(values != values[-1]).max(initial=-1) + 2]
            positions = _positions(_unpadded(values), self.kind)
        return replace(
            line,
            circuli=Circuli(positions),
            radius=self._value("radius", rows),
            ageing=self._ageing(line, rows, positions) if self.marks else Ageing(),
        )

    def _in_order(self, rows: list[int]) -> list[int]:
        """From the focus outwards. A detector may put two boxes on one circulus."""
        numbers = _known(self._values("circulus", rows))
        if _repeats(numbers):
            raise _FaultError(f"it has a circulus number twice. {_TELL_APART}")
        if is_numbered := len(numbers) == len(rows):
            rows = [rows[i] for i in np.argsort(numbers)]
        if self.kind == "width":
            if len(numbers) and not (is_numbered and np.ptp(numbers) == len(rows) - 1):
                raise _FaultError("a circulus is missing, so its widths cannot be added up")
            breaks = np.flatnonzero(np.diff(rows) > 1)
            if not is_numbered and 0 < len(breaks) < len(rows) / FEWEST_CIRCULI:
                again = self.table.lines[rows[breaks[0] + 1]]
                raise _FaultError(f"its id is used again on line {again}. {_TELL_APART}")
            return rows
        values = self._values("position", rows)
        if is_numbered:
            # A repeated distance is one circulus, and a first one of 0 is the focus.
            return [row for row, step in zip(rows, np.diff(values, prepend=0), strict=True) if step]
        if len(values) > FEWEST_CIRCULI and _starts_again(values):
            raise _FaultError(f"its distances start again from the focus. {_TELL_APART}")
        return [rows[i] for i in np.unique(values, return_index=True)[1] if values[i]]

    def _ageing(self, line: CirculusLine, rows: list[int], positions: Floats) -> Ageing:
        numbers, marine = self._numbered_marks(rows)
        distances = _known(self._values("annulus_distance", rows)).tolist()
        numbered = not len(positions) and not distances and bool(numbers or marine)

        def distance(number: float) -> float:
            if number % 1 or not 1 <= number <= (len(positions) or MOST_CIRCULI):
                raise _FaultError(
                    f"it has a mark at {number:g}, which is not the number of one of its circuli. "
                    "Give distances under annulus_distance_1 and first_marine_distance"
                )
            return number if numbered else float(positions[int(number) - 1])

        ages = {role: self._age(role, rows) for role in _AGES}
        annuli = distances or (None if numbers is None else list(map(distance, numbers)))
        marks_annuli = {"zone", "annulus", "annulus_distance"} & {*self.wide, *self.long}
        if annuli is None and marks_annuli and 0 in (ages["age"], ages["sea_age"]):
            annuli = []
        first_marine = self._value("first_marine_distance", rows)
        if marine and not first_marine and (numbered or len(positions)):
            first_marine = distance(marine)
        ageing = Ageing(
            annuli=None if annuli is None else tuple(sorted(annuli)),
            first_marine=first_marine,
            numbered=numbered,
            age=ages["age"],
            river_age=ages["river_age"],
            sea_age=ages["sea_age"],
            confidence=self._value("confidence", rows),
            flags=tuple(line.sample.strata.get("flags", "").split()),
        )
        if fault := ageing.fault(positions):
            raise _FaultError(fault)
        return ageing

    def _numbered_marks(self, rows: list[int]) -> tuple[list[float] | None, float | None]:
        """The numbers of the circuli that are annuli, and of the first marine one."""
        marine = self._value("first_marine", rows)
        if "first_marine" in self.long:
            marine = next(iter(self._ticked("first_marine", rows) or ()), None)
        if "annulus" in self.long and not self.lists_annuli:
            return self._ticked("annulus", rows), marine
        zones = self._values("zone", rows)
        if years := sorted(set(_known(zones).tolist())):
            if (np.diff(_known(zones)) < 0).any():
                raise _FaultError("its zones do not rise from the focus outwards")
            return [float(np.flatnonzero(zones == year)[-1] + 1) for year in years], marine
        return _known(self._values("annulus", rows)).tolist() or None, marine

    def _ticked(self, role: str, rows: list[int]) -> list[float] | None:
        """The numbers of the circuli that have a yes. None if all the cells are empty."""
        cells = [fold(self.table.rows[row][self.long[role]]) for row in rows]
        if odd := [cell for cell in cells if cell not in (*_YES, *_NO, *MISSING)]:
            raise _FaultError(f"'{odd[0]}' under {role} is not 1 or 0")
        ticked = [float(number) for number, cell in enumerate(cells, 1) if cell in _YES]
        return ticked if any(map(_is_filled, cells)) else None

    def _age(self, role: str, rows: list[int]) -> int | None:
        age = self._value(role, rows)
        if age == _NO_AGE:
            raise _FaultError(f"the {role} {age:g} looks like a code for no age. Leave it empty")
        if age is not None and (age % 1 or not 0 <= age <= OLDEST):
            raise _FaultError(f"the {role} {age:g} is not a whole number of years")
        return None if age is None else int(age)


def _in_one_spelling(names: Sequence[str]) -> list[str]:
    """'F1' and 'f1' are one fish, under the spelling met first."""
    spellings: dict[str, str] = {}
    return [spellings.setdefault(fold(name), name) for name in names]


def _repeats(numbers: Floats) -> bool:
    return len(np.unique(known := _known(numbers))) < len(known)


def _unpadded(values: Floats) -> Floats:
    """Short rows are padded with empty cells, zeros, or a code such as -99 or 999."""
    return values[: np.flatnonzero((values > 0) & ~are_codes(values)).max(initial=-1) + 1]


def _positions(values: Floats, kind: str) -> Floats:
    if not FEWEST_CIRCULI <= len(values) <= MOST_CIRCULI:
        raise _FaultError(
            f"it has {counted(len(values), 'circulus', 'circuli')}, and from {FEWEST_CIRCULI} to "
            f"{MOST_CIRCULI:,} are needed"
        )
    positions = np.cumsum(values).round(10) if kind == "width" else values
    faults = {
        "is empty": np.isnan(values),
        "is at the focus. Head that column c0, or remove it": positions[:1] == 0,
        "is not beyond the one before": np.diff(positions, prepend=0) <= 0,
    }
    for problem, is_faulty in faults.items():
        if is_faulty.any():
            raise _FaultError(f"circulus {is_faulty.argmax() + 1} {problem}")
    return positions


def _starts_again(values: Floats) -> bool:
    """Whether rows that are mostly in order hold two runs, as two transects under one id do."""
    steps = np.diff(values)
    return bool(np.mean(steps > 0) > 0.8 and (steps < -0.5 * np.ptp(values)).any())


def _known(values: Floats) -> Floats:
    known: Floats = values[~np.isnan(values)]
    return known


def _is_filled(cell: str) -> bool:
    return cell.lower() not in MISSING
