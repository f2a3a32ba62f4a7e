"""The correction loop: drafts go to `review`, and what a person saved there comes back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import hash_bytes, hash_file, list_files, read_bytes
from sclerobench.core.images import png_bytes
from sclerobench.core.opencv import cv2
from sclerobench.core.progress import notify
from sclerobench.datasets.adapters.voc import voc_xml
from sclerobench.measure.scales import marks
from sclerobench.measure.scales.reading import Box, Line, Reading, Transect, transect_id
from sclerobench.measure.scales.transects import strip_of

_VERSION = 1


class _Origin(msgspec.Struct):
    """What an exported file's marks are relative to. It outlives any change of model or focus."""

    image_hash: str
    line: Line
    boxes: list[Box]
    with_annuli: bool = True
    """Whether annuli were suggested. If not, a saved file that has none does not mean age 0."""


class _Origins(msgspec.Struct):
    version: int
    transects: dict[str, _Origin]


@dataclass(frozen=True)
class Review:
    """One scale's files under the results folder `root`."""

    root: Path
    scale_id: str

    def key(self) -> str:
        """Changes when a person saves a file."""
        saved = (path for name in self._origins() for path in self._saved(name))
        return hash_bytes(*(path.name + hash_file(path) for path in saved))

    def corrected(self, image_hash: str) -> list[Transect]:
        """The transects that a person has saved, on the lines that they were shown."""
        transects = []
        for name, origin in self._origins().items():
            if not (saved := self._saved(name)):
                continue
            if len(saved) > 1:
                raise InputError(f"{some_of(saved)} were both edited. Move one of them away.")
            if origin.image_hash != image_hash:
                raise InputError(
                    f"{saved[0]} was drawn on another image of this name. Put that image back, "
                    "or move the file away."
                )
            boxes, annuli, edge = marks.read_marks(saved[0], origin.line, origin.boxes)
            status: Literal["reviewed"] | None = (
                "reviewed" if annuli or origin.with_annuli else None
            )
            transects.append(Transect(origin.line, boxes, None, edge, [], annuli, status))
        return transects

    def drafts(
        self, reading: Reading, grey: Array, image_hash: str, formats: Collection[str]
    ) -> dict[str, bytes]:
        """Files to correct, for the transects that nobody has reviewed."""
        waiting = [_to_review(reading, each) for each in reading.transects if not each.reviewed]
        if not (formats and waiting):
            return {}
        origins = self._origins() | {
            each.line.name: _Origin(image_hash, each.line, each.boxes, bool(each.annuli_status))
            for each in waiting
        }
        files = {self._origins_name: msgspec.json.encode(_Origins(_VERSION, origins))}
        # A draft that is there already must move with its origin, whether asked for or not.
        kinds = [
            kind
            for kind in marks.SUFFIXES
            if kind in formats
            or any((self.root / self._name(kind, each.line.name)).exists() for each in waiting)
        ]
        if "imagej" in kinds:
            # ImageJ ignores EXIF rotation, so it gets the image as it was measured.
            files[f"review/imagej/{self.scale_id}.jpg"] = cv2.imencode(".jpg", grey)[1].tobytes()
        for each in waiting:
            name = transect_id(self.scale_id, each.line)
            if "voc" in kinds:
                files[f"review/voc/{name}.png"] = png_bytes(strip_of(grey, each.line))
                files[self._name("voc", each.line.name)] = marks.voc_draft(name, each)
            if "imagej" in kinds:
                files[self._name("imagej", each.line.name)] = marks.imagej_draft(name, each)
        return files

    def training_files(self, reading: Reading, grey: Array) -> dict[str, bytes]:
        """The reviewed circuli alone, as a data set for `bench train circuli --data`."""
        files = {}
        for each in reading.transects:
            if each.reviewed:
                name = transect_id(self.scale_id, each.line)
                files[f"training/{name}.png"] = png_bytes(strip_of(grey, each.line))
                labels = voc_xml(marks.strip_boxes(name, each), f"{name}.png")
                files[f"training/{name}.xml"] = labels.encode()
        return files

    def has_origin(self, transect: str) -> bool:
        return transect in self._origins()

    @property
    def _origins_name(self) -> str:
        return f"review/origins/{self.scale_id}.json"

    def _origins(self) -> dict[str, _Origin]:
        path = self.root / self._origins_name
        if not path.exists():
            return {}
        try:
            origins = msgspec.json.decode(read_bytes(path), type=_Origins)
        except msgspec.DecodeError as error:
            raise InputError(f"{path} is damaged ({error}). Restore it.") from error
        if origins.version != _VERSION:
            raise InputError(f"{path} was written by another version of sclerobench.")
        return origins.transects

    def _name(self, kind: str, transect: str) -> str:
        return f"review/{kind}/{self.scale_id}_{transect}{marks.SUFFIXES[kind]}"

    def _saved(self, transect: str) -> list[Path]:
        paths = (self.root / self._name(kind, transect) for kind in marks.SUFFIXES)
        return list(filter(marks.is_reviewed, paths))


def _to_review(reading: Reading, transect: Transect) -> Transect:
    """A last winter at the very edge gets a mark, or saving the file would lower the age."""
    if transect.edge is None or not reading.ageing_on(transect).ends_in_winter:
        return transect
    return msgspec.structs.replace(transect, annuli=[*transect.annuli, transect.edge - 1])


def check_saved_files(root: Path, samples: Sequence[Sample]) -> None:
    """Say which saved files this run cannot use, before a draft could take the place of one."""
    ids, unused = {sample.id for sample in samples}, []
    for path in filter(marks.is_reviewed, list_files(root / "review", marks.SUFFIXES.values())):
        scale_id, _, transect = path.stem.rpartition("_")
        if scale_id not in ids or marks.SUFFIXES.get(path.parent.name) != path.suffix:
            unused.append(path.name)
        elif not Review(root, scale_id).has_origin(transect):
            raise InputError(
                f"{path} has no entry in review/origins, which says where its transect lay. "
                "Restore that folder, or move the file away."
            )
    if unused:
        notify(
            f"{counted(len(unused), 'saved file')} in {root / 'review'} matched no transect of "
            f"these images, and went unused: {some_of(unused)}."
        )
