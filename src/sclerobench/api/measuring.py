"""`bench measure`: a function for each kind of specimen. Its keywords are the command's flags."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import msgspec
from numpy.typing import ArrayLike

from sclerobench.catalog.lookup import benchmark_card
from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, UnknownNameError
from sclerobench.core.files import existing
from sclerobench.core.in_memory import DataFrame, PathLike, accepts_frames, image_files
from sclerobench.core.progress import notify
from sclerobench.core.workers import default_jobs, workers
from sclerobench.datasets.table_columns import Columns
from sclerobench.reports.measurements import Measurements
from sclerobench.zoo.model import Model, ModelSource

if TYPE_CHECKING:
    from sclerobench.measure.growth import Ager
    from sclerobench.tasks.series.circulus_tables import Fish

Images = PathLike | Iterable[PathLike] | Mapping[str, ArrayLike]
"""Files, folders, or arrays by name."""
Tabular: TypeAlias = PathLike | DataFrame
FigureFormat = Literal["png", "svg", "pdf"]

_YEAR_PX = (10, 2000)


def measure(kind: str, images: Images | DataFrame, out: PathLike, **keywords: Any) -> Measurements:
    """Call the function of this kind: 'scales' is `measure_scales`, which lists its keywords."""
    if kind not in KINDS:
        raise UnknownNameError("kind of measurement", kind, KINDS)
    return KINDS[kind](images, out, **keywords)


@accepts_frames
def measure_scales(
    images: Images,
    out: PathLike,
    *,
    angles: Iterable[int | str] | int | str | None = None,
    main_transect: int | str | None = None,
    foci: Tabular | None = None,
    um_per_pixel: float | None = None,
    calibration: Tabular | None = None,
    metadata: Tabular | None = None,
    model: PathLike | Model | None = None,
    threshold: float | None = None,
    max_circuli: int | None = None,
    species: str | None = None,
    annuli_model: PathLike | Model | None = None,
    length_intercept: float = 0.0,
    columns: Columns | None = None,
    export: Iterable[str] | str = (),
    separate_files: bool = False,
    pictures: bool = True,
    figure_format: FigureFormat = "png",
    jobs: int | None = None,
    cluster: str | None = None,
    device: str | None = None,
) -> Measurements:
    """Find the focus and circuli of fish scales, and write growth tables into `out`.

    Ages need `species` or `annuli_model`. `columns` names the length and site in `metadata`.
    """
    from sclerobench.measure.output import is_generated
    from sclerobench.measure.runner import run
    from sclerobench.measure.scales import options
    from sclerobench.measure.scales.kind import Scales
    from sclerobench.measure.scales.review import check_saved_files
    from sclerobench.tasks.series.circulus_tables import lengths_and_sites

    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold must be from 0 to 1, not {threshold:g}.")
    if max_circuli is not None and max_circuli < 1:
        raise InputError(f"--max-circuli must be 1 or more, not {max_circuli}.")
    if figure_format not in get_args(FigureFormat):
        raise UnknownNameError("figure format", figure_format, get_args(FigureFormat))
    out, source = Path(out).expanduser(), _source("circuli", model)
    names, main = options.transect_names(angles, main_transect)
    thresholds = (threshold, source.info.threshold, benchmark_card("circuli").threshold)
    with workers(jobs, cluster, device), _samples(images, metadata) as samples:
        try:
            fish = lengths_and_sites(samples, columns, _path(metadata) or Path())
        except InputError as error:
            if columns or annuli_model:
                raise
            # Lengths are an extra here, so a column of notes that is headed 'length' stops nothing.
            notify(f"No lengths are back-calculated. {error}")
            fish = {}
        kind = Scales(
            ager=_ager(species, annuli_model, fish, length_intercept),
            source=source,
            threshold=next(each for each in thresholds if each is not None),
            angles=names,
            main=main,
            max_circuli=max_circuli,
            foci=options.read_foci(given, samples) if (given := _path(foci)) else {},
            calibrations=options.given_calibrations(samples, um_per_pixel, _path(calibration)),
            exports=options.export_names(export, out),
            separate_files=separate_files or is_generated(out / "detections"),
            figure_format=figure_format if pictures else None,
            out=out,
        )
        check_saved_files(out, samples)
        inputs = [foci, calibration, metadata, model, annuli_model]
        with workers(default_jobs(len(samples)) if source.compact else None):
            return Measurements(run(kind, samples, out, inputs))


@accepts_frames
def measure_annuli(
    table: Tabular,
    out: PathLike,
    *,
    species: str | None = None,
    annuli_model: PathLike | Model | None = None,
    columns: Columns | None = None,
    unit: str | None = None,
    metadata: Tabular | None = None,
    length_intercept: float = 0.0,
    export: Iterable[str] | str = (),
) -> Measurements:
    """Age fish from a table of their circuli, and write growth tables into `out`."""
    from sclerobench.measure.annuli import TableAges, read_scales
    from sclerobench.measure.inputs import with_user_columns
    from sclerobench.measure.runner import holds_a_run, run
    from sclerobench.tasks.series.circulus_tables import lengths_and_sites

    exports = [export] if isinstance(export, str) else list(export)
    if unknown := [name for name in exports if name != "rfishbc"]:
        raise UnknownNameError("export", unknown[0], ["rfishbc"])
    out, path, extra = Path(out).expanduser(), existing(str(table)), _path(metadata)
    scales, unit = read_scales(path, columns, unit)
    samples = with_user_columns([each.sample for each in scales], extra)
    fish = lengths_and_sites(samples, columns, extra or path)
    kind = TableAges(
        scales={each.sample.id: each for each in scales},
        unit=unit,
        ager=_ager(species, annuli_model, fish, length_intercept),
        rfishbc=bool(exports) or (holds_a_run(out) and (out / "rfishbc.csv").exists()),
    )
    with workers(jobs=1):
        return Measurements(run(kind, samples, out, [path, metadata, annuli_model]))


@accepts_frames
def measure_age(
    images: Images,
    out: PathLike,
    *,
    model: PathLike | None = None,
    metadata: Tabular | None = None,
    pictures: bool = True,
    jobs: int | None = None,
    cluster: str | None = None,
    device: str | None = None,
) -> Measurements:
    """Estimate each fish's age from a photograph, with a model trained on your own ages."""
    from sclerobench.measure.image_ages import ImageAges
    from sclerobench.measure.runner import run

    kind = ImageAges.of(model, pictures=pictures)
    with workers(jobs, cluster, device), _samples(images, metadata) as samples:
        return Measurements(run(kind, samples, Path(out).expanduser(), [model, metadata]))


