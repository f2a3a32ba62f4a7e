"""The Tucson decadal format (.rwl) of dendrochronology, in thousandths of a millimetre."""

from collections.abc import Sequence

from sclerobench.core.errors import InputError

_END_OF_THOUSANDTHS = -9999
_WIDEST = 99_999


def tucson_lines(series: str, first_year: int, widths_mm: Sequence[float]) -> list[str]:
    """One series: up to 8 characters of name, 4 of year, then 6 for each year of that decade."""
    values = [round(width * 1000) for width in widths_mm]
    if max(values, default=0) > _WIDEST:
        raise InputError(
            f"{series}: a ring wider than 99 mm cannot be right. Check the calibration."
        )
    lines: list[str] = []
    for year, value in enumerate([*values, _END_OF_THOUSANDTHS], first_year):
        if not lines or year % 10 == 0:
            lines.append(f"{series:<8}{year:>4}")
        lines[-1] += f"{value:>6}"
    return lines
