"""Measuring a set of slices, and writing their tables."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError
from sclerobench.core.progress import notify
from sclerobench.datasets.metadata import with_metadata
from sclerobench.datasets.table_writing import write_table
from sclerobench.measure.batch import Batch, run_batch
from sclerobench.measure.coral import rows
from sclerobench.measure.coral.measurer import CoralMeasurer, Overlay, SliceResult
from sclerobench.measure.coral.scans import plan_jobs
from sclerobench.measure.coral.slices import Slice, list_slices
from sclerobench.measure.inputs import find_images
from sclerobench.measure.output import output_folder
from sclerobench.measure.user_tables import user_columns
from sclerobench.zoo.resolve import trained_source

_YEAR_PX = (10, 2000)
_TABLES = (
    ("slices.csv", rows.SLICE_COLUMNS, rows.slice_rows),
    ("regions.csv", rows.REGION_COLUMNS, rows.region_rows),
    ("years.csv", rows.YEAR_COLUMNS, rows.year_rows),
)


def measure_coral(
    images: Sequence[str | os.PathLike[str]],
    out: Path,
    *,
    model: str | None = None,
    boundaries: Path | None = None,
    regions: Path | None = None,
    voxel_mm: float | None = None,
    metadata: Path | None = None,
    standards: Path | None = None,
    slab: int = 1,
    stack: bool = False,
    year_px: float | None = None,
    overlay: Overlay | None = None,
) -> Batch[SliceResult]:
    """What `bench measure coral` does. With `boundaries` and no images, the masks are measured."""
    if not images and not boundaries:
        raise InputError("Name the slices to measure, or masks with --boundaries.")
    if boundaries and (model or year_px):
        raise InputError("--boundaries takes the place of a model. Drop --model and --year-px.")
    if standards and not images:
        raise InputError("Density needs the slice's grey values. Name the slice, too.")
    if slab < 1:
        raise InputError("--slab is a number of slices, from 1 up.")
    if year_px is not None and not _YEAR_PX[0] <= year_px <= _YEAR_PX[1]:
        raise InputError(f"--year-px must be from {_YEAR_PX[0]} to {_YEAR_PX[1]}.")
    slices = list_slices(find_images(images or [str(boundaries)]), slab=slab, one_stack=stack)
    jobs = plan_jobs(
        slices,
        voxel_mm=voxel_mm,
        metadata=metadata,
        standards=standards,
        regions=regions,
        boundaries=boundaries,
    )
    samples = _with_user_columns(slices, metadata)
    strata = {sample.id: sample.strata for sample in samples}
    source = None if boundaries else trained_source("coral", model)
    if any(job.voxel_mm is None for job in jobs):
        notify("With no voxel size, lengths are in pixels. Give --voxel-mm for millimetres.")
    if any(job.curve is None for job in jobs):
        notify("With no standards, there is no density or calcification. Give --standards.")
    measurer = CoralMeasurer({job.slice.sample.id: job for job in jobs}, source, year_px, overlay)
    with output_folder(out) as folder:
        batch = run_batch(samples, measurer, folder)
        for name, ours, rows_of in _TABLES:
            theirs = user_columns(samples, ours)
            cells = (
                [*(row[column] for column in ours), *map(strata[str(row["image"])].get, theirs)]
                for row in rows_of(batch)
            )
            with folder.writing(name) as path:
                write_table(path, [*ours, *theirs.values()], cells)
    return batch


def _with_user_columns(slices: Sequence[Slice], metadata: Path | None) -> list[Sample]:
    samples = [each.sample for each in slices]
    if metadata is None:
        return samples
    # By id, which starts with the stack's name, so that a row may name a slice or its stack.
    joined, notices = with_metadata([Sample(sample.id) for sample in samples], metadata)
    for notice in notices:
        notify(notice)
    pairs = zip(samples, joined, strict=True)
    return [msgspec.structs.replace(sample, strata=each.strata) for sample, each in pairs]
