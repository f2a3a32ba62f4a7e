"""A folder of results in which nothing is ever lost."""

import filecmp
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from sclerobench.core.errors import InputError
from sclerobench.core.files import replacing
from sclerobench.core.progress import notify

STATE = ".sclerobench"
_MARKER = ".written-by-sclerobench"


def is_generated(folder: Path) -> bool:
    """Whether a run made this folder, so that its pictures are not taken for input."""
    return (folder / _MARKER).exists()


def make_generated(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()


@dataclass(frozen=True)
class OutputFolder:
    """Files appear whole or not at all, and one that would change first moves to `previous`."""

    root: Path
    previous: Path

    @property
    def state(self) -> Path:
        """Where finished images are recorded."""
        return self.root / STATE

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
        if top != path and not is_generated(top):
            make_generated(top)
        path.parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def output_folder(
    root: Path, outputs: Collection[str] = (), inputs: Iterable[object] = ()
) -> Iterator[OutputFolder]:
    """Hold the folder for one run, unless one of `inputs` lies among the `outputs` to come."""
    from filelock import FileLock, Timeout

    root = root.expanduser()
    if root.exists() and not root.is_dir():
        raise InputError(f"{root} is a file. The results need a folder.")
    _require_no_input_among([root / name for name in (*outputs, "previous")], inputs)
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


def _require_no_input_among(outputs: list[Path], inputs: Iterable[object]) -> None:
    """Results may lie beside the images, but a run must not replace or read back its own files."""
    present = [each for each in outputs if each.exists()]
    paths = (Path(each).expanduser() for each in inputs if isinstance(each, str | os.PathLike))
    # By the files themselves, which links and letter case cannot hide.
    taken = {_identity(each): each for each in present}
    for given in filter(Path.exists, paths if present else ()):
        for place in {
            given,
            *given.resolve().parents,
            *given.parent.resolve().parents,
            given.parent,
        }:
            if output := taken.get(_identity(place)):
                raise InputError(
                    f"{given} is an input, but this command writes its results to {output}. "
                    "Give another folder with --out, or move the input."
                )


def _identity(path: Path) -> tuple[int, int] | Path:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
