"""bench measure coral"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sclerobench.cli.commands.measure import Out, ZooModel, show_and_exit
from sclerobench.cli.options import Json, on_machines


@on_machines
def command(
    out: Out,
    images: Annotated[
        list[Path] | None, Argument(help="CT slices, TIFF stacks, or folders of them.")
    ] = None,
    voxel_mm: Annotated[
        float | None,
        Option("--voxel-mm", "--voxel-size", help="A pixel's side in mm.  [default: the TIFF's]"),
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
        Option(help="Your columns for each image, with voxel_mm where scans differ."),
    ] = None,
    slab: Annotated[int, Option(min=1, help="Average this many slices of a stack at a time.")] = 1,
    stack: Annotated[
        bool, Option("--stack", help="The files are the slices of one scan, in numeric order.")
    ] = False,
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
    """Measure extension, density and calcification on CT slices of coral.

    Example: bench measure coral slice.tif --voxel-mm 0.076 --standards standards.csv --out growth
    """
    from sclerobench.api.measuring import measure_coral

    done = measure_coral(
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
        year_px=year_px,
        pictures=pictures,
    )
    show_and_exit(done, as_json)
