"""Run a model over images and write growth tables."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from sclerobench.cli.options import Json, Metadata, Threshold, on_machines, with_flags
from sclerobench.cli.output import Status
from sclerobench.core.errors import InputError

if TYPE_CHECKING:
    from sclerobench.reports.measurements import Measurements

Photographs = Annotated[list[Path], Argument(help="Photographs, or folders of them.")]
Out = Annotated[Path, Option("--out", "--output_dir", help="The folder for the results.")]
Pictures = Annotated[bool, Option(help="Draw a picture of each result, to check it by eye.")]
ZooModel = Annotated[
    str | None,
    Option("--model", help="A model's name, or a checkpoint.  [default: the recommended one]"),
]
Checkpoint = Annotated[
    Path | None, Option("--model", help="A checkpoint that `bench train` made from your labels.")
]
UmPerPixel = Annotated[
    float | None,
    Option(help="A pixel's size in micrometres, for all images.  [default: the TIFF's]"),
]
Calibration = Annotated[
    Path | None, Option(help="A table of image and um_per_pixel, where images differ.")
]
ErrorRate = Annotated[
    float, Option(help="The share of wrong answers to allow among those that nobody checks.")
]
Species = Annotated[
    str | None, Option(help="Give ages with the shipped model for this species: atlantic-salmon.")
]
AnnuliModel = Annotated[
    str | None, Option(help="Give ages with a checkpoint that `bench train annuli` made.")
]
LengthIntercept = Annotated[
    float, Option(help="For back-calculation by Fraser-Lee, in the unit of the fish's length.")
]

_ANGLE = re.compile(r"(\d+(\.\d*)?|longest)(,.*)?", re.IGNORECASE)


@with_flags("columns")
@on_machines
def scales(
    out: Out,
    images: Annotated[list[Path] | None, Argument(help="Photographs, or folders of them.")] = None,
    angles: Annotated[
        list[str] | None,
        Option(
            "--angles",
            "--transect_angles",
            help="Whole degrees (0 is right, 90 up) or 'longest'.  "
            "[default: the longest radius and four beside it]",
        ),
    ] = None,
    foci: Annotated[
        Path | None,
        Option(help="Your own foci: a table of image, x and y, or VOC or ImageJ files."),
    ] = None,
    um_per_pixel: UmPerPixel = None,
    calibration: Calibration = None,
    metadata: Metadata = None,
    model: ZooModel = None,
    threshold: Threshold = None,
    species: Species = None,
    annuli_model: AnnuliModel = None,
    length_intercept: LengthIntercept = 0.0,
    export: Annotated[
        list[str] | None,
        Option(help="voc or imagej, to correct and read back; rfishbc or rwl, to analyse."),
    ] = None,
    main_transect: Annotated[
        str | None, Option(help="The transect for the summary and the exports.  [default: longest]")
    ] = None,
    max_circuli: Annotated[
        int | None,
        Option(
            "--max-circuli",
            "--transect_max_boxes",
            help="Keep at most this many circuli on a transect.",
        ),
    ] = None,
    pictures: Pictures = True,
    figure_format: Annotated[
        Literal["png", "svg", "pdf"], Option(help="The file type of the figures.")
    ] = "png",
    img_dir: Annotated[
        Path | None, Option("--img_dir", help="As in SSCD, and with its five angles by default.")
    ] = None,
    plot_dets: Annotated[
        str, Option("--plot_dets", metavar="BOOL", help="As in SSCD: False is --no-pictures.")
    ] = "True",
    separate_files: Annotated[
        str,
        Option(
            "--dets_separate_files", metavar="BOOL", help="As in SSCD: a file for each transect."
        ),
    ] = "False",
    as_json: Json = False,
    **options: Any,
) -> None:
    """Find the focus, circuli and winter bands of fish scales, and write growth tables.

    Ages need --species or --annuli-model.

    Run it again to carry on after a stop, or to take in the files that you corrected.

    Example: bench measure scales photos/ --out growth --um-per-pixel 2.7 --export voc
    """
    from sclerobench import api
    from sclerobench.datasets.transects import SSCD_ANGLES

    # A flag takes one word, so the rest of `--angles 0 45 90` arrive among the images.
    words = [p for p in images or [] if angles and _ANGLE.fullmatch(str(p)) and not p.exists()]
    paths = [path for path in [*(images or []), img_dir] if path and path not in words]
    if not paths:
        raise InputError("Name the images: bench measure scales IMAGES --out DIR")
    done = api.measure_scales(
        paths,
        out,
        angles=[*angles, *map(str, words)] if angles else SSCD_ANGLES if img_dir else None,
        foci=foci,
        um_per_pixel=um_per_pixel,
        calibration=calibration,
        metadata=metadata,
        model=model,
        threshold=threshold,
        export=export or (),
        main_transect=main_transect,
        max_circuli=max_circuli,
        separate_files=_is_true(separate_files, "--dets_separate_files"),
        pictures=_is_true(plot_dets, "--plot_dets") and pictures,
        figure_format=figure_format,
        species=species,
        annuli_model=annuli_model,
        length_intercept=length_intercept,
        **options,
    )
    _show_and_exit(done, as_json)


@with_flags("columns")
def annuli(
    table: Annotated[
        Path, Argument(help="A table of circuli, such as id, c1, c2 with distances from the focus.")
    ],
    out: Out,
    species: Species = None,
    annuli_model: AnnuliModel = None,
    unit: Annotated[
        str | None,
        Option(help="The unit of the distances: mm, um, cm or px.  [default: the table's]"),
    ] = None,
    metadata: Annotated[
        Path | None, Option(help="A table of your own columns, such as length, joined by id.")
    ] = None,
    length_intercept: LengthIntercept = 0.0,
    export: Annotated[list[str] | None, Option(help="rfishbc, to analyse in R.")] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Age fish from a table of their circuli, and write growth tables.

    Example: bench measure annuli circuli.csv --species atlantic-salmon --out ages
    """
    from sclerobench import api

    done = api.measure_annuli(
        table,
        out,
        species=species,
        annuli_model=annuli_model,
        unit=unit,
        metadata=metadata,
        length_intercept=length_intercept,
        export=export or (),
        **options,
    )
    _show_and_exit(done, as_json)


