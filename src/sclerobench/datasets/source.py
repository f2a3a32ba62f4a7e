"""What an adapter is given, and what it gives back.

An adapter is a module with `read(source: Source) -> Iterable[Part]`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.images import image_size
from sclerobench.core.names import ImageIndex, Name, name_parts, stem_key
from sclerobench.datasets import table_columns
from sclerobench.datasets.image_finder import ImageFinder
from sclerobench.datasets.numerals import is_number, machine_number
from sclerobench.datasets.shapes import Traits
from sclerobench.datasets.table_columns import Columns
from sclerobench.datasets.tables import column_key

# What labelling tools add to every object for their own use.
_NO_EFFECT = frozenset({
    *("id", "trackid", "instanceid", "zorder", "keyframe", "source"),
    *("occluded", "truncated", "pose"),
})  # fmt: skip
_YES, _NO = ("true", "yes"), ("false", "no", "unspecified", "__undefined__")

_key = lru_cache(maxsize=1024)(column_key)


class Part(NamedTuple):
    """One labeller's marks in one file. Sample ids are settled once all the parts are known."""

    file: Path
    marks: Annotations
    labeller: str | None = None
    simulated: bool = False


class Attributes:
    """Finds each object's score and flags, and remembers the attributes that were left over."""

    def __init__(self, columns: table_columns.Columns, *, as_truth: bool, by_person: bool) -> None:
        self.flag = "--column" if as_truth else "--predictions-column"
        self._columns, self._by_person = columns, by_person
        self._named = self._given("score")
        self._score_keys = (*self._named, *table_columns.SCORE) if self._named != ["none"] else ()
        self._objects = self._scored = 0
        self._numbers_in_unused = Counter[str]()

    def _given(self, role: str) -> list[str]:
        """The attributes that the user gave for a role, as `column_key` spells them."""
        names = self._columns.get(role, ())
        return [column_key(name) for name in ([names] if isinstance(names, str) else names)]

    def chosen(self, role: str, names: Iterable[str]) -> str | None:
        """The one of these attributes that the user gave for a role."""
        given = self._given(role)
        return next((name for name in names if _key(name) in given), None)

    def has_score(self, attributes: Mapping[str, object]) -> bool:
        return any(_key(k) in self._score_keys and v is not None for k, v in attributes.items())

    def is_score_or_flag(self, name: str) -> bool:
        return _key(name) in (*self._score_keys, *table_columns.IGNORE, *table_columns.CROWD)

    def traits(self, attributes: Mapping[str, object], place: str) -> Traits:
        """Read one object's attributes. `place` names the object in an error."""
        texts = {
            name: text
            for name, value in attributes.items()
            if value not in (None, [], {}) and (text := str(value).strip())
        }
        names = {_key(name): name for name in texts}
        score = next((names[key] for key in self._score_keys if key in names), None)
        traits = Traits()
        # A person may write a word, such as 'high', under confidence.
        if score and (not self._by_person or is_number(texts[score])):
            traits["score"] = machine_number(texts.pop(score), f"{place}, '{score}'")
            self._scored += 1
        self._objects += 1
        for name, text in texts.items():
            if _key(name) in table_columns.IGNORE:
                traits["ignore"] = _is_set(name, text, place) or traits.get("ignore", False)
            elif _key(name) in (*table_columns.CROWD, "crowd"):
                traits["crowd"] = _is_set(name, text, place) or traits.get("crowd", False)
            elif _key(name) not in _NO_EFFECT and text.lower() not in _NO:
                self._numbers_in_unused[name] += is_number(text.rstrip("% "))
        return traits

    def notices(self, root: Path) -> list[str]:
        """Name what was not used. A number that may be a model's score stops the reading."""
        unused = self._numbers_in_unused
        if self._objects and self._score_keys and not self._scored:
            if self._named:
                raise InputError(
                    f"{root}: no object has the score that {self.flag} names. "
                    f"The attributes are: {some_of(unused, 12)}."
                )
            numbers = [name for name, count in unused.items() if count == self._objects]
            if numbers and not self._by_person:
                raise InputError(
                    f"{root}: the objects have no score, but each has a number called "
                    f"{some_of(map(repr, numbers))}. If that is the score, pass {self.flag} "
                    f"'score={numbers[0]}'. If there is no score, pass {self.flag} score=none."
                )
        notice = f"{root.name}: these attributes of objects were not used: {some_of(unused, 12)}."
        return [notice] if unused else []


def _is_set(name: str, text: str, place: str) -> bool:
    if text in ("0", "1"):
        return text == "1"
    if text.lower() in (*_YES, *_NO):
        return text.lower() in _YES
    if not is_number(text):
        raise InputError(f"{place}: '{name}' is '{text[:40]}'. Change it to 1 for yes or 0 for no.")
    return machine_number(text, place) != 0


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
