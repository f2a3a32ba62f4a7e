"""The look that figures share, and their ways out. Names on a figure are never read as maths."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from sclerobench.core.errors import InputError, printable
from sclerobench.core.files import write_file

# matplotlib is slow to load, and a PNG of a scale needs only the colours.
if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES: tuple[Literal["-", "--", "-.", ":"], ...] = ("-", "--", "-.", ":")
INK, FAINT = "#1d2733", "#8793a1"
_FORMATS = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
_LONGEST_NAME = 36


@contextmanager
def styled() -> Iterator[None]:
    """Our settings alone, whatever the user's matplotlibrc says."""
    import matplotlib

    with matplotlib.rc_context(), warnings.catch_warnings():
        # An SVG keeps text as text, so the reader's own fonts draw what ours lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(
            {
                "text.parse_math": False,
                "svg.fonttype": "none",
                "svg.hashsalt": "sclerobench",
                "pdf.fonttype": 42,
                "font.size": 10,
                "text.color": INK,
                "axes.labelcolor": INK,
                "axes.edgecolor": FAINT,
                "axes.titlesize": 10,
                "axes.spines.top": False,
                "axes.spines.right": False,
                "axes.formatter.useoffset": False,
                "legend.frameon": False,
                "legend.fontsize": 9,
            }
        )
        yield


def panels(
    count: int, width: float, height: float, most_across: int = 3
) -> "tuple[Figure, list[Axes]]":
    """A figure with this many panels, each of this size in inches."""
    from matplotlib.figure import Figure

    across = min(count, most_across)
    down = math.ceil(count / across)
    figure = Figure(figsize=(width * across, height * down), layout="constrained")
    return figure, [figure.add_subplot(down, across, index + 1) for index in range(count)]


def label(name: str) -> str:
    """A user's name for something, short enough to leave room for the plot."""
    text, half = printable(name), _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}\u2026{text[-half:]}"


def figure_bytes(figure: "Figure", suffix: str) -> bytes:
    stream = io.BytesIO()
    with styled():
        figure.savefig(stream, format=suffix[1:], dpi=200, metadata=_FORMATS[suffix])
    return stream.getvalue()


def save_figure(figure: "Figure", path: Path, *, overwrite: bool) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: a plot's name must end in .png, .svg or .pdf.")
    write_file(path, figure_bytes(figure, path.suffix.lower()), overwrite=overwrite)
