"""Data frames and arrays from Python, saved as files so that they are read just as files are."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sclerobench.core.annotations import Stated
from sclerobench.core.errors import InputError
from sclerobench.core.names import without_image_suffix

if TYPE_CHECKING:
    from pandas import DataFrame
else:

    class DataFrame:
        """Stands for pandas' class in signatures, since pandas takes long to import."""


PathLike = str | os.PathLike[str]
Images = PathLike | Mapping[str, ArrayLike]
"""A folder, or arrays by name."""

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

__all__ = ["DataFrame", "Images", "PathLike", "accepts_frames", "image_files"]


def accepts_frames(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """The function gets a path in place of each data frame, and of arrays given as `images`."""

    @wraps(function)
    def with_files(*values: Any, **keywords: Any) -> Returned:
        with TemporaryDirectory() as folder, ExitStack() as stack:
            if isinstance(images := keywords.get("images"), Mapping):
                keywords["images"] = stack.enter_context(image_files(images))
            call: Callable[..., Returned] = function
            return call(
                *(_saved(each, Path(folder, f"table{n}.csv")) for n, each in enumerate(values)),
                **{name: _saved(x, Path(folder, f"{name}.csv")) for name, x in keywords.items()},
            )

    return with_files


@contextmanager
def image_files(by_image: Mapping[str, ArrayLike]) -> Iterator[Path]:
    """A temporary folder of these images."""
    import tifffile

    with TemporaryDirectory() as folder:
        for name, given in by_image.items():
            pixels, path = np.asarray(given), Path(folder, f"{without_image_suffix(name)}.tif")
            if path.parent != Path(folder) or pixels.dtype.kind not in "uif":
                raise InputError(f"{name}: give an array of pixels, under a name with no folder.")
            tifffile.imwrite(path, pixels)
        yield Path(folder)


def _saved(value: Any, path: Path) -> Any:
    if isinstance(value, Stated):
        return replace(value, marks=_saved(value.marks, path))
    if "pandas" not in sys.modules or not isinstance(value, sys.modules["pandas"].DataFrame):
        return value
    # Row numbers say nothing, but an index of names or ids is a column like any other.
    has_index = any(value.index.names) or value.index.dtype.kind not in "iu"
    value.to_csv(path, index=has_index)
    return path
