"""What an adapter is given, and what it gives back.

An adapter is a module with `read(source: Source) -> Iterable[Part]`.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.images import image_size
from sclerobench.core.names import ImageIndex, Name, name_parts, stem_key
from sclerobench.datasets.attributes import Attributes
from sclerobench.datasets.image_finder import ImageFinder
from sclerobench.datasets.table_columns import Columns


class Part(NamedTuple):
    """One labeller's marks in one file. Sample ids are settled once all the parts are known."""

    file: Path
    marks: Annotations
    labeller: str | None = None
    simulated: bool = False


@dataclass(frozen=True, kw_only=True)
class Source:
    root: Path
    """The file or folder that the user named."""
    files: list[Path]
    layout: str
    """What follows the format's name in `--format`, such as 'xywh' in 'text-xywh'."""
    images: ImageFinder
    known: tuple[Sample, ...] = ()
    """Samples described elsewhere, for the sizes that some formats lack."""
    like: Annotations | None = None
    """The truth, when these are predictions or a second labeller."""
    as_truth: bool = True
    by_person: bool = True
    """True of the truth and of a second labeller. False of a model's predictions."""
    columns: Columns = field(default_factory=dict)
    """The columns or attributes that the user named for each role."""
    _remarks: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def attributes(self) -> Attributes:
        return Attributes(self.columns, as_truth=self.as_truth, by_person=self.by_person)

    def remark(self, noun: str, what: str, where: str) -> None:
        """Count something for a notice that reads '3 <noun>s <what> <where>, ...'.

        Write `what` for the plural. If it starts with 'were', that becomes 'was' for one.
        """
        self._remarks[noun, what].append(where)

    def skip_shape(self, shape: str, where: str) -> None:
        self.remark(f"'{shape}' shape", "were skipped, as this kind cannot be scored. See", where)

    def notices(self) -> list[str]:
        notices = []
        for (noun, what), places in self._remarks.items():
            said = what if len(places) > 1 else re.sub("^were ", "was ", what)
            shown = some_of(dict.fromkeys(places))
            notices.append(f"{self.root.name}: {counted(len(places), noun)} {said} {shown}.")
        return notices + self.attributes.notices(self.root)

    @cached_property
    def _index(self) -> ImageIndex:
        return ImageIndex([Name.of(sample.file or sample.id) for sample in self.known])

    def knows(self, image: str) -> bool:
        """Whether an image has exactly this stem."""
        stem, found = stem_key(image), self._index.namesakes(image)
        return stem in self.images.by_stem or any(self._index.images[i].stem == stem for i in found)

    def size_of(self, image: str, label_file: Path) -> tuple[int, int] | None:
        """The size that the truth or the image itself gives."""
        namesakes = [self.known[index] for index in self._index.namesakes(image)]
        sizes = {each.size or (image_size(each.path) if each.path else None) for each in namesakes}
        if len(sizes) == 1 and (size := sizes.pop()):
            return size
        path = self.images.find(image, label_file)
        return image_size(path) if path else None

    def scale_of(self, image: str, label_file: Path) -> tuple[int, int]:
        """What to multiply fractions of an image by."""
        if size := self.size_of(image, label_file):
            return size
        if self.like is not None and not self._index.namesakes(image):
            return 1, 1  # An image with no truth is counted, and never scored.
        raise InputError(
            f"{label_file}: its coordinates are fractions, but the size of '{image}' is not known. "
            "Pass --images with the folder of images, or with labels that give their sizes."
        )

    def image_of(self, label_file: Path, stated: str | None) -> str:
        """The image of a one-image file, whose inner name goes stale when both are renamed."""
        stated = (stated or "").strip()
        if not stated:
            return label_file.stem
        if stem_key(stated) == stem_key(label_file.stem):
            return stated
        if not self.knows(label_file.stem) and (self.root == label_file or self.knows(stated)):
            return stated
        self.remark(
            "file",
            "were matched to the image of the same name, and not to the name stored inside:",
            f"{label_file.name} ({name_parts(stated)[-1]})",
        )
        return label_file.stem
