"""Where sclerobench keeps things."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

_PACKAGE = Path(__file__).resolve().parents[1]


def shipped_folder(name: str) -> Path:
    """A top-level folder of cards, configs or results: in the wheel, or else in the checkout."""
    in_wheel = _PACKAGE / "_shipped"
    return (in_wheel if in_wheel.is_dir() else _PACKAGE.parents[1]) / name


def data_folder() -> Path:
    """Real data sets, one subfolder a name."""
    return Path(os.environ.get("SCLEROBENCH_DATA") or user_data_path("sclerobench")).expanduser()


def cache_folder() -> Path:
    """Simulated data, trained weights and predictions: all can be rebuilt."""
    return Path(os.environ.get("SCLEROBENCH_CACHE") or user_cache_path("sclerobench")).expanduser()


def locked(entry: Path) -> AbstractContextManager[object]:
    """Keep other processes from building this cache entry at the same time."""
    from filelock import FileLock

    entry.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(entry.with_name(f"{entry.name}.lock"))
