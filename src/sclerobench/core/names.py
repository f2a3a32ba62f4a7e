"""Names of images: their ids, and the one rule for which name stands for which image."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from sclerobench.core.errors import InputError, some_of

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"})
SPLITS = ("train", "val", "test")
IMAGE_FOLDER = re.compile(r"(jpeg)?(images?|imgs?)(_dir)?|.*[-_ ](images|imgs)", re.IGNORECASE)

_SPLIT_WORD = re.compile(r"(train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)(?:\d{4})?")
# These say what kind of file lies inside, and nothing about which image it is.
_PLAIN_FOLDER = re.compile(r"\.*|[a-z]:|(jpeg)?(images?|imgs?)(_dir)?|labels|annotations")
_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}-(?=.)")
_WHOLE_NUMBER = re.compile(r"0*(\d+)(\.0)?")

Folders = tuple[str, ...]
"""The folders that an image lies in, the nearest first."""


def fold(name: str) -> str:
    """Reduce a name to what survives letter case, stray spaces and macOS's split accents."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def without_image_suffix(name: str) -> str:
    """Drop an image suffix only: the dot in 'Esk 1.5_90' is part of the id."""
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and (dot + suffix).lower() in IMAGE_SUFFIXES else name


def name_parts(file_name: str) -> list[str]:
    """The folders and name in a path written on any system."""
    return file_name.strip().replace("\\", "/").split("/")


def stem_key(file_name: str) -> str:
    """What two spellings of one image's name have in common."""
    return Name.of(file_name).stem


def split_named(word: str) -> str | None:
    """'val' for val, Valid, validation or val2017, and so on."""
    found = _SPLIT_WORD.fullmatch(fold(word))
    return next(split for split in SPLITS if found[1].startswith(split)) if found else None


def sample_ids(file_names: Sequence[str]) -> list[str]:
    """Name each image by its stem, adding its suffix or folders only where stems clash.

    Paths may use either kind of slash. Equal paths get equal ids.
    """
    paths = {name: name.strip().replace("\\", "/") for name in file_names}
    ids = {path: without_image_suffix(path.rpartition("/")[2]) for path in paths.values()}
    uses = Counter(ids.values())
    clashing = [path for path, stem in ids.items() if uses[stem] > 1]
    for depth in range(1, max((path.count("/") for path in clashing), default=0) + 2):
        tails = {path: "/".join(path.split("/")[-depth:]) for path in clashing}
        stems = Counter(map(without_image_suffix, tails.values()))
        uses = Counter(tails.values())
        for path, tail in tails.items():
            stem = without_image_suffix(tail)
            ids[path] = stem if stems[stem] == 1 else tail
        clashing = [path for path in clashing if uses[tails[path]] > 1]
    return [ids[paths[name]] for name in file_names]


class Name(NamedTuple):
    """An image's name or path as somebody wrote it, in the parts that are compared."""

    text: str
    stem: str
    suffix: str
    folders: Folders
    found_in: Folders = ()
    """Where the image lies on this computer, if that is known."""

    @classmethod
    def of(cls, text: str, path: object = None) -> "Name":
        folder, _, file = text.strip().replace("\\", "/").rpartition("/")
        file = fold(file)
        stem = without_image_suffix(file)
        found_in = cls.of(str(path)).folders if path else ()
        # Some tools add their own suffix to the whole name, as in scale.tif.png.
        return cls(text, without_image_suffix(stem), file[len(stem) :], _folders(folder), found_in)

    @property
    def place(self) -> Folders:
        """The folders as written, and those above them where they are known."""
        return self.found_in if self.found_in[: len(self.folders)] == self.folders else self.folders

    @property
    def is_absolute(self) -> bool:
        return bool(re.match(r"\s*([/\\]|\w+:[/\\])", self.text))


@lru_cache(maxsize=4096)
def _folders(path: str) -> Folders:
    words = (word for word in fold(path).split("/")[::-1] if not _PLAIN_FOLDER.fullmatch(word))
    return tuple(split_named(word) or word for word in words)


