from pathlib import Path
from typing import Annotated

from typer import Option

from sclerobench.cli.data_options import Labels, LabelsOnly, RulesOf, chosen
from sclerobench.cli.options import Data, Format, Images, Metadata, Overwrite, Specimen


def command(
    out: Annotated[Path, Option("--out", help="A folder, or one COCO file ending in .json.")],
    labels: Labels = None,
    to: Annotated[
        str | None,
        Option("--to", help="coco, voc, yolo, mmseg, masks, imagej or table.  [default: coco]"),
    ] = None,
    truth: Annotated[
        str | None,
        Option(
            "--truth",
            metavar="NAME_OR_PATH",
            help="Convert predictions on this truth. A .json is then a COCO results list.",
        ),
    ] = None,
    data: Data = None,
    images: Images = None,
    format: Format = None,
    metadata: Metadata = None,
    specimen: Specimen = None,
    benchmark: RulesOf = None,
    labels_only: LabelsOnly = False,
    overwrite: Overwrite = False,
) -> None:
    """Write labels of any format as COCO, mmseg folders, VOC or YOLO.

    Example: bench data convert labels/ --out labels.json
    """
    from sclerobench.benchmarks.curation import convert

    written = convert(
        chosen(labels, data),
        out,
        to=to and to.lower(),
        truth=truth,
        copy_images=not labels_only,
        overwrite=overwrite,
        benchmark=benchmark,
        images=images,
        format=format,
        metadata=metadata,
        specimen=specimen,
    )
    print(written)
