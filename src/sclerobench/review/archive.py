"""The images that there are to read: those of a `measure` folder, or a folder of plain images."""

import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from msgspec.structs import replace
from PIL import ExifTags

from sclerobench.core.arrays import Array
from sclerobench.core.bit_depth import eight_bit
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.files import file_stamp
from sclerobench.core.images import image_size, is_tiff, opened, read_image
from sclerobench.core.names import fold
from sclerobench.datasets.readings import ReadingStore
from sclerobench.datasets.tables import read_table
from sclerobench.measure.index import IndexedImage, RunIndex, from_folder, read_index
from sclerobench.measure.inputs import find_images, with_user_columns
from sclerobench.measure.output import output_folder
from sclerobench.measure.reading_tables import AGES, are_behind, moment, write_reading_tables
from sclerobench.measure.runner import Kind, follow_readings, holds_a_run

_FIRST_TABLES = {"scales": "summary.csv", "coral": "slices.csv"}
_FOLLOW_READINGS = {
    "scales": "sclerobench.measure.scales.kind:Scales",
    "coral": "sclerobench.measure.coral.kind:Coral",
    "age": "sclerobench.measure.image_ages:ImageAges",
}
_JPEG_QUALITY = 97
_ONE_WRITER = threading.Lock()


@dataclass(frozen=True)
class Archive:
    root: Path
    """Where the readings go. The images' paths start here."""
    kind: str | None
    """The `measure` command that made the folder. None for plain images."""
    images: Sequence[IndexedImage]
    for_tables: dict[str, Any] | None = field(default=None, repr=False)

    def path(self, image: IndexedImage) -> Path:
        path = self.root / image.pages[0][0]
        if not path.is_file():
            raise InputError(
                f"{image.file} is no longer there. Give the folder that holds it with --images."
            )
        return path

    def grey(self, image: IndexedImage) -> Array:
        """Eight bits, as a model is shown it."""
        pages = tuple((self.root / name, page) for name, page in image.pages)
        return _grey(file_stamp(self.path(image)), pages, self._is_ct)

    def size(self, image: IndexedImage) -> tuple[int, int]:
        if not self._is_ct:
            return image_size(self.path(image))
        height, width = self.grey(image).shape
        return width, height

    def for_browser(self, image: IndexedImage) -> tuple[bytes, str]:
        """At full resolution, with its media type. A plain JPEG or PNG is sent as it is."""
        path = self.path(image)
        if not (self._is_ct or is_tiff(path)):
            with opened(path) as header:
                # Browsers differ in which formats they turn.
                turned = "exif" in header.info and header.getexif().get(ExifTags.Base.Orientation)
                is_plain = header.mode in ("L", "RGB") and turned in (None, False, 1)
                if is_plain and header.format in ("JPEG", "PNG"):
                    return path.read_bytes(), f"image/{header.format.lower()}"
        from sclerobench.core.opencv import cv2

        pixels = self.grey(image) if self._is_ct else eight_bit(read_image(path))
        stored = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
        encoded = cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
        return encoded.tobytes(), "image/jpeg"

    def write_tables(self, *, only_if_behind: bool = False) -> str | None:
        """Bring every table into line with the readings. Returns what to tell the reader."""
        with _ONE_WRITER:
            if only_if_behind and not are_behind(ReadingStore(self.root)):
                return None
            with output_folder(self.root) as folder:
                # `bench measure` may have run again since the page was opened.
                index = read_index(self.root) if self.kind else None
                if index and (kind := _restored(self.root, index)):
                    pages = {each.id: each.pages for each in self.images}
                    images = [replace(x, pages=pages.get(x.id, x.pages)) for x in index.images]
                    notices = follow_readings(kind, images, folder)
                else:
                    kind, samples = None, [each.sample(self.root) for each in self.images]
                    notices = write_reading_tables(folder, samples, {}, moment())
        said = f"The readings are in {self.root / AGES}"
        if kind:
            said += f", and in the tables of {self.root}"
        elif self.kind in _FOLLOW_READINGS:
            notices.append(
                f"To put them into the tables of {self.root}, run `bench measure` again."
            )
        return " ".join([f"{said}.", *notices])

    @property
    def _is_ct(self) -> bool:
        """A slice may be a page of a stack, the mean of several, or DICOM."""
        return self.kind == "coral"