def one_spelling(texts: Sequence[str]) -> list[str]:
    """Respell a column of names, so that 'a', 'a.jpg' and './A.JPG' are all the same text."""
    by_stem = defaultdict(list)
    for name in map(Name.of, dict.fromkeys(texts)):
        by_stem[name.stem].append(name)
    spelling: dict[str, str] = {}
    for namesakes in by_stem.values():
        full_paths = {name.folders for name in namesakes if name.is_absolute}
        by_folder = defaultdict(list)
        for name in namesakes:
            short = len(full_paths) == 1 and _starts(min(full_paths), name.folders)
            by_folder[min(full_paths) if short else name.folders].append(name)
        for names in by_folder.values():
            first = {name.suffix: name.text for name in reversed(names)}
            if len(suffixes := first.keys() - {""}) == 1:
                first[""] = first[suffixes.pop()]
            spelling |= {name.text: first[name.suffix] for name in names}
    return [spelling[text] for text in texts]


class ImageIndex:
    """Finds the images that a name may stand for.

    The stems must be equal. Folders are compared from the nearest outwards, as far as both sides
    give them. Where they differ, the images may only have been moved, so the name still counts
    unless there is a sign that the two folders hold different images.
    """

    def __init__(self, images: Sequence[Name]) -> None:
        self.images = images
        self._by_stem: dict[str, list[int]] = defaultdict(list)
        for index, image in enumerate(images):
            self._by_stem[image.stem].append(index)

    def find(self, name: Name, theirs: frozenset[Folders] = frozenset()) -> list[int]:
        """The images that fit the name best. `theirs` is `folders_in` the name's own list."""
        found = self._by_stem.get(name.stem, [])
        if len(found) > 1:
            if exact := self._as_written.get((name.stem, name.folders)):
                return exact
            found = self._nearest(name)
        if not found or not (name.folders or self.images[found[0]].folders):
            return found
        return [i for i in found if not self._elsewhere(self.images[i], name, theirs)]

    def namesakes(self, text: str) -> list[int]:
        """Every image that the name could stand for, whatever its folder or a tool's renaming."""
        stem = stem_key(text)
        stems = self._plain_stems
        alike = stems.get(_plain(stem, uploaded=False)) or stems.get(
            _plain(stem, uploaded=True), []
        )
        return self._by_stem.get(stem) or [i for each in alike for i in self._by_stem[each]]

    def stems_for(self, names: Sequence[Name]) -> dict[str, str]:
        """For stems that no image has, the one image that a tool could have renamed so."""
        stems = {name.stem for name in names} - {""}
        if stems <= self._by_stem.keys():
            return {}
        renamed = {}
        for plain, theirs in _by_plain_stem(stems).items():
            ours = self._plain_stems.get(plain, [])
            # Two uploads of one name may be two different files.
            if len(ours) == len(theirs) == 1 and not all(map(_is_upload, ours + theirs)):
                renamed[theirs[0]] = ours[0]
        return renamed

    def _nearest(self, name: Name) -> list[int]:
        """Of several namesakes, those that share the most folders with the name."""
        place = name.place
        for depth in range(len(place), -1, -1):
            if found := self._by_place.get((name.stem, place[:depth])):
                if depth == len(place):
                    return found
                whole = self._by_place.get((name.stem, (*place[:depth], "")), [])
                beside_first = self._by_place[name.stem, self.images[found[0]].place]
                return whole or (found if len(found) == len(beside_first) else [])
        return []

    def _elsewhere(self, image: Name, name: Name, theirs: frozenset[Folders]) -> bool:
        depth = shared_depth(image.place, name.place)
        if depth == min(len(image.place), len(name.place)):
            return False
        ours, other = image.place[: depth + 1], name.place[: depth + 1]
        return ours in theirs or other in self._folders or _of_one_series(ours[-1], other[-1])

    @cached_property
    def _folders(self) -> frozenset[Folders]:
        return folders_in(self.images)

    @cached_property
    def _plain_stems(self) -> dict[str, list[str]]:
        return _by_plain_stem(set(self._by_stem))

    @cached_property
    def _as_written(self) -> dict[tuple[str, Folders], list[int]]:
        found = defaultdict(list)
        for index, image in enumerate(self.images):
            found[image.stem, image.folders].append(index)
        return found

    @cached_property
    def _by_place(self) -> dict[tuple[str, Folders], list[int]]:
        """By stem and each depth of folders. An empty folder marks the end of a path."""
        found = defaultdict(list)
        for index, image in enumerate(self.images):
            place = (*image.place, "")
            for depth in range(len(place) + 1):
                found[image.stem, place[:depth]].append(index)
        return found


