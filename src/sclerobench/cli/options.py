"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sclerobench.cli import completion

Json = Annotated[bool, Option("--json", help="Print one JSON document instead of tables.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output that already exists.")]
Data = Annotated[
    str | None,
    Option(
        "--data",
        metavar="NAME_OR_PATH",
        help="A data set's name, or your own labels.",
        autocompletion=completion.datasets,
    ),
]
Images = Annotated[
    Path | None,
    Option("--images", "--img_dir", help="The folder of images, if not beside the labels."),
]
Format = Annotated[
    str | None, Option("--format", help="The labels' format, where the files leave a doubt.")
]
Metadata = Annotated[
    Path | None, Option("--metadata", help="A table of your own columns, joined by file name.")
]
Specimen = Annotated[
    str | None,
    Option(
        "--specimen",
        help="What says which images share a specimen: a --metadata column, a regular "
        "expression whose first group is the specimen, or 'image'.",
    ),
]
Evaluator = Annotated[
    str | None, Option("--evaluator", help="A scoring protocol from `bench list evaluators`.")
]
Threshold = Annotated[
    float | None, Option("--threshold", help="The score from which a detection counts.")
]
Seed = Annotated[int | None, Option("--seed", min=0, help="The training seed.  [default: 0]")]
Save = Annotated[
    Path | None, Option("--save", help="Keep the run record in this .json file, or this folder.")
]
PerImage = Annotated[bool, Option("--per-image", help="Add each image's own results.")]