def _restored(root: Path, index: RunIndex) -> Kind[Any] | None:
    if index.for_tables is None or index.kind not in _FOLLOW_READINGS:
        return None
    kind: type[Kind[Any]] = resolve_name(_FOLLOW_READINGS[index.kind])
    return kind.restored(root, index.for_tables)


@lru_cache(maxsize=4)
def _grey(_stamp: object, pages: tuple[tuple[Path, int], ...], is_ct: bool) -> Array:
    if not is_ct:
        return eight_bit(read_image(pages[0][0], grey=True))
    from sclerobench.measure.coral.slices import Page, read_pages

    total = sum(read_pages([Page(*each) for each in pages]), start=np.zeros((), np.float64))
    low, high = np.percentile(total, [0.1, 99.9])
    return np.asarray(np.interp(total, (low, high), (0, 255)).round(), np.uint8)


def open_archive(
    folder: Path, out: Path | None, images: Path | None, metadata: Path | None
) -> Archive:
    """`images` is where a run's images are now, if they were moved."""
    if not holds_a_run(folder):
        if images:
            raise InputError(f"--images is for a `bench measure` folder, and {folder} is not one.")
        root = out or (folder if folder.is_dir() else folder.parent)
        listed = [
            IndexedImage(each.id, each.file, [(from_folder(root, each.path), 0)], each.strata)
            for each in with_user_columns(find_images([folder]), metadata)
            if each.path
        ]
        return Archive(root, None, listed)
    if out or metadata:
        raise InputError(
            f"--out and --metadata are for plain images. {folder} holds a run, so it keeps the "
            "readings, and has the columns that `bench measure` was given."
        )
    index = read_index(folder) or _index_of_first_release(folder)
    listed = _found_in(images, folder, index.images) if images else index.images
    if not any((folder / each.pages[0][0]).is_file() for each in listed if each.pages):
        raise InputError(
            f"The images of {folder} were not found ({some_of((x.file for x in listed), 2)}). "
            "Give the folder that holds them with --images."
        )
    return Archive(folder, index.kind, listed, index.for_tables)


def _found_in(images: Path, root: Path, listed: Sequence[IndexedImage]) -> list[IndexedImage]:
    by_name = defaultdict(list)
    for sample in find_images([images]):
        assert sample.path is not None
        by_name[fold(sample.path.name)].append(sample.path)

    def moved(name: str) -> str:
        """Of namesakes, the one that lies in folders of the same names."""
        parts = Path(name).parts
        found = by_name[fold(parts[-1])]
        for depth in range(2, len(parts) + 1):
            if len(found) > 1:
                found = [path for path in found if path.parts[-depth:] == parts[-depth:]]
        return from_folder(root, found[0]) if len(found) == 1 else name

    return [
        replace(each, pages=[(moved(name), page) for name, page in each.pages]) for each in listed
    ]


def _index_of_first_release(folder: Path) -> RunIndex:
    """Its table names each file from wherever the command was run."""
    kind = next((k for k, name in _FIRST_TABLES.items() if (folder / name).exists()), None)
    if kind is None:
        raise InputError(f"{folder} holds no scales or coral. Give the folder of the images.")
    table = read_table(folder / _FIRST_TABLES[kind])
    files, blank = table.texts("file"), [""] * len(table)
    states = (table.texts(x) if table.find(x) is not None else blank for x in ("status", "flags"))
    starts = [*folder.resolve().parents, Path.cwd()]
    start = next((x for x in starts if any((x / file).is_file() for file in files[:20])), folder)
    # A page of a stack is not named in the table, and the first page must not pass for it.
    whole = {file for file, count in Counter(files).items() if count == 1}
    return RunIndex(
        kind,
        [
            IndexedImage(name, file, [(from_folder(folder, start / file), 0)], {}, status, flags)
            for name, file, status, flags in zip(table.texts(0), files, *states, strict=True)
            if file in whole
        ],
    )
