"""What is wrong with a data set, found before anybody trains or scores on it."""

from collections import defaultdict
from typing import Literal

import msgspec

from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import counted, some_of

Severity = Literal["leak", "fault", "warning"]


class Finding(msgspec.Struct, frozen=True):
    check: str
    severity: Severity
    message: str
    items: tuple[str, ...] = ()


class Audit(msgspec.Struct, frozen=True):
    findings: tuple[Finding, ...]

    @property
    def leaks(self) -> tuple[Finding, ...]:
        return tuple(each for each in self.findings if each.severity == "leak")


def audit(dataset: Dataset) -> Audit:
    splits = defaultdict(set)
    for sample in dataset.samples:
        if sample.specimen and sample.split:
            splits[sample.specimen].add(sample.split)
    shared = tuple(name for name, where in splits.items() if len(where) > 1)
    message = f"{counted(len(shared), 'specimen')} in more than one split: {some_of(shared)}."
    return Audit((Finding("shared-specimens", "leak", message, shared),) if shared else ())