@on_machines
def age(
    images: Photographs,
    out: Out,
    model: Checkpoint = None,
    metadata: Metadata = None,
    pictures: Pictures = True,
    as_json: Json = False,
) -> None:
    """Estimate ages from photographs of otoliths or scales, each with its likely range.

    It needs a checkpoint from `bench train age` on images that your readers have aged.

    Example: bench measure age otoliths/ --model models/zones.safetensors --out ages
    """
    from sclerobench import api

    done = api.measure_age(images, out, model=model, metadata=metadata, pictures=pictures)
    _show_and_exit(done, as_json)


@on_machines
def coral(
    out: Out,
    images: Annotated[
        list[Path] | None,
        Argument(help="CT slices, TIFF stacks, DICOM series, or folders of them."),
    ] = None,
    voxel_mm: Annotated[
        float | None,
        Option("--voxel-mm", "--voxel-size", help="A pixel's side in mm.  [default: the file's]"),
    ] = None,
    slice_mm: Annotated[
        float | None,
        Option(help="The distance between the slices of a core, in mm.  [default: the file's]"),
    ] = None,
    collected: Annotated[
        str | None,
        Option(metavar="DATE", help="When it was collected alive, as 2019-03-28. It gives dates."),
    ] = None,
    surface: Annotated[
        Literal["top", "bottom", "left", "right"] | None,
        Option(help="The side of the picture that has the living surface.  [default: found]"),
    ] = None,
    axes: Annotated[
        Path | None,
        Option(help="Your own growth axes, from the surface inwards: a table, or ImageJ lines."),
    ] = None,
    standards: Annotated[
        Path | None, Option(help="A table of the standards: grey, and density in g/cm3.")
    ] = None,
    regions: Annotated[
        Path | None,
        Option(help="A table (x1, y1, x2, y2, width) or ImageJ ROIs.  [default: proposed]"),
    ] = None,
    boundaries: Annotated[
        Path | None, Option(help="Your own lines: a mask, ImageJ ROIs, or a folder of either.")
    ] = None,
    model: ZooModel = None,
    metadata: Annotated[
        Path | None,
        Option(help="Your columns for each image, with voxel_mm, collected and surface."),
    ] = None,
    slab: Annotated[int, Option(min=1, help="Average this many slices of a stack at a time.")] = 1,
    stack: Annotated[
        bool, Option("--stack", help="The files are the slices of one scan, in numeric order.")
    ] = False,
    core: Annotated[
        bool | None,
        Option(help="Cut slabs along the stack, as for a core.  [default: if it is long and thin]"),
    ] = None,
    year_px: Annotated[
        float | None,
        Option(help="Roughly how many pixels a year spans, if under 25 or over 110."),
    ] = None,
    pictures: Annotated[
        bool,
        Option("--pictures/--no-pictures", "--overlays/--no-overlays", help="Draw each slice."),
    ] = True,
    as_json: Json = False,
) -> None:
    """Measure extension, density and calcification on CT slices and cores of coral.

    Example: bench measure coral slice.tif --voxel-mm 0.076 --standards standards.csv --out growth
    """
    from sclerobench import api

    done = api.measure_coral(
        images or [],
        out,
        model=model,
        boundaries=boundaries,
        regions=regions,
        voxel_mm=voxel_mm,
        metadata=metadata,
        standards=standards,
        slab=slab,
        stack=stack,
        core=core,
        slice_mm=slice_mm,
        collected=collected,
        surface=surface,
        axes=axes,
        year_px=year_px,
        pictures=pictures,
    )
    _show_and_exit(done, as_json)


