"""Where sclerobench keeps things."""

import os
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
