"""Which simulated scales belong to which split."""

from sclerobench.core.errors import UnknownNameError

_TENTHS = {"train": (0, 7), "val": (7, 9), "test": (9, 10)}


def scale_seeds(split: str, scales: int, first_seed: int) -> range:
    """One split's share of consecutive seeds, 70:20:10."""
    if split not in _TENTHS:
        raise UnknownNameError("split", split, _TENTHS)
    start, stop = (first_seed + scales * tenths // 10 for tenths in _TENTHS[split])
    return range(start, stop)
