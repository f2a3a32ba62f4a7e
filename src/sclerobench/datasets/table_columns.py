"""Which column of a table has which role: one with a documented heading, or one that is named."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from sclerobench.core.errors import InputError, UnknownNameError, some_of
from sclerobench.core.names import fold, split_named, stem_key, without_image_suffix
from sclerobench.datasets.tables import Table, column_key, without_unit

Columns = Mapping[str, str | Sequence[str]]
"""Each role's heading, as the user names it. Of several, a table uses the one that it has."""

# Headings are as `column_key` spells them.
IMAGE_FILE = (
    *("image", "img", "imgid", "imagename", "imagefile", "imagepath", "photo"),
    *("file", "filename", "filepath", "path"),
)
IMAGE = (*IMAGE_FILE, "imageid", "frame")
CLASS = ("class", "label", "category", "classname", "labelname", "categoryname")
PREDICTION = (
    *("prediction", "predicted", "pred", "ypred", "yhat"),
    *("predictedlabel", "predictedclass", "predictedage", "predlabel", "predclass"),
)
SCORE = ("score", "confidence", "conf", "probability", "prob", "scores")
IGNORE = ("difficult", "ignore")
CROWD = ("iscrowd", "isgroupof")
# R, pandas and ImageJ number their rows in a column with one of these headings.
_ROW_NUMBER = ("", "index", "unnamed0")

_SIZES = (("bboxwidth", "bboxheight"), ("bboxw", "bboxh"), ("w", "h"), ("width", "height"))
_TOP_LEFTS = (("xmin", "ymin"), ("left", "top"), ("bx", "by"), ("bboxx", "bboxy"), ("x1", "y1"))
_CENTRES = (
    *(("xcenter", "ycenter"), ("xcentre", "ycentre"), ("centerx", "centery")),
    *(("centrex", "centrey"), ("cx", "cy"), ("xc", "yc")),
)
GEOMETRIES: list[tuple[str, tuple[str, ...]]] = [
    ("xyxy", ("xmin", "ymin", "xmax", "ymax")),
    ("xyxy", ("left", "top", "right", "bottom")),
    ("xyxy", ("xtl", "ytl", "xbr", "ybr")),
    ("xyxy", ("x1", "y1", "x2", "y2")),
    *(("xywh", corner + size) for corner in _TOP_LEFTS for size in _SIZES),
    *(("cxcywh", centre + size) for centre in _CENTRES for size in _SIZES),
    *(("corner or centre", ("x", "y", *size)) for size in _SIZES),
    *(("point", pair) for pair in (("x", "y"), *_CENTRES, ("xm", "ym"))),
    ("napari", ("axis0", "axis1")),
]
"""How to read the coordinates, and their headings. The first that a table has is used."""


def geometries_of(headings: Iterable[str]) -> list[tuple[str, tuple[str, ...]]]:
    keys = set(map(without_unit, headings))
    return [each for each in GEOMETRIES if keys.issuperset(each[1])]


def has_marks(headings: Iterable[str]) -> bool:
    return bool(geometries_of(headings))


def headings_of(named: str | Sequence[str]) -> Sequence[str]:
    return [named] if isinstance(named, str) else named


