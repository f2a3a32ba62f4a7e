"""The one check that marks fit their truth. Every score passes through it.

What is particular to one kind of marks is in that task's `fit` and `check_result`.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np

from sclerobench.benchmarks.results import Submission
from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Ints
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.images import SLACK_PX, image_size
from sclerobench.core.names import fold
from sclerobench.tasks.task import task_of

_MOST_WORDS = 20


def check_fit(truth: Annotations, submission: Submission, sources: Ints) -> None:
    """`sources` gives each true sample's place among the submission's, or -1."""
    name, marks = submission.info.name, submission.marks
    if submission.kind == "predictions" and truth.has_varied_scores and not marks.has_scores:
        raise InputError(
            f"The truth has scores and {name} has none, so they seem to be swapped. Give the "
            "labels with --data. If these are the labels, remove their scores."
        )
    if submission.kind == "predictions":
        _check_names(truth.samples, marks.samples, sources, name)
    theirs = {index: marks.samples[source] for index, source in enumerate(sources) if source >= 0}
    _check_sizes([(truth.samples[index], each) for index, each in theirs.items()], name)
    if not submission.input_hashes:
        return
    now = task_of(truth).input_hashes(truth)
    changed = [
        truth.samples[index].id
        for index, each in theirs.items()
        if now[index]
        and set(now[index]).isdisjoint(submission.input_hashes.get(each.id, now[index]))
    ]
    if changed:
        raise InputError(
            f"{counted(len(changed), 'image')} changed after the record of {name} was made "
            f"({some_of(changed, 3)}). Restore the images, or make the record again."
        )


def _check_names(
    ours: Sequence[Sample], theirs: Sequence[Sample], sources: Ints, name: str
) -> None:
    """An image that seems to have no predictions, where they are only under a longer name."""
    unlisted = {_words(ours[row].id): ours[row] for row in np.flatnonzero(sources < 0).tolist()}
    # A bare number is part of too many other names.
    telling = {words for words in unlisted if not "".join(words).isdecimal()}
    if not telling:
        return
    joined = {_words(each.id) for each in ours}
    extra = [
        each for each in theirs if _words(each.id) in unlisted or _words(each.id) not in joined
    ]
    renamed = {}
    for each in extra:
        words = _words(each.id)
        for start, end in combinations(range(len(words) + 1), 2):
            if (part := words[start:end]) in telling:
                renamed[unlisted[part].id] = each.id
    if renamed and 2 * len(renamed) >= min(len(unlisted), len(extra)):
        pairs = (f"{other} for {own}" for own, other in renamed.items())
        raise InputError(
            f"{name} seems to use other names for {counted(len(renamed), 'image')} "
            f"({some_of(pairs, 3)}). Give them the same names as in the truth."
        )


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", fold(name)))[:_MOST_WORDS]


def _check_sizes(pairs: list[tuple[Sample, Sample]], name: str) -> None:
    wrong = []
    for ours, theirs in pairs:
        if not theirs.size or theirs.size == ours.size:
            continue
        size = ours.size
        with suppress(InputError):
            size = size or (image_size(ours.path, theirs.size) if ours.path else None)
        if size and max(abs(a - b) for a, b in zip(size, theirs.size, strict=True)) > SLACK_PX:
            wrong.append((ours.id, size, theirs.size))
    if wrong:
        image, (width, height), (other_width, other_height) = wrong[0]
        raise InputError(
            f"The two sides give different sizes for {counted(len(wrong), 'image')}. {image} is "
            f"{width}x{height} px for the truth, but {other_width}x{other_height} for {name}. "
            "Both must refer to the same images, at the same size."
        )