def join_names(
    images: Sequence[Name], names: Sequence[Name], *, shared: bool = False
) -> list[list[int]]:
    """For each image, the indices of the names that stand for it. Doubtful names are refused.

    With `shared`, a name may serve the copies of an image in other formats and splits.
    """
    index, theirs = ImageIndex(images), folders_in(names)
    renamed = index.stems_for(names)
    claims: list[list[int]] = [[] for _ in images]
    for row, name in enumerate(names):
        if name.stem in renamed:
            name = name._replace(stem=renamed[name.stem])
        found = index.find(name, theirs) if name.stem else []
        if len(found) > 1:
            found = [found[i] for i in _closest(name, [images[each] for each in found])]
            places = {tuple(x for x in images[i].place if x not in SPLITS) for i in found}
            if len(found) > 1 and not (shared and len(places) == 1):
                raise _doubt([name, *(images[each] for each in found)])
        for each in found:
            claims[each].append(row)
    return [
        rows if len(rows) < 2 else _settled(image, rows, names)
        for image, rows in zip(images, claims, strict=True)
    ]


def _settled(image: Name, rows: list[int], names: Sequence[Name]) -> list[int]:
    """Of several names that could each be this image, those that are."""
    claims = list({names[row].text: names[row] for row in rows}.values())
    if any(each.suffix == image.suffix != "" for each in claims):
        claims = [each for each in claims if each.suffix in ("", image.suffix)]
    elif exact := [each for each in claims if each.text == image.text]:
        # A list that has 'a' beside both 'a.jpg' and 'a.tif' means three images.
        claims = exact if len({each.suffix for each in claims}) > 2 else claims
    deepest = max(shared_depth(image.place, each.place) for each in claims)
    claims = [
        each
        for each in claims
        if shared_depth(image.place, each.place) in (deepest, len(each.place))
    ]
    confirmed = all(_starts(image.place, each.folders) for each in claims)
    alike = confirmed and len({each.suffix for each in claims} - {""}) < 2
    if not alike and len(set(one_spelling([each.text for each in claims]))) > 1:
        raise _doubt([image, *claims])
    kept = {each.text for each in claims}
    return [row for row in rows if names[row].text in kept]


def _closest(name: Name, namesakes: Sequence[Name]) -> list[int]:
    """Suffixes and letter case count only where nothing else tells two images apart."""
    written = without_image_suffix(name_parts(name.text)[-1])
    ranks = [
        (
            each.text == name.text,
            each.suffix == name.suffix,
            without_image_suffix(name_parts(each.text)[-1]) == written,
        )
        for each in namesakes
    ]
    best = max(ranks)
    return [index for index, rank in enumerate(ranks) if rank == best]


def _doubt(names: Sequence[Name]) -> InputError:
    return InputError(
        f"Cannot tell which images are the same among {some_of(each.text for each in names)}. "
        "Write each name in the same way everywhere, with its folder and suffix."
    )


def folders_in(names: Sequence[Name]) -> frozenset[Folders]:
    places = {name.place for name in names}
    return frozenset(place[: depth + 1] for place in places for depth in range(len(place)))


def shared_depth(first: Folders, second: Folders) -> int:
    """How many of the nearest folders two paths have in common."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((depth for depth, (a, b) in pairs if a != b), min(len(first), len(second)))


def _starts(whole: Folders, part: Folders) -> bool:
    return whole[: len(part)] == part


def _of_one_series(first: str, second: str) -> bool:
    """Folders such as 2018 and 2019, tank9 and tank10, or train and val hold different images."""
    forms = {re.sub(r"\d{1,3}", "#", each) for each in (first, second)}
    return len(forms) == 1 or {first, second} <= set(SPLITS)


def _is_upload(stem: str) -> bool:
    return bool(_UPLOAD_PREFIX.match(stem))


def _by_plain_stem(stems: set[str]) -> dict[str, list[str]]:
    # A date has eight digits too, so the list must show that its prefixes are random.
    uploaded = any(_is_upload(stem) and not stem[:8].isdecimal() for stem in stems)
    found = defaultdict(list)
    for stem in stems:
        found[_plain(stem, uploaded=uploaded)].append(stem)
    return found


def _plain(stem: str, *, uploaded: bool) -> str:
    """Undo what tools do to names.

    Label Studio puts eight random hexadecimal digits before an upload, and underscores for its
    spaces. Addresses escape letters. Spreadsheets and Ultralytics read 007 as the number 7.
    """
    plain = fold(unquote(stem[9:] if uploaded and _is_upload(stem) else stem)).replace(" ", "_")
    number = _WHOLE_NUMBER.fullmatch(plain)
    return number[1] if number else plain
