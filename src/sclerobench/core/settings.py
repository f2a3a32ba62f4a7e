"""Where sclerobench keeps things and runs networks. The environment gives only the defaults."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path, user_data_path

_PACKAGE = Path(__file__).resolve().parents[1]


class Settings(NamedTuple):
    """All that a job in another process must know to behave as it would in this one."""

    device: str | None
    """None: CUDA if there is one, and otherwise the CPU."""
    data: Path
    cache: Path
    cards: tuple[Path, ...]
    """The user's own folders of cards."""


_SETTINGS: ContextVar[Settings | None] = ContextVar("settings", default=None)


def current_settings() -> Settings:
    return _SETTINGS.get() or Settings(
        device=os.getenv("SCLEROBENCH_DEVICE") or None,
        data=Path(os.getenv("SCLEROBENCH_DATA") or user_data_path("sclerobench")).expanduser(),
        cache=Path(os.getenv("SCLEROBENCH_CACHE") or user_cache_path("sclerobench")).expanduser(),
        cards=tuple(Path(x) for x in os.getenv("SCLEROBENCH_CARDS", "").split(os.pathsep) if x),
    )


@contextmanager
def using(settings: Settings) -> Iterator[None]:
    """These settings hold inside the block, in this thread only."""
    token = _SETTINGS.set(settings)
    try:
        yield
    finally:
        _SETTINGS.reset(token)


def on_cpu() -> bool:
    """Whether no GPU has been asked for by name."""
    return current_settings().device in (None, "cpu")


def shipped_folder(name: str) -> Path:
    """A top-level folder of cards, configs or results: in the wheel, or else in the checkout."""
    in_wheel = _PACKAGE / "_shipped"
    return (in_wheel if in_wheel.is_dir() else _PACKAGE.parents[1]) / name


def data_folder() -> Path:
    """Real data sets, one subfolder a name."""
    return current_settings().data


def cache_folder() -> Path:
    """Simulated data, trained weights and predictions: all can be rebuilt."""
    return current_settings().cache


def locked(entry: Path) -> AbstractContextManager[object]:
    """Keep other processes from building this cache entry at the same time."""
    from filelock import FileLock

    entry.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(entry.with_name(f"{entry.name}.lock"))
