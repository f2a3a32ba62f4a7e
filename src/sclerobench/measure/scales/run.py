"""`bench measure scales` as a function."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from sclerobench.catalog.lookup import benchmark_card
from sclerobench.core.annotations import Sample
from sclerobench.core.errors import counted, some_of
from sclerobench.core.files import existing
from sclerobench.core.images import Calibration
from sclerobench.core.progress import notify
from sclerobench.measure.batch import run_batch
from sclerobench.measure.inputs import find_images
from sclerobench.measure.output import output_folder
from sclerobench.measure.scales.exports import write_exports
from sclerobench.measure.scales.options import ScaleOptions, read_foci
from sclerobench.measure.scales.reader import Draw, ScaleReader
from sclerobench.measure.scales.review import check_saved_files
from sclerobench.measure.scales.tables import SUMMARY, Entries, summary_row, write_tables
from sclerobench.measure.user_tables import read_pixel_sizes, with_user_columns
from sclerobench.zoo.resolve import trained_source
from sclerobench.zoo.sources import object_source

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class MeasuredScales:
    """A finished run. Iterating gives the rows of summary.csv, read from the folder as needed."""

    out: Path
    ok: int
    to_check: int
    failed: int
    reused: int
    """How many were finished by an earlier run."""
    entries: Entries

    def __len__(self) -> int:
        return self.ok + self.to_check + self.failed

    def __iter__(self) -> Iterator[dict[str, object]]:
        for entry in self.entries:
            yield dict(zip(SUMMARY, summary_row(entry), strict=True))

    def __repr__(self) -> str:
        return f"{self.ok:,} ok, {self.to_check:,} to check, {self.failed:,} failed: {self.out}"


def measure_scales(
    images: PathLike | Iterable[PathLike],
    out: PathLike,
    options: ScaleOptions,
    draw: Draw | None = None,
) -> MeasuredScales:
    """Measure the images in these files and folders, and write the tables into `out`."""
    samples = find_images([images] if isinstance(images, str | os.PathLike) else images)
    samples = with_user_columns(samples, existing(options.metadata) if options.metadata else None)
    foci = read_foci(existing(options.foci), samples) if options.foci else {}
    calibrations = _calibrations(samples, options)
    if options.model is None or isinstance(options.model, str | os.PathLike):
        source = trained_source("circuli", options.model and os.fspath(options.model))
    else:
        source = object_source(options.model)
    choices = (options.threshold, source.info.threshold, benchmark_card("circuli").threshold)
    threshold = next(each for each in choices if each is not None)

    with output_folder(Path(out)) as folder:
        check_saved_files(folder.root, samples)
        reader = ScaleReader(options, source, threshold, foci, folder.root, draw)
        batch = run_batch(samples, reader, folder)
        entries = Entries(batch, calibrations)
        write_tables(entries, separate_files=options.separate_files)
        write_exports(entries, options.exports)
        method = {
            "version": 1,
            "sclerobench": version("sclerobench"),
            "model": source.info.name,
            "weights_hash": source.info.weights_hash,
            "threshold": threshold,
            "angles": options.transects,
            "main_transect": options.main,
            "max_circuli": options.max_circuli,
        }
        folder.write("method.json", json.dumps(method, indent=2).encode() + b"\n")
        counts = Counter(entry.status for entry in entries)
    return MeasuredScales(
        folder.root, counts["ok"], counts["check"], counts["failed"], batch.reused, entries
    )


def _calibrations(samples: Sequence[Sample], options: ScaleOptions) -> dict[str, Calibration]:
    given = {}
    if options.um_per_pixel:
        for_all = Calibration(options.um_per_pixel / 1000, "um-per-pixel option")
        given = {sample.id: for_all for sample in samples}
    if options.calibration:
        sizes = read_pixel_sizes(existing(options.calibration), samples)
        if absent := [sample.id for sample in samples if sample.id not in sizes]:
            images = counted(len(absent), "image")
            notify(f"The calibration table has no value for {images}: {some_of(absent)}.")
        given |= {name: Calibration(size, "calibration table") for name, size in sizes.items()}
    return given
