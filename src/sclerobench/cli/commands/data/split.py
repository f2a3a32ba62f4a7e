from pathlib import Path
from typing import Annotated

from typer import Option

from sclerobench.cli.data_options import Labels, LabelsOnly, RulesOf, chosen
from sclerobench.cli.options import Data, Format, Images, Json, Metadata, Overwrite, Specimen


def command(
    out: Annotated[Path, Option("--out", help="The folder to write, which --data then takes.")],
    labels: Labels = None,
    shares: Annotated[
        tuple[float, float, float],
        Option("--shares", metavar="TRAIN VAL TEST", help="Each split's share of the images."),
    ] = (70, 20, 10),
    seed: Annotated[int, Option("--seed", min=0, help="Another seed gives another split.")] = 0,
    to: Annotated[
        str | None, Option("--to", help="As in `convert`.  [default: coco, masks or table]")
    ] = None,
    data: Data = None,
    images: Images = None,
    format: Format = None,
    metadata: Metadata = None,
    specimen: Specimen = None,
    benchmark: RulesOf = None,
    labels_only: LabelsOnly = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Make train, val and test splits that keep each specimen, and any duplicates, together.

    Example: bench data split labels/ --benchmark circuli --out split/
    """
    import json

    from sclerobench.benchmarks.curation import split
    from sclerobench.reports.curation import split_blocks, split_counts
    from sclerobench.reports.document import to_text

    dataset = split(
        chosen(labels, data),
        out,
        shares=shares,
        seed=seed,
        to=to and to.lower(),
        copy_images=not labels_only,
        overwrite=overwrite,
        benchmark=benchmark,
        images=images,
        format=format,
        metadata=metadata,
        specimen=specimen,
    )
    document = {"out": str(out), "simulated": dataset.simulated, "splits": split_counts(dataset)}
    print(json.dumps(document) if as_json else to_text(split_blocks(dataset, out)))
