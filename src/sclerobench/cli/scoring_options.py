"""The flags that `run`, `score`, `compare` and `gate` share, declared once."""

from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

from sclerobench.cli import completion, options
from sclerobench.cli.flags import Command, with_flags
from sclerobench.core.errors import InputError

Benchmark = Annotated[
    str | None,
    Argument(
        help="From `bench list benchmarks`. May be left out with --evaluator.",
        autocompletion=completion.benchmarks,
    ),
]
Margins = Annotated[
    list[str] | None,
    Option("--margin", metavar="METRIC=LOSS", help="The loss to tolerate, such as f1=0.01."),
]
Schedule = Annotated[
    str | None, Option("--schedule", help="Train on this schedule: quick or full.")
]
CONTENDER_HELP = (
    "A zoo name, a checkpoint, MODEL::FILE.pth, CONFIG.py::FILE.pth, an ONNX file, a saved run, "
    "a predictions file or folder, or labeller:NAME."
)

# Each is a key of `benchmarks.exam.Options`.
_FLAGS: dict[str, Any] = {
    "images": options.Images,
    "format": options.Format,
    "predictions_format": Annotated[
        str | None, Option("--predictions-format", help="The same, for files of predictions.")
    ],
    "metadata": options.Metadata,
    "specimen": options.Specimen,
    "split": Annotated[
        str | None, Option("--split", help="test, val, train or all.  [default: test, if split]")
    ],
    "difficult": Annotated[
        str | None,
        Option("--difficult", help="count or ignore flagged truth.  [default: the benchmark's]"),
    ],
    "positive": Annotated[
        str | None,
        Option(
            "--positive", help="The class to find.  [default: the card's, else the rarer of two]"
        ),
    ],
    "evaluator": options.Evaluator,
    "iou": Annotated[
        float | None,
        Option("--iou", "--iou_threshould", help="The overlap that makes a hit, for voc50."),
    ],
    "tolerance": Annotated[
        float | None,
        Option("--tolerance", help="The distance in pixels that makes a hit, for points."),
    ],
    "threshold": options.Threshold,
    "val_data": Annotated[
        str | None, Option("--val-data", help="Choose the threshold on this other data.")
    ],
    "trained_on": Annotated[
        str | None,
        Option("--trained-on", help="An outside model's training data, to check for leakage."),
    ],
    "by": Annotated[
        list[str] | None, Option("--by", help="Break results down by this column, such as angle.")
    ],
    "seed": options.Seed,
    "schedule": Schedule,
    "cross_validate": Annotated[
        bool, Option("--cross-validate", help="Train on this data, a fold left out at a time.")
    ],
    "folds": Annotated[
        int | None, Option("--folds", help="Cross-validate in this many.  [default: the card's]")
    ],
    "no_cache": Annotated[
        bool, Option("--no-cache", help="Predict afresh. Trained weights are still reused.")
    ],
}
TRAINING = ("seed", "schedule", "cross_validate", "folds")


def with_scoring_options(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Add the shared flags to a command, which receives them as `**options`."""
    flags = {name: flag for name, flag in _FLAGS.items() if name not in without}
    return lambda command: with_flags(command, flags, command)


def parse_margins(given: list[str] | None) -> dict[str, float]:
    margins = {}
    for each in given or ():
        name, _, loss = each.partition("=")
        try:
            margins[name.strip().lower()] = float(loss)
        except ValueError:
            raise InputError(
                f"--margin {each}: write it as METRIC=LOSS, such as f1=0.01."
            ) from None
    return margins