@accepts_frames
def measure_coral(
    images: Images,
    out: PathLike,
    *,
    voxel_mm: float | None = None,
    slice_mm: float | None = None,
    standards: Tabular | None = None,
    collected: date | str | None = None,
    surface: Literal["top", "bottom", "left", "right"] | None = None,
    axes: Tabular | None = None,
    regions: Tabular | None = None,
    boundaries: PathLike | None = None,
    metadata: Tabular | None = None,
    model: PathLike | Model | None = None,
    slab: int = 1,
    stack: bool = False,
    core: bool | None = None,
    year_px: float | None = None,
    pictures: bool = True,
    jobs: int | None = None,
    cluster: str | None = None,
    device: str | None = None,
) -> Measurements:
    """Measure extension, density and calcification on CT slices and cores, year by year.

    With `boundaries` and an empty list of images, the masks alone give extension.
    """
    from sclerobench.measure.coral import options
    from sclerobench.measure.coral.dicom import is_dicom
    from sclerobench.measure.coral.kind import Coral, is_own_boundaries
    from sclerobench.measure.coral.slices import list_slices
    from sclerobench.measure.runner import run

    if not images and not boundaries:
        raise InputError("Name the slices to measure, or masks with --boundaries.")
    if boundaries and model:
        raise InputError("--boundaries takes the place of a model. Drop --model.")
    if standards and not images:
        raise InputError("Density needs the slice's grey values. Name the slice, too.")
    if slab < 1:
        raise InputError("--slab is a number of slices, from 1 up.")
    if year_px is not None and not _YEAR_PX[0] <= year_px <= _YEAR_PX[1]:
        raise InputError(f"--year-px must be from {_YEAR_PX[0]} to {_YEAR_PX[1]}.")
    out, drawn, placed = Path(out).expanduser(), _path(boundaries), _path(regions)
    with workers(jobs, cluster, device), _samples(images or [str(drawn)], None, is_dicom) as files:
        slices = list_slices(
            files, slab=slab, one_stack=stack, core=core, voxel_mm=voxel_mm, slice_mm=slice_mm
        )
        plans = options.plan_slices(
            slices,
            voxel_mm=voxel_mm,
            metadata=_path(metadata),
            standards=_path(standards),
            regions=placed,
            boundaries=drawn,
            axes=_path(axes),
            collected=collected,
            surface=surface,
            slice_mm=slice_mm,
        )
        kind = Coral(
            plans={plan.slice.sample.id: plan for plan in plans},
            source=None if drawn else _source("coral", model),
            year_px=year_px,
            slab=slab,
            pictures=pictures,
            out=out,
        )
        # An earlier run's masks and regions are there to be corrected and given back.
        masks = [x.drawn for x in plans if x.drawn and not is_own_boundaries(x.drawn.parent, out)]
        table = None if placed and options.is_own_regions(placed, out) else placed
        inputs = [*(each.path for each in files), *masks, table, axes, standards, metadata, model]
        return Measurements(run(kind, options.slice_samples(slices, _path(metadata)), out, inputs))


