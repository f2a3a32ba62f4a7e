"""A folder of results in which nothing is ever lost."""

import filecmp
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from sclerobench.core.errors import InputError
from sclerobench.core.files import replacing
from sclerobench.core.progress import notify

_MARKER = ".written-by-sclerobench"


def is_generated(folder: Path) -> bool:
    """Whether a run made this folder, so that its pictures are not taken for input."""
    return (folder / _MARKER).exists()


@dataclass(frozen=True)
class OutputFolder:
    """Files appear whole or not at all, and one that would change first moves to `previous`."""

    root: Path
    previous: Path

    @property
    def state(self) -> Path:
        """Where finished images are recorded."""
        return self.root / ".sclerobench"

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield a temporary path, which becomes the file `name` (relative, with slashes)."""
        path = self.root / name
        self._make_folder_for(path)
        with replacing(path) as temporary:
            yield temporary
            if path.exists() and not filecmp.cmp(path, temporary, shallow=False):
                self.set_aside(name)

    def write(self, name: str, content: bytes) -> None:
        with self.writing(name) as temporary:
            temporary.write_bytes(content)

    def set_aside(self, name: str) -> None:
        """Move a file that is out of date to `previous`, if it is there."""
        if (self.root / name).exists():
            self._make_folder_for(self.previous / name)
            (self.root / name).rename(self.previous / name)

    def _make_folder_for(self, path: Path) -> None:
        top = self.root / path.relative_to(self.root).parts[0]
        if top != path and not top.exists():
            top.mkdir(exist_ok=True)
            (top / _MARKER).touch()
        path.parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def output_folder(root: Path) -> Iterator[OutputFolder]:
    """Hold the folder for one run. Says at the end where any replaced files went."""
    from filelock import FileLock, Timeout

    root = root.expanduser()
    if root.exists() and not root.is_dir():
        raise InputError(f"{root} is a file. The results need a folder.")
    stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    names = (root / "previous" / (f"{stamp}_{number}" if number else stamp) for number in count())
    folder = OutputFolder(root, next(name for name in names if not name.exists()))
    folder.state.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.state / "lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"Another run is writing to {root}. Wait, or use another.") from error
    with lock:
        try:
            yield folder
        finally:
            if folder.previous.exists():
                notify(f"The files that this run replaced are kept in {folder.previous}.")
