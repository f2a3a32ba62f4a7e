"""Faults that the user can fix. Each message names the cause and the remedy on one line."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff\ud800-\udfff]")


class BenchError(Exception):
    """Base of the errors that the command line reports with no traceback and status 2."""


class InputError(BenchError):
    """A file, option or value that cannot be used as it is."""


class NotOnThisDataError(InputError):
    """A contender that has marks for other images than this data set's."""


class NoWeightsError(InputError):
    """A zoo model that must be trained before it can be used."""


class TrainingFailedError(BenchError):
    """A model that is no better than the trivial answer. `bench train` exits with 1."""

    def __init__(self, message: str, check: object = None) -> None:
        super().__init__(message)
        self.check = check


class SetupError(BenchError):
    """The installation lacks something that the job needs."""


class UnknownNameError(InputError):
    """A name that is not among the known ones."""

    def __init__(self, kind: str, name: str, known: Iterable[str]) -> None:
        choices = sorted(known)
        nearest = get_close_matches(name.casefold(), choices, n=1, cutoff=0.5)
        hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
        super().__init__(f"Unknown {kind} '{name}'.{hint} Known: {some_of(choices, 12)}.")

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        """So that it can come back from a worker process."""
        return InputError, (str(self),)


def printable(text: str) -> str:
    """Without the characters that would steer a terminal, break a row or make XML invalid."""
    return _CONTROL.sub(" ", text)


def some_of(names: Iterable[object], limit: int = 5) -> str:
    """List the first few names for a message, and count the rest."""
    listed = [str(name) for name in names]
    more = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return (", ".join(listed[:limit]) or "none") + more


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Write a count with its noun: '1 image', '18 images'."""
    plural = plural or re.sub("(?<=[^aeiou])y$", "ie", noun) + "s" * (noun != "fish")
    return f"{count:,} {noun if count == 1 else plural}"
