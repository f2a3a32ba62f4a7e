"""Finding, reading and safely writing files."""

import hashlib
import os
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from sclerobench.core.errors import InputError
from sclerobench.core.progress import notify

MAX_ANNOTATION_BYTES = 2**30
HASH_LENGTH = 20


def existing(path: str | os.PathLike[str]) -> Path:
    """The path, or an error if nothing is there."""
    found = Path(path).expanduser()
    if not found.exists():
        raise InputError(f"{found}: no such file or folder.")
    return found


def read_bytes(path: Path, limit: int = MAX_ANNOTATION_BYTES) -> bytes:
    """Read a whole file, unless it is past the size limit."""
    if (size := existing(path).stat().st_size) > limit:
        raise InputError(
            f"{path}: {size / 2**20:,.0f} MiB is past the limit of {limit / 2**20:,.0f} MiB. "
            "Split it into smaller files."
        )
    return path.read_bytes()


def list_files(folder: Path, suffixes: Collection[str] | None = None) -> list[Path]:
    """Files at any depth, sorted, with these lower-case suffixes in any case; no hidden ones.

    A link to a folder is followed, unless that would list files twice.
    """
    found, roots = [], [folder.resolve()]

    def is_new(link: Path) -> bool:
        target = link.resolve()
        if any(target.is_relative_to(root) or root.is_relative_to(target) for root in roots):
            return False
        roots.append(target)
        return True

    def unreadable(error: OSError) -> None:
        if isinstance(error, PermissionError):
            notify(f"Skipped the folder {error.filename}: {error.strerror}.")

    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        shown = [Path(parent, x) for x in sorted(folders) if not x.startswith((".", "__MACOSX"))]
        folders[:] = [each.name for each in shown if not each.is_symlink() or is_new(each)]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    wanted = [path for path in found if suffixes is None or path.suffix.lower() in suffixes]
    return sorted(wanted, key=Path.as_posix)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which becomes `path` only on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_file(path: Path, content: bytes | str, *, overwrite: bool = False) -> None:
    """Write all or nothing. A file with other content is kept, unless `overwrite` is set."""
    data = content.encode() if isinstance(content, str) else content
    if not overwrite and path.exists() and path.read_bytes() != data:
        raise already_there(path)
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def require_free(path: Path | None, overwrite: bool, marker: str = "") -> None:
    """Refuse a file that is in the way, before the work starts.

    An empty one is not, nor is an earlier report of ours, known by `marker` near its start.
    """
    if path is None or overwrite or not path.is_file():
        return
    with path.open("rb") as file:
        start = file.read(200)
    if start and not (marker and marker.encode() in start):
        raise already_there(path)


def require_apart(out: Path | None, *inputs: object, read_back: bool = True) -> None:
    """Refuse an output that would replace an input, or a folder that holds one.

    With `read_back`, it may not lie in an input folder either, where the next run would read it.
    Inputs that are not paths of something are skipped.
    """
    if out is None:
        return
    target = out.expanduser().resolve()
    for given in inputs:
        if not (isinstance(given, str | os.PathLike) and given):
            continue
        if not (path := Path(given).expanduser().resolve()).exists():
            continue
        # `samefile` also knows hard links, and disks that ignore letter case.
        if target.exists() and any(map(target.samefile, (path, *path.parents))):
            raise InputError(f"Writing {out} would replace the input {given}. Choose another name.")
        inside = any(path.samefile(each) for each in target.parents if each.exists())
        if inside and (read_back or target.exists()):
            raise InputError(
                f"{out} is inside the input folder {given}. Choose a place outside that folder."
            )


def already_there(path: Path) -> InputError:
    return InputError(f"{path} already exists. Choose another name, or pass --overwrite.")


def hash_bytes(*parts: bytes | str) -> str:
    """A short SHA-256 of the parts, in order."""
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8))
        digest.update(data)
    return digest.hexdigest()[:HASH_LENGTH]


def hash_file(path: Path) -> str:
    """A short SHA-256 of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:HASH_LENGTH]


def file_stamp(path: Path) -> tuple[Path, int, int]:
    """A key for remembering what was read from a file, which changes when the file does."""
    status = path.stat()
    return path.absolute(), status.st_size, status.st_mtime_ns