@accepts_frames
def measure_eggs(
    images: Images,
    out: PathLike,
    *,
    model: PathLike | None = None,
    detector: PathLike | None = None,
    all_eggs: bool = False,
    um_per_pixel: float | None = None,
    calibration: Tabular | None = None,
    error_rate: float = 0.05,
    metadata: Tabular | None = None,
    pictures: bool = True,
    jobs: int | None = None,
    cluster: str | None = None,
    device: str | None = None,
) -> Measurements:
    """Count and measure the eggs of each photograph.

    With a classifier as `model`, predict the fate of the central egg, or of every egg.
    """
    from sclerobench.measure.counts import Counts, threshold_of
    from sclerobench.measure.inputs import read_pixel_sizes
    from sclerobench.measure.runner import run

    inputs = [model, detector, calibration, metadata]
    if um_per_pixel is not None and not 0 < um_per_pixel < math.inf:
        raise InputError(f"--um-per-pixel must be above 0, not {um_per_pixel:g}.")
    if model is None:
        with workers(jobs, cluster, device), _samples(images, metadata) as samples:
            sizes = {each.id: um_per_pixel / 1000 for each in samples} if um_per_pixel else {}
            sizes |= read_pixel_sizes(table, samples) if (table := _path(calibration)) else {}
            finder = _source("egg-detection", detector)
            counts = Counts(source=finder, pixel_sizes=sizes, pictures=pictures)
            return Measurements(run(counts, samples, Path(out), inputs))

    from sclerobench.measure.classes import Eggs, EggSearch, screened_checkpoint

    if um_per_pixel or calibration:
        raise InputError(
            "A pixel's size is for counting and measuring. Leave out --model for that."
        )
    source, screening = screened_checkpoint(model, ("egg-hatch", "egg-survival"), error_rate)
    kind = Eggs(source=source, screening=screening, pictures=pictures)
    if all_eggs or detector is not None:
        finder = _source("egg-detection", detector)
        kind.search = EggSearch(finder, threshold_of(finder), all_eggs)
    with workers(jobs, cluster, device), _samples(images, metadata) as samples:
        return Measurements(run(kind, samples, Path(out), inputs))


