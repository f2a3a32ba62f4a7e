"""Agreement among the readers of one `bench review` folder: on ages, annuli and circuli."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from sclerobench.benchmarks.agreement.marks import study_readers
from sclerobench.benchmarks.agreement.study import Kind, Readings, Study, study_readings
from sclerobench.benchmarks.evaluation import evaluation_on
from sclerobench.benchmarks.options import Options
from sclerobench.catalog.lookup import evaluator_card
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted
from sclerobench.datasets.metadata import with_metadata, with_specimens
from sclerobench.datasets.readings import (
    ONE_SPECIMEN_EACH,
    ReadingStore,
    SavedReading,
    marks_by_reader,
)
from sclerobench.tasks.task import task_named

Values = Callable[[SavedReading], Mapping[Hashable, float]]
"""A reading's values, each under what must be the same for two readers to be compared."""


def study_folder(store: ReadingStore, options: Options) -> Study:
    """The consensus is no reader, so it is left out."""
    found, notices = store.all_finished()
    twice = [each.by_reader for each in found.values() if len(each.by_reader) > 1]
    if not twice:
        raise InputError(
            f"No image in {store.root} was accepted by two readers. Add a second with: "
            f"bench review {store.root} --reader NAME --blind"
        )
    on_one_line = [x for own in twice for x in own if x.line_key == own[0].line_key]
    readings = [each for own in twice for each in own]
    notices += _notices(twice, len(readings) - len(on_one_line), len(found) - len(twice))
    samples = tuple(store.sample_of(own[0]) for own in twice)
    if options.metadata:
        samples, more = with_metadata(samples, options.metadata)
        notices += more
    specimens = {x.id: str(x.specimen) for x in with_specimens(samples, options.specimen, None)[0]}
    notices += [] if options.specimen else [ONE_SPECIMEN_EACH]

    # One calibration for each image, so that two readers' scale bars add no disagreement.
    sizes = {own[0].image.id: own[0].calibration for own in twice}
    unit = "mm" if all(sizes.values()) else "px"

    def annuli(reading: SavedReading) -> dict[Hashable, float]:
        # With another count, the second annulus of one reader may be the third of another.
        marks = reading.checked_annuli or ()
        size = sizes[reading.image.id] if unit == "mm" else 1
        return {(len(marks), number): at * (size or 1) for number, at in enumerate(marks)}

    name = store.root.resolve().name
    studies = {
        "ages": _study(name, "ages", readings, _age, specimens),
        f"distances of annuli along the line, {unit}": _study(
            name, "measurements", on_one_line, annuli, specimens
        ),
        "circuli": _circuli(store, on_one_line, options),
    }
    made = {subject: study for subject, study in studies.items() if study}
    if not made:
        raise InputError(f"No two readers in {store.root} checked the same marks of an image.")
    first = made.pop(next(iter(made)))
    return replace(first, parts=made, notices=(*notices, *first.notices))


def _age(reading: SavedReading) -> dict[Hashable, float]:
    return {} if reading.checked_age is None else {"age": reading.checked_age}


def _notices(twice: Sequence[list[SavedReading]], elsewhere: int, once: int) -> Iterable[str]:
    later = [each for own in twice for each in own[1:]]
    counts = {
        "Left out {} of images that nobody else read.": once,
        "Agreement may be too high: the second reader was not blind in {}.": sum(
            not each.blind for each in later
        ),
        "No age counts from {} graded AQ3.": sum(
            each.readability == "AQ3" for own in twice for each in own
        ),
        "Left out the marks of {} on another line than the first reader's.": elsewhere,
    }
    return [text.format(counted(count, "reading")) for text, count in counts.items() if count]


def _study(
    name: str,
    kind: Kind,
    readings: Sequence[SavedReading],
    values: Values,
    specimens: Mapping[str, str],
) -> Study | None:
    items: dict[tuple[str, Hashable], dict[str, float]] = defaultdict(dict)
    for reading in readings:
        for key, value in values(reading).items():
            items[reading.image.id, key][reading.reader] = value
    shared = {key: row for key, row in items.items() if len(row) > 1}
    if not shared:
        return None
    readers = tuple(dict.fromkeys(reader for row in shared.values() for reader in row))
    notice = "Annuli are compared only where two readers marked the same number of them."
    return study_readings(
        Readings(
            name=name,
            readers=readers,
            kind=kind,
            values=np.array([[row.get(x, np.nan) for x in readers] for row in shared.values()]),
            specimens=[specimens[image] for image, _ in shared],
            notices=(notice,) if kind == "measurements" and len(shared) < len(items) else (),
        )
    )


def _circuli(store: ReadingStore, readings: list[SavedReading], options: Options) -> Study | None:
    counts = Counter(each.image.id for each in readings if each.checked_circuli)
    shared = [each for each in readings if counts[each.image.id] > 1]
    task = task_named("detection")
    if options.evaluator and evaluator_card(options.evaluator).task != task.name:
        raise InputError("For a folder of readings, --evaluator is for the circuli. Leave it out.")
    if not (readers := marks_by_reader(store, shared, task.from_reading)):
        return None
    dataset = Dataset(name=store.root.resolve().name, truth=next(iter(readers.values())))
    return study_readers(dataset.name, readers, evaluation_on(dataset, None, options))
