"""Numbers as people write them: decimal commas, grouped thousands and typographic signs."""

import math
import re
from collections.abc import Iterable

from sclerobench.core.arrays import Bools, Floats
from sclerobench.core.errors import InputError

MISSING = frozenset({"", "na", "n/a", "#n/a", "null", "none", "-"})
_CODES = (99, 999, 9999)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF0B, 0xFF1A)}
_TIDY = _FULL_WIDTH | str.maketrans(
    {"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2019": " ", "'": " "}
)
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_MARK = {
    mark: re.compile(
        rf"[-+]?(\d+|[1-9]\d{{0,2}}([{group} ]\d{{3}})+|(?=[{mark}]\d))"
        rf"([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def is_number(text: str) -> bool:
    tidy = text.translate(_TIDY)
    return any(pattern.fullmatch(tidy) for pattern in _WITH_MARK.values())


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks that are certainly decimal: '1,5' proves a comma, and '1,500' proves nothing."""
    marks = set()
    for text in texts:
        for mark in ".,":
            if mark not in marks and mark in text and not _EITHER_WAY.fullmatch(text):
                marks |= {mark} if _WITH_MARK[mark].fullmatch(text.translate(_TIDY)) else set()
    return marks


def parse_number(text: str, marks: Iterable[str] = (".", ",")) -> float:
    """A finite number, or a ValueError that says why not. `marks` settle 1,234 and 1.234."""
    tidy = text.strip().translate(_TIDY)
    fitting = [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(tidy)]
    if _EITHER_WAY.fullmatch(tidy):
        fitting = [mark for mark in fitting if mark in marks]
        if len(fitting) != 1 and "," in tidy:
            raise ValueError(f"'{text}' may be a decimal or thousands. Write it without a comma")
        fitting = fitting if len(fitting) == 1 else ["."]
    if fitting:
        digits = re.sub(rf"[^-+\deE{fitting[0]}]", "", tidy)
        if math.isfinite(value := float(digits.replace(",", "."))):
            return value
    raise ValueError(f"'{text[:40]}' is not a finite number. Fix or remove it")


def are_codes(values: Floats) -> Bools:
    """Which stand for no reading, as 99 does among ages of under 30. NaN is passed over."""
    highest = values[values > 0].max(initial=0)
    is_code = highest in _CODES and highest > 3 * values[values < highest].max(initial=0)
    found: Bools = (values == highest) & is_code
    return found


def machine_number(text: str | None, place: str) -> float:
    """A number that a program wrote, which never groups thousands but may follow its locale."""
    try:
        value = float((text or "").replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        found = f"'{text[:40]}' is not a finite number" if text else "a number is missing"
        raise InputError(f"{place}: {found}. Fix or remove it.")
    return value


def shortest(value: float) -> str:
    """Text that reads back as the same number, with no '.0' for programs that want integers."""
    return repr(float(value)).removesuffix(".0")