@accepts_frames
def measure_origin(
    images: Images,
    out: PathLike,
    *,
    model: PathLike | None = None,
    error_rate: float = 0.05,
    metadata: Tabular | None = None,
    pictures: bool = True,
    jobs: int | None = None,
    cluster: str | None = None,
    device: str | None = None,
) -> Measurements:
    """Predict the origin of the fish that each scale came from."""
    from sclerobench.measure.classes import Classes, screened_checkpoint
    from sclerobench.measure.runner import run

    source, screening = screened_checkpoint(model, ("origin",), error_rate)
    kind = Classes(source=source, screening=screening, pictures=pictures)
    with workers(jobs, cluster, device), _samples(images, metadata) as samples:
        return Measurements(run(kind, samples, Path(out), [model, metadata]))


@accepts_frames
def measure_identity(
    images: Images,
    out: PathLike,
    *,
    gallery: Tabular | None = None,
    model: PathLike | Model | None = None,
    side: str | None = None,
    top: int = 5,
    false_match_rate: float = 0.02,
    miss_rate: float = 0.05,
    threshold: float | None = None,
    metadata: Tabular | None = None,
    pictures: bool = True,
    jobs: int | None = None,
    cluster: str | None = None,
    device: str | None = None,
) -> Measurements:
    """Look each fish up among the known ones in `gallery`, and group the repeats in the catch."""
    from sclerobench.measure.identity.decisions import require_rates
    from sclerobench.measure.identity.features import Encoder
    from sclerobench.measure.identity.kind import Recognition, side_of
    from sclerobench.measure.runner import run

    if top < 2:
        raise InputError(f"--top must be 2 or more, to show whether several fit, not {top}.")
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"--threshold must be a number, not {threshold}.")
    require_rates(false_match_rate=false_match_rate, miss_rate=miss_rate)
    out, known = Path(out).expanduser(), _path(gallery)
    if known and out.resolve().is_relative_to(known.resolve()):
        raise InputError(f"{out} is inside the gallery, where it would be read as an individual.")
    with workers(jobs, cluster, device), _samples(images, metadata) as samples:
        kind = Recognition(
            encoder=Encoder(_source("reid", model)),
            gallery=known,
            sides={sample.id: side_of(sample, side) for sample in samples},
            top=top,
            threshold=threshold,
            false_match_rate=false_match_rate,
            miss_rate=miss_rate,
            pictures=pictures,
        )
        _ = kind.catalogue  # A gallery that cannot be read is refused before `out` is made.
        return Measurements(run(kind, samples, out, [known, model, metadata]))


KINDS: dict[str, Callable[..., Measurements]] = {
    "scales": measure_scales,
    "annuli": measure_annuli,
    "age": measure_age,
    "coral": measure_coral,
    "eggs": measure_eggs,
    "origin": measure_origin,
    "identity": measure_identity,
}


@contextmanager
def _samples(
    images: Images, metadata: Tabular | None, also: Callable[[Path], bool] | None = None
) -> Iterator[Sequence[Sample]]:
    """The images with the user's columns. Arrays are files until the block ends."""
    from sclerobench.measure.inputs import find_images, with_user_columns

    if isinstance(images, Mapping):
        with image_files(images) as folder, _samples(folder, metadata) as samples:
            yield [msgspec.structs.replace(each, file=each.id) for each in samples]
    else:
        paths = [images] if isinstance(images, str | os.PathLike) else images
        yield with_user_columns(find_images(paths, also), _path(metadata))


def _source(benchmark: str, model: PathLike | Model | None) -> ModelSource:
    from sclerobench.zoo.sources import object_source, trained_source

    if model is None or isinstance(model, str | os.PathLike):
        return trained_source(benchmark, os.fspath(model) if model else None)
    return object_source(model)


def _ager(
    species: str | None, model: PathLike | Model | None, fish: "Fish", intercept: float
) -> "Ager":
    from sclerobench.measure.growth import Ager, species_source

    if species and model:
        raise InputError("Give --species or --annuli-model, not both.")
    source = species_source(species) if species else _source("annuli", model) if model else None
    return Ager(source, species, fish, intercept)


def _path(given: Tabular | None) -> Path | None:
    """`accepts_frames` has saved any data frame as a file by now."""
    return existing(str(given)) if given else None
