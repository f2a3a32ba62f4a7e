"""A model's marks that we saved for a person to review.

A draft is sealed with a hash of its marks. Saving it from LabelImg or ImageJ, or changing it in any
other way, breaks the seal: that is how a reviewed file is known.
"""

import io
import zipfile
from pathlib import Path

from sclerobench.core.files import hash_bytes, read_bytes


def sealed_xml(text: bytes) -> bytes:
    return text + b"<!-- " + _seal(text) + b" -->\n"


def sealed_zip(content: bytes) -> bytes:
    stream = io.BytesIO(content)
    with zipfile.ZipFile(stream, "a") as archive:
        archive.comment = _zip_seal(archive)
    return stream.getvalue()


def is_draft(path: Path) -> bool:
    """Whether a file is still as we wrote it."""
    if path.suffix == ".xml":
        # Copying between systems may change the line endings, which is no review.
        content = read_bytes(path).replace(b"\r\n", b"\n")
        return content == sealed_xml(content.rpartition(b"<!--")[0])
    if path.suffix != ".zip":
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == _zip_seal(archive)
    except zipfile.BadZipFile:
        return False  # Reading it will name the fault, and meanwhile it must not be replaced.


def _zip_seal(archive: zipfile.ZipFile) -> bytes:
    return _seal(*(f"{each.filename} {each.CRC}" for each in archive.infolist()))


def _seal(*parts: bytes | str) -> bytes:
    return f"Not reviewed: {hash_bytes(*parts)}".encode()
