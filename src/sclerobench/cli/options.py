"""The flags that several commands share, each declared once."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from sclerobench.core.errors import InputError

Command = Callable[..., None]


# What the Tab key offers. Typer keeps the names that fit, and with none the shell offers files.
def benchmark_names() -> list[str]:
    from sclerobench.catalog.cards import BenchmarkCard
    from sclerobench.catalog.lookup import card_names

    return card_names(BenchmarkCard)


def dataset_names() -> list[str]:
    from sclerobench.catalog.cards import DatasetCard
    from sclerobench.catalog.lookup import card_names

    return card_names(DatasetCard)


def model_names(ctx: Context) -> list[str]:
    """Of the benchmark on the line so far, which is left unparsed while an option lacks a value."""
    from sclerobench.catalog.cards import ModelCard
    from sclerobench.catalog.lookup import card_names

    named = set(benchmark_names()) & {ctx.params.get("benchmark"), *ctx.args}
    return [name for benchmark in named for name in card_names(ModelCard, benchmark)]


def _flag(kind: Any, *names: str, help: str, **more: Any) -> Any:
    return Annotated[kind, Option(*names, help=help, **more)]


CONTENDER_HELP = (
    "A model's name, a checkpoint, MODEL::FILE.pth, CONFIG.py::FILE.pth, an ONNX file, a run "
    "record, or a file or folder of predictions. For a person's marks, write labeller:PATH. For a "
    "model's marks that have no scores, write model:PATH."
)

Benchmark = Annotated[
    str | None,
    Argument(
        help="From `bench list benchmarks`. With --evaluator, you can leave it out.",
        autocompletion=benchmark_names,
    ),
]
Data = Annotated[
    str | None,
    Option(
        "--data",
        "--anns_dir",
        metavar="NAME_OR_PATH",
        help="The truth: a data set's name, or your own labels.",
        autocompletion=dataset_names,
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON document instead of tables.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output that already exists.")]
Images = Annotated[
    Path | None,
    Option("--images", "--img_dir", help="The folder of images, if it is not beside the labels."),
]
Format = Annotated[
    str | None, Option("--format", help="The format of the labels, if it is not recognised.")
]
Metadata = Annotated[
    Path | None, Option("--metadata", help="A table of your own columns, joined by file name.")
]
Specimen = Annotated[
    str | None,
    Option(
        "--specimen",
        help="Which images show the same specimen: a --metadata column, a regular expression "
        "whose first group is the specimen, or 'image' if no two do.",
    ),
]
Evaluator = Annotated[
    str | None, Option("--evaluator", help="How to score, from `bench list evaluators`.")
]
Threshold = Annotated[
    float | None, Option("--threshold", help="A detection counts if its score is this or more.")
]
Save = Annotated[
    Path | None, Option("--save", help="Keep the run record in this .json file, or this folder.")
]
PerImage = Annotated[bool, Option("--per-image", help="Add the results of each image.")]
Margins = Annotated[
    list[str] | None,
    Option("--margin", metavar="METRIC=LOSS", help="The loss that you accept, such as f1=0.01."),
]

# Each name is a keyword of the API's functions.
_FLAGS: dict[str, Any] = {
    "images": Images,
    "format": Format,
    "columns": _flag(
        list[str] | None,
        "--column",
        metavar="ROLE=HEADING",
        help="Name a column of the labels, such as image=photo. ROLE=none says that there is none.",
    ),
    "metadata": Metadata,
    "specimen": Specimen,
    "split": _flag(str | None, "--split", help="test, val, train or all.  [default: test, if any]"),
    "difficult": _flag(
        str | None,
        "--difficult",
        help="count or ignore the truth that is flagged as difficult.  [default: the benchmark's]",
    ),
    "positive": _flag(
        str | None,
        "--positive",
        help="The class to find.  [default: the benchmark's, or else the rarer of two]",
    ),
    "predictions_format": _flag(
        str | None,
        "--predictions-format",
        help="The format of the predictions, if it is not recognised.",
    ),
    "predictions_columns": _flag(
        list[str] | None,
        "--predictions-column",
        metavar="ROLE=HEADING",
        help="Name a column of the predictions, such as score=det_score.",
    ),
    "first_class_id": _flag(
        int | None,
        "--first-class-id",
        help="The number that the predictions give to the truth's first class, usually 0 or 1.",
    ),
    "evaluator": Evaluator,
    "iou": _flag(
        float | None, "--iou", "--iou_threshould", help="The overlap that makes a hit, for voc50."
    ),
    "tolerance": _flag(
        float | None,
        "--tolerance",
        help="The distance that makes a hit: in pixels for points, in circuli for annuli.",
    ),
    "threshold": Threshold,
    "trained_on": _flag(
        str | None, "--trained-on", help="An outside model's training data, to check for leakage."
    ),
    "by": _flag(
        list[str] | None, "--by", help="Give results for each value of this column, such as angle."
    ),
    "val_data": _flag(str | None, "--val-data", help="Choose the threshold on this other data."),
    "seed": _flag(int | None, "--seed", min=0, help="The training seed.  [default: 0]"),
    "schedule": _flag(
        str | None, "--schedule", help="Train on this schedule, from `bench list models`."
    ),
    "cross_validate": _flag(
        bool, "--cross-validate", help="Train on this data, leaving out one fold at a time."
    ),
    "folds": _flag(
        int | None, "--folds", help="Cross-validate with this many folds.  [default: the card's]"
    ),
    "no_cache": _flag(bool, "--no-cache", help="Predict again. Trained weights are still reused."),
    "device": _flag(
        str | None, "--device", help="cpu, cuda, cuda:N or mps.  [default: cuda if there is one]"
    ),
    "jobs": _flag(int | None, "--jobs", "-j", help="Work in this many processes."),
    "cluster": _flag(
        str | None,
        "--cluster",
        metavar="ADDRESS",
        help="Work on this Dask scheduler: its address, or its --scheduler-file.",
    ),
}

READING = ("images", "format", "columns", "metadata", "specimen")
SCORING = (
    *READING,
    *("split", "difficult", "positive", "predictions_format", "predictions_columns"),
    *("first_class_id", "evaluator", "iou", "tolerance", "threshold", "trained_on", "by"),
)
TRAINING = ("schedule", "cross_validate", "folds")
MACHINES = ("device", "jobs", "cluster")


def with_flags(*names: str) -> Callable[[Command], Command]:
    """Add these shared flags to a command, which receives them as `**options` for the API."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def flagged(**given: Any) -> None:
            roles = {"columns", "predictions_columns"}.intersection(names)
            command(**given | {name: _headings(given[name]) for name in roles})

        own = inspect.signature(command).parameters.values()
        parameters = [each for each in own if each.kind != each.VAR_KEYWORD] + [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=False if _FLAGS[name].__origin__ is bool else None,
                annotation=_FLAGS[name],
            )
            for name in names
        ]
        flagged.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        flagged.__annotations__ = {each.name: each.annotation for each in parameters}
        return flagged

    return decorate


def on_machines(command: Command) -> Command:
    """Add the flags that say where to work, and run the command there."""

    @wraps(command)
    def run(device: str | None, jobs: int | None, cluster: str | None, **given: Any) -> None:
        from sclerobench.core.workers import workers

        with workers(jobs, cluster, device):
            command(**given)

    return with_flags(*MACHINES)(run)


def parse_margins(given: list[str] | None) -> dict[str, float]:
    try:
        return {name.lower(): float(loss) for name, loss in _assignments(given, "f1=0.01")}
    except ValueError as error:
        raise InputError(f"A margin must be a number, as in f1=0.01 ({error}).") from None


def _headings(given: list[str] | None) -> Mapping[str, list[str]] | None:
    headings: dict[str, list[str]] = {}
    for role, heading in _assignments(given, "score=det_score"):
        headings.setdefault(role, []).append(heading)
    return headings or None


def _assignments(given: list[str] | None, example: str) -> Iterable[tuple[str, str]]:
    for each in given or ():
        name, _, value = map(str.strip, each.partition("="))
        if not (name and value):
            raise InputError(f"'{each}' needs a name, '=' and a value, such as {example}.")
        yield name, value
