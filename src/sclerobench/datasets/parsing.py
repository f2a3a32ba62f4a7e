"""Text, JSON, XML and zip archives, read within limits and with errors that name the place."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

import msgspec

from sclerobench.core.errors import InputError
from sclerobench.core.files import read_bytes

Parsed = TypeVar("Parsed")

MAX_XML_DEPTH = 100
MAX_UNPACKED_BYTES = 2**28
MAX_ARCHIVE_MEMBERS = 65_000
_XML_CHUNK = 2**16
_BATCH_BYTES = 2**17
_BETWEEN_OBJECTS = re.compile(rb"\}\s*,(?=\s*\{)")


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16 or the Windows code page, which is what spreadsheets save."""
    import ftfy

    return ftfy.guess_bytes(data)[0].removeprefix("\ufeff")


def read_text(path: Path) -> str:
    try:
        return decode_text(read_bytes(path))
    except UnicodeError as error:
        raise InputError(f"{path}: not text ({error}). Save it as UTF-8.") from error


def read_json(path: Path, schema: type[Parsed], what: str) -> Parsed:
    """Decode into `schema`. `what` names the format in an error."""
    return parse_json(read_bytes(path), schema, path, what)


def parse_json(data: bytes, schema: type[Parsed], path: Path, what: str, at: str = "$") -> Parsed:
    """As `read_json`, for the part of a file that lies `at` some place in it."""
    try:
        try:
            return msgspec.json.decode(data, type=schema, strict=False)
        except (msgspec.DecodeError, UnicodeError) as error:
            if isinstance(error, msgspec.ValidationError):
                raise
            # Python writes NaN, which is not JSON. As null, it is refused where it matters, by
            # its place in the document. The standard parser also gives a fault's line.
            standard = msgspec.json.encode(json.loads(data))
            return msgspec.json.decode(standard, type=schema, strict=False)
    except msgspec.ValidationError as error:
        cause = (
            str(error).replace("got `null`", "got null, NaN or infinity").replace("`$", f"`{at}")
        )
        raise InputError(f"{path}: not valid {what}: {cause}. Mend that entry.") from error
    except ValueError as error:
        raise InputError(f"{path}: malformed JSON ({error}). Mend or export it again.") from error
    except RecursionError as error:
        raise InputError(f"{path}: nested too deeply to be annotations.") from error


def json_batches(
    array: bytes | msgspec.Raw, schema: type[list[Parsed]], path: Path, what: str, at: str
) -> Iterator[list[Parsed]]:
    """A long array of objects, a few at a time: twice as fast, as they stay in the CPU's cache.

    A cut that falls inside an object cannot parse, and then the rest is decoded in one piece.
    """
    decoder, text = msgspec.json.Decoder(schema, strict=False), memoryview(array)
    start, opening, done = 0, b"", 0
    try:
        while cut := _BETWEEN_OBJECTS.search(text, start + _BATCH_BYTES):
            batch = decoder.decode(b"".join((opening, text[start : cut.start()], b"}]")))
            start, opening, done = cut.end(), b"[", done + len(batch)
            yield batch
        yield decoder.decode(opening + text[start:])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        yield parse_json(bytes(text), schema, path, what, at)[done:]


def read_xml(path: Path) -> Element:
    """The root element. Entities are refused, never expanded."""
    data = read_bytes(path)
    refuse_entities(data, path)
    builder = TreeBuilder()
    # An outer element of our own lets the depth be watched while the document is still open.
    document = builder.start("document", {})
    parser = XMLParser(target=builder)
    try:
        for start in range(0, len(data), _XML_CHUNK):
            parser.feed(data[start : start + _XML_CHUNK])
            if _open_depth(document) > MAX_XML_DEPTH:
                raise InputError(f"{path}: nested more than {MAX_XML_DEPTH} levels deep.")
        parser.close()
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: malformed XML ({error}). Mend or export it again.") from error
    return document[0]


def refuse_entities(xml: bytes, path: Path) -> None:
    # Without its zero bytes, UTF-16 markup reads as ASCII.
    if b"<!ENTITY" in xml.replace(b"\0", b""):
        raise InputError(f"{path}: XML entities are not read. Remove the <!ENTITY> declarations.")


def _open_depth(element: Element) -> int:
    depth = 0
    while len(element) and depth <= MAX_XML_DEPTH:
        element, depth = element[-1], depth + 1
    return depth


def read_archive(path: Path) -> dict[str, bytes]:
    """A zip archive's files by name, in memory: no name in it ever becomes a path."""
    data = read_bytes(path, MAX_UNPACKED_BYTES)
    too_large = InputError(
        f"{path}: past the limit of {MAX_ARCHIVE_MEMBERS:,} files or "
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
        raise InputError(f"{path}: not a readable archive ({error}). Save it again.") from error
