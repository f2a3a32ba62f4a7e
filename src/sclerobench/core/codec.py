"""Our dataclasses to JSON and back, with their arrays packed small."""

import base64
import math
import zlib
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any, TypeVar

import msgspec
import numpy as np

from sclerobench.core.annotations import Annotations, task_names
from sclerobench.core.arrays import Array

Decoded = TypeVar("Decoded")

_MAX_ARRAY_BYTES = 2**30


def encode(value: object) -> Any:
    """Plain data that JSON can hold. Annotations are tagged with their kind."""
    if not is_dataclass(value):
        return msgspec.to_builtins(value, enc_hook=_pack)
    plain = {field.name: encode(getattr(value, field.name)) for field in fields(value)}
    return plain | ({"kind": type(value).__name__} if isinstance(value, Annotations) else {})


def decode(data: Any, kind: type[Decoded]) -> Decoded:
    """Raises `msgspec.ValidationError` where the data does not fit."""
    return msgspec.convert(data, kind, dec_hook=_unpack)


def decode_annotations(data: dict[str, Any]) -> Annotations:
    # Cached files and records name a class; only the annotation types may be built from that.
    name = str(data.get("kind"))
    for task in task_names():
        kind = getattr(import_module(f"sclerobench.tasks.{task}.annotations"), name, None)
        if isinstance(kind, type) and issubclass(kind, Annotations):
            return decode(data, kind)
    raise msgspec.ValidationError(f"Unknown kind of annotations: {name}")


def _pack(value: object) -> object:
    if isinstance(value, PurePath):
        return value.as_posix()
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise NotImplementedError
    if value.dtype == object:
        return {"items": value.tolist()}
    stored = np.ascontiguousarray(value, dtype=value.dtype.newbyteorder("<"))
    # Like bytes of each number side by side compress several times better.
    planes = stored.reshape(-1).view(np.uint8).reshape(-1, stored.itemsize).T
    data = base64.b64encode(zlib.compress(planes.tobytes())).decode()
    return {"dtype": stored.dtype.str, "shape": list(stored.shape), "zlib": data}


def _unpack(kind: type, value: Any) -> Path | Array:
    if kind is Path:
        return Path(value)
    try:
        if "items" in value:
            return np.fromiter(value["items"], dtype=object, count=len(value["items"]))
        dtype = np.dtype(value["dtype"])
        size = math.prod(value["shape"]) * dtype.itemsize
        if not 0 <= size <= _MAX_ARRAY_BYTES:
            raise ValueError("an array is past the size limit")
        planes = zlib.decompressobj().decompress(base64.b64decode(value["zlib"]), size + 1)
        stored = np.frombuffer(planes, np.uint8).reshape(dtype.itemsize, -1).T
        array: Array = stored.copy().reshape(-1).view(dtype).reshape(value["shape"])
        return array
    except (KeyError, zlib.error) as error:
        raise ValueError(f"a damaged array ({error})") from error
