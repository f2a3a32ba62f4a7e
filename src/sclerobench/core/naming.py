"""How file names become sample ids, and when two spellings are one name."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"})


def fold(name: str) -> str:
    """Reduce a name to what survives letter case, stray spaces and macOS's split accents."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def without_image_suffix(name: str) -> str:
    """Drop an image suffix only: the dot in 'Esk 1.5_90' is part of the id."""
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and (dot + suffix).lower() in IMAGE_SUFFIXES else name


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