@on_machines
def eggs(
    images: Photographs,
    out: Out,
    model: Checkpoint = None,
    detector: Annotated[
        str | None,
        Option(help="An egg-detection checkpoint, or a model's name.  [default: eggnet]"),
    ] = None,
    all_eggs: Annotated[
        bool,
        Option("--all-eggs", help="With --model: every egg, not just the central one."),
    ] = False,
    um_per_pixel: UmPerPixel = None,
    calibration: Calibration = None,
    error_rate: ErrorRate = 0.05,
    metadata: Metadata = None,
    pictures: Pictures = True,
    as_json: Json = False,
) -> None:
    """Count the eggs of each photograph and measure them, or with --model predict their fates.

    Fates need a checkpoint from `bench train egg-hatch` or `egg-survival` on your own labels.

    Example: bench measure eggs photos/ --um-per-pixel 110 --out counts
    """
    from sclerobench import api

    done = api.measure_eggs(
        images,
        out,
        model=model,
        detector=detector,
        all_eggs=all_eggs,
        um_per_pixel=um_per_pixel,
        calibration=calibration,
        error_rate=error_rate,
        metadata=metadata,
        pictures=pictures,
    )
    _show_and_exit(done, as_json)


@on_machines
def origin(
    images: Photographs,
    out: Out,
    model: Checkpoint = None,
    error_rate: ErrorRate = 0.05,
    metadata: Metadata = None,
    pictures: Pictures = True,
    as_json: Json = False,
) -> None:
    """Call each scale farmed or wild, and set the doubtful ones aside for a person.

    It needs a checkpoint from `bench train origin` on your own labels.

    Example: bench measure origin scales/ --model models/combined.safetensors --out origins
    """
    from sclerobench import api

    done = api.measure_origin(
        images, out, model=model, error_rate=error_rate, metadata=metadata, pictures=pictures
    )
    _show_and_exit(done, as_json)


@on_machines
def identity(
    images: Annotated[list[Path], Argument(help="Photographs of one fish each, or their folders.")],
    out: Out,
    gallery: Annotated[
        Path | None,
        Option(help="The known fish: a folder for each, or a table of image and individual."),
    ] = None,
    model: ZooModel = None,
    side: Annotated[
        str | None, Option(help="The side that the photographs show: left or right.")
    ] = None,
    top: Annotated[int, Option(help="How many candidates to list for each photograph.")] = 5,
    false_match_rate: Annotated[
        float, Option(help="The share of new fish that may be matched to a known one.")
    ] = 0.02,
    miss_rate: Annotated[
        float, Option(help="The share of recaptures that may be called new.")
    ] = 0.05,
    threshold: Annotated[
        float | None,
        Option(help="The score from which a candidate fits.  [default: set from the gallery]"),
    ] = None,
    metadata: Metadata = None,
    pictures: Pictures = True,
    as_json: Json = False,
) -> None:
    """Look fish up among the known ones: a match, a new individual, or candidates to check.

    Without --gallery, it only finds the photographs that show the same fish.

    Example: bench measure identity catch-2026 --gallery known-fish --out matches
    """
    from sclerobench.api.measuring import measure_identity

    done = measure_identity(
        images,
        out,
        gallery=gallery,
        model=model,
        side=side,
        top=top,
        false_match_rate=false_match_rate,
        miss_rate=miss_rate,
        threshold=threshold,
        metadata=metadata,
        pictures=pictures,
    )
    _show_and_exit(done, as_json)


COMMANDS = (scales, annuli, age, coral, eggs, origin, identity)


def _show_and_exit(done: "Measurements", as_json: bool) -> None:
    print(json.dumps(done.to_dict(), indent=2) if as_json else done)
    raise typer.Exit(Status.SOME_IMAGES_FAILED if done.failed else Status.DONE)


def _is_true(word: str, flag: str) -> bool:
    if word.lower() not in ("true", "false"):
        raise InputError(f"{flag} takes True or False, not '{word}'.")
    return word.lower() == "true"
