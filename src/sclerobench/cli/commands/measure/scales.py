"""bench measure scales"""

import re
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sclerobench.cli.commands.measure import Out, Pictures, ZooModel, show_and_exit
from sclerobench.cli.options import Json, Metadata, Threshold, on_machines
from sclerobench.core.errors import InputError

_ANGLE = re.compile(r"(\d+(\.\d*)?|longest)(,.*)?", re.IGNORECASE)


@on_machines
def command(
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
    um_per_pixel: Annotated[
        float | None, Option(help="Micrometres a pixel, for all images.  [default: the TIFF's]")
    ] = None,
    calibration: Annotated[
        Path | None, Option(help="A table of image and um_per_pixel, where images differ.")
    ] = None,
    metadata: Metadata = None,
    model: ZooModel = None,
    threshold: Threshold = None,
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
) -> None:
    """Find the focus, circuli and winter bands of fish scales, and write growth tables.

    Run it again to carry on after a stop, or to take in the files that you corrected.

    Example: bench measure scales photos/ --out growth --um-per-pixel 2.7 --export voc
    """
    from sclerobench.api.measuring import measure_scales
    from sclerobench.datasets.transects import SSCD_ANGLES

    # A flag takes one word, so the rest of `--angles 0 45 90` arrive among the images.
    words = [p for p in images or [] if angles and _ANGLE.fullmatch(str(p)) and not p.exists()]
    paths = [path for path in [*(images or []), img_dir] if path and path not in words]
    if not paths:
        raise InputError("Name the images: bench measure scales IMAGES --out DIR")
    done = measure_scales(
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
    )
    show_and_exit(done, as_json)


def _is_true(word: str, flag: str) -> bool:
    if word.lower() not in ("true", "false"):
        raise InputError(f"{flag} takes True or False, not '{word}'.")
    return word.lower() == "true"
