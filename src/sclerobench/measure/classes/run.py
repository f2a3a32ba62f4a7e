"""`bench measure eggs` and `bench measure origin` as functions."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from sclerobench.catalog.lookup import benchmark_card
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.files import existing
from sclerobench.datasets.table_writing import write_table
from sclerobench.measure.batch import run_batch
from sclerobench.measure.classes.examiner import Draw, EggSearch, Examiner
from sclerobench.measure.classes.screening import Screening
from sclerobench.measure.classes.table import Predictions
from sclerobench.measure.inputs import find_images
from sclerobench.measure.output import output_folder
from sclerobench.measure.user_tables import with_user_columns
from sclerobench.zoo.checkpoints import read_classes, read_tensors
from sclerobench.zoo.classifiers.assurance import PREFIX, Assurance
from sclerobench.zoo.model import ModelSource
from sclerobench.zoo.resolve import trained_source
from sclerobench.zoo.sources import checkpoint_source

PathLike = str | os.PathLike[str]

ERROR_RATE = 0.05
_EGG_BENCHMARKS = ("egg-hatch", "egg-survival")


@dataclass(frozen=True)
class Classified:
    """A finished run."""

    out: Path
    rows: Predictions
    counts: Counter[tuple[object, object]]
    """Rows by status and predicted class."""

    @property
    def failed(self) -> int:
        return self.rows.batch.failed


def measure_eggs(
    images: Iterable[PathLike],
    out: PathLike,
    *,
    model: PathLike | None = None,
    detector: PathLike | None = None,
    all_eggs: bool = False,
    error_rate: float = ERROR_RATE,
    metadata: PathLike | None = None,
    draw: Draw | None = None,
) -> Classified:
    """Predict the fate of the egg nearest each photograph's centre, or of every egg."""
    weights, source = _own_checkpoint(model, _EGG_BENCHMARKS)
    if all_eggs and detector is None:
        # `circles` would miss most eggs of a crowded dish, and nothing would show it.
        raise InputError(
            "--all-eggs needs --detector. Train one on your boxes (bench train egg-detection "
            "--data BOXES --out detectors), or give 'circles' for round eggs that lie apart."
        )
    search = None
    if detector is not None:
        finder = trained_source("egg-detection", os.fspath(detector))
        threshold = finder.info.threshold or benchmark_card("egg-detection").threshold or 0.0
        search = EggSearch(finder, threshold, all_eggs)
    return _classify(images, out, weights, Examiner(source, search, draw), error_rate, metadata)


def measure_origin(
    images: Iterable[PathLike],
    out: PathLike,
    *,
    model: PathLike | None = None,
    error_rate: float = ERROR_RATE,
    metadata: PathLike | None = None,
    draw: Draw | None = None,
) -> Classified:
    """Predict the origin of the fish that each scale came from."""
    weights, source = _own_checkpoint(model, ("origin",))
    return _classify(images, out, weights, Examiner(source, None, draw), error_rate, metadata)


def _own_checkpoint(
    model: PathLike | None, benchmarks: tuple[str, ...]
) -> tuple[Path, ModelSource]:
    """What a simulator teaches says nothing of a real egg's fate, or of a real fish's past."""
    usual = benchmark_card(benchmarks[0]).recommended
    remedy = (
        f"Make one from a folder for each class: bench train {benchmarks[0]} --data LABELLED "
        f"--specimen image --out models; then give --model models/{usual}.safetensors."
    )
    if model is None or Path(model).suffix.lower() != ".safetensors":
        raise InputError(f"This needs a checkpoint trained on your own labels. {remedy}")
    source = checkpoint_source(weights := existing(model))
    if source.info.benchmark not in benchmarks:
        raise InputError(
            f"{weights} is a model for {source.info.benchmark}, not for {some_of(benchmarks)}."
        )
    if all(each.simulated for each in source.info.trained_on or ()):
        raise InputError(
            f"{weights} has seen only simulated images, so it knows nothing of real ones. {remedy}"
        )
    return weights, source


def _classify(
    images: Iterable[PathLike],
    out: PathLike,
    weights: Path,
    examiner: Examiner,
    error_rate: float,
    metadata: PathLike | None,
) -> Classified:
    if not 0 < error_rate <= 0.5:
        raise InputError(f"--error-rate is a share up to 0.5, such as 0.05, not {error_rate:g}.")
    tensors, classes, info = read_tensors(weights), read_classes(weights), examiner.source.info
    if not any(name.startswith(PREFIX) for name in tensors):
        raise InputError(f"{info.name} is a baseline that looks at no image. Train another model.")
    screening = Screening.of(Assurance.from_tensors(tensors), classes, error_rate)
    samples = with_user_columns(find_images(images), existing(metadata) if metadata else None)
    with output_folder(Path(out)) as folder:
        batch = run_batch(samples, examiner, folder)
        rows = Predictions(batch, classes, screening, has_eggs=info.benchmark in _EGG_BENCHMARKS)
        with folder.writing("predictions.csv") as path:
            write_table(path, rows.header, (list(row.values()) for row in rows))
        method = {
            "version": 1,
            "sclerobench": version("sclerobench"),
            "benchmark": info.benchmark,
            "model": info.name,
            "weights_hash": info.weights_hash,
            "detector": examiner.search and examiner.search.source.info.name,
            "held_out_images": screening.held_out,
            "screening": screening.chosen._asdict(),
        }
        folder.write("method.json", json.dumps(method, indent=2).encode() + b"\n")
        counts = Counter((row["status"], row["prediction"]) for row in rows)
    return Classified(folder.root, rows, counts)
