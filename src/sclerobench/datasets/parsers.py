"""Text, JSON, XML and zip archives, read within limits and with errors that name the place."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import TypeVar
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, ParseError

import msgspec

from sclerobench.core.errors import InputError
from sclerobench.core.files import read_bytes

Parsed = TypeVar("Parsed")

MAX_XML_DEPTH = 100
MAX_UNPACKED_BYTES = 2**28
MAX_ARCHIVE_MEMBERS = 65_000


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16 or the Windows code page, which is what spreadsheets save."""
    if data.isascii() and b"\0" not in data:
        return data.decode()
    import ftfy

    return ftfy.guess_bytes(data)[0].removeprefix("\ufeff")


def read_text(path: Path) -> str:
    try:
        return decode_text(read_bytes(path))
    except UnicodeError as error:
        raise InputError(f"{path}: it is not text ({error}). Save it as UTF-8.") from error


def read_json(path: Path, schema: type[Parsed], what: str) -> Parsed:
    """Decode into `schema`. `what` names the format in an error."""
    try:
        return converted(json.loads(read_bytes(path)), schema, str(path), what)
    except ValueError as error:
        raise InputError(
            f"{path}: it is not valid JSON ({error}). Fix or export it again."
        ) from error
    except RecursionError as error:
        raise InputError(f"{path}: it is nested too deeply to hold labels.") from error


def converted(value: object, schema: type[Parsed], place: str, what: str) -> Parsed:
    """Check decoded JSON against `schema`, and build it."""
    try:
        return msgspec.convert(value, schema, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{place}: it is not valid {what}: {error}. Fix or export it again."
        ) from error


def read_xml(path: Path) -> Element:
    """The root element. Entities are refused, never expanded."""
    import defusedxml.ElementTree

    data, depth = read_bytes(path), 0
    # The guarded parser is several times as slow. Dropping zero bytes finds the word in UTF-16 too.
    library = defusedxml.ElementTree if b"<!ENTITY" in data.replace(b"\0", b"") else ElementTree
    try:
        events = library.iterparse(io.BytesIO(data), ("start", "end"))
        for event, _ in events:
            depth += 1 if event == "start" else -1
            if depth > MAX_XML_DEPTH:
                raise InputError(f"{path}: it is nested more than {MAX_XML_DEPTH} levels deep.")
    except defusedxml.DefusedXmlException as error:
        raise InputError(f"{path}: XML entities are not read. Remove each <!ENTITY>.") from error
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{path}: it is not valid XML ({error}). Fix or export it again."
        ) from error
    root: Element = events.root
    return root


def read_archive(path: Path) -> dict[str, bytes]:
    """A zip archive's files by name, in memory: no name in it ever becomes a path."""
    data = read_bytes(path, MAX_UNPACKED_BYTES)
    too_large = InputError(
        f"{path}: it is over the limit of {MAX_ARCHIVE_MEMBERS:,} files or "
        f"{MAX_UNPACKED_BYTES // 2**20} MiB unpacked. Split it, or save a table as CSV."
    )
    # Counted by their signature, because listing millions of members would itself be slow.
    if data.count(b"PK\1\2") > MAX_ARCHIVE_MEMBERS:
        raise too_large
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
                raise too_large
            if any(member.compress_type > zipfile.ZIP_DEFLATED for member in members):
                raise zipfile.BadZipFile("only ordinary zip compression is read")
            # Asking for the stated size keeps a member that lies about it from filling memory.
            return {
                member.filename: archive.open(member).read(member.file_size)
                for member in members
                if not member.is_dir() and not Path(member.filename).name.startswith(".")
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"{path}: the archive cannot be read ({error}). Save it again.") from error