class Roles:
    """Gives out a table's columns, and keeps track of those that have no role yet."""

    def __init__(
        self,
        table: Table,
        named: Columns | None,
        roles: Collection[str],
        *,
        truth: bool,
        shared: bool = False,
    ) -> None:
        """A table may lack names that are `shared` with other tables: see `check_absent`."""
        self.table = table
        self.flag = "--column" if truth else "--predictions-column"
        self.named: dict[str, int | None] = {}
        """By role. None where the user says that the table has no such column."""
        self._absent: list[InputError] = []
        known = {column_key(role): role for role in roles}
        for role, given in (named or {}).items():
            if column_key(role) not in known:
                raise UnknownNameError(f"role for {self.flag}", role, roles)
            headings = headings_of(given)
            found = {table.find(heading) for heading in headings} - {None}
            if len(found) == 1 or (not found and "none" in map(fold, headings)):
                self.named[known[column_key(role)]] = next(iter(found), None)
            elif shared and not found:
                self._absent.append(self._not_one_column(role, headings))
            else:
                raise self._not_one_column(role, headings)
        self._keys = [without_unit(heading) for heading in table.header]
        self._taken = set(self.named.values())

    def check_absent(self, harmless: Collection[str] = ()) -> None:
        """A name that this table lacks is another table's, unless it may be a typing error."""
        if self._absent and self.unused(harmless):
            raise self._absent[0]

    def _not_one_column(self, role: str, headings: Sequence[str]) -> InputError:
        problem = f"exactly one column must be headed {' or '.join(map(repr, headings[:3]))}"
        remedy = "If your tables have different headings, repeat the option for each."
        return InputError(f"{self.ask(role, problem)} {remedy}")

    def headed(self, headings: Collection[str]) -> list[int]:
        """The columns with one of these headings that have no role yet."""
        return [i for i, key in enumerate(self._keys) if key in headings and i not in self._taken]

    def take(self, columns: Iterable[int]) -> None:
        self._taken.update(columns)

    def find(
        self,
        role: str,
        *ranks: Collection[str],
        prefer: Callable[[list[int]], list[int]] = list,
    ) -> int | None:
        """The column that the user named, or else the one with a heading of the earliest rank.

        Columns of one rank must hold the same values, once `prefer` has chosen among them.
        """
        if role in self.named:
            return self.named[role]
        if not (found := next(filter(None, map(self.headed, ranks or [[column_key(role)]])), [])):
            return None
        self.take(found)
        filled = [column for column in found if any(self.table.texts(column))] or found
        first, *others = prefer(filled) if len(filled) > 1 else filled
        if any(self.table.texts(other) != self.table.texts(first) for other in others):
            problem = f"the columns {self.listed([first, *others])} differ"
            raise self.ask(role, f"{problem}, and each could be the {role}")
        return first

    def texts(self, role: str, *ranks: Collection[str]) -> list[str]:
        """The cells of an optional column: all are empty if the table has none."""
        column = self.find(role, *ranks)
        return [""] * len(self.table) if column is None else self.table.texts(column)

    def splits(self, *ranks: Collection[str]) -> list[str | None]:
        """Each row's split, or None where its cell is empty."""
        words = self.texts("split", *ranks)
        splits = list(map(split_named, words))
        self.table.refuse(
            [bool(word) and split is None for word, split in zip(words, splits, strict=True)],
            "its split is not train, val or test",
            f"Fix it, or pass {self.flag} split=none.",
        )
        return splits

    def unused(self, harmless: Collection[str] = ()) -> list[int]:
        """The columns that hold something and have no role."""
        return [
            column
            for column, key in enumerate(self._keys)
            if column not in self._taken
            and key not in harmless
            and not (key in _ROW_NUMBER and all(map(str.isdigit, self.table.texts(column))))
            and any(self.table.texts(column))
        ]

    def listed(self, columns: Iterable[int]) -> str:
        return some_of((f"'{self.table.header[column]}'" for column in columns), 12)

    def ask(self, role: str, problem: str, *, optional: bool = False) -> InputError:
        """The error for a role that only the user can give."""
        otherwise = f", or pass {self.flag} {role}=none if there is none" if optional else ""
        return InputError(
            f"{self.table.path}: {problem}. Name the column with {self.flag} {role}=HEADING"
            f"{otherwise}. The columns are {some_of(filter(None, self.table.header), 12)}."
        )

    def image(self, *last_resort: str) -> int | None:
        """A file's name ranks above an id. A column of image files needs no known heading."""
        found = self.find("image", IMAGE_FILE, ["imageid"], prefer=self._fullest_path)
        if found is not None or "image" in self.named:
            return found
        files = [self._keys[column] for column in self.unused() if self._lists_files(column)]
        return self.find("image", files, *([heading] for heading in last_resort))

    def _lists_files(self, column: int) -> bool:
        return all(without_image_suffix(cell) != cell for cell in self.table.texts(column) if cell)

    def _fullest_path(self, columns: list[int]) -> list[int]:
        """Of columns that spell the same images in several ways, the one that says most."""
        if len({tuple(map(stem_key, self.table.texts(column))) for column in columns}) > 1:
            return columns
        return [max(columns, key=lambda column: sum(map(len, self.table.texts(column))))]

    def required_image(self, *last_resort: str) -> int:
        if (column := self.image(*last_resort)) is None:
            raise self.ask("image", "no column is headed 'image' or 'file_name'")
        self.table.refuse([not name for name in self.table.texts(column)], "it names no image")
        return column
