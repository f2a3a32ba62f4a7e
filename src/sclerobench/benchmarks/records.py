"""Run records: a contender's marks, their evidence, and where they came from."""

import os
import platform
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from sclerobench.benchmarks.data import location
from sclerobench.benchmarks.options import Options
from sclerobench.benchmarks.results import Kind, Result, Scored, Submission
from sclerobench.core.annotations import Sample
from sclerobench.core.codec import decode, decode_annotations, encode
from sclerobench.core.errors import InputError
from sclerobench.core.evidence import Evidence
from sclerobench.core.files import (
    existing,
    list_files,
    read_bytes,
    require_apart,
    require_free,
    write_file,
)
from sclerobench.core.provenance import ModelInfo, library_versions
from sclerobench.core.settings import shipped_folder
from sclerobench.tasks.task import evaluator_module

FORMAT = "sclerobench-runs"
FORMAT_VERSION = 2


class Provenance(msgspec.Struct, frozen=True, kw_only=True):
    time: str
    versions: dict[str, str]
    commit: str | None
    hardware: str
    card_versions: dict[str, int]
    truth_hash: str


class Settings(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What was asked for, so that the run can be made again."""

    evaluator: str
    data: str | None = None
    """The data set's card. None for the user's own labels."""
    labeller: str | None = None
    split: str | None = None
    folds: int | None = None
    iou: float | None = None
    tolerance: float | None = None
    difficult: str | None = None
    positive: str | None = None


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """One contender on one data set. It holds no truth, user name or absolute path."""

    result: Result
    provenance: Provenance
    settings: Settings
    kind: Kind
    cross_validated: bool
    seconds_per_image: float | None
    protocol: str
    specimens: list[str] | None
    """Of the evidence's samples."""
    ids: list[str]
    model: ModelInfo
    packed_evidence: dict[str, Any] = msgspec.field(name="evidence")
    predictions: dict[str, Any] | None
    """None for predictions that someone else published, and in most records of the wheel."""
    input_hashes: dict[str, tuple[str, ...]] = {}
    unlisted: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """A file name that tells this run from others on its data set."""
        seed = None if self.model.seed is None else f"seed{self.model.seed}"
        parts = (self.model.name, self.model.schedule, self.cross_validated and "folds", seed)
        return _file_name("-".join(part for part in parts if part))

    @property
    def row(self) -> str:
        """Where the run lies in a folder of records, and its name for `--verify`."""
        folders = (self.result.benchmark or self.result.evaluator, self.result.dataset)
        return "/".join([*map(_file_name, folders), self.label])

    def options(self) -> Options:
        """The options that make this record again."""
        result = self.result
        return replace(
            Options.among(msgspec.structs.asdict(self.settings)),
            seed=self.model.seed,
            schedule=self.model.schedule,
            cross_validate=self.cross_validated,
            threshold=result.threshold if result.threshold_source == "user" else None,
        )

    def evidence(self) -> Evidence:
        kind: type[Evidence] = evaluator_module(self.protocol).EVIDENCE
        return decode(self.packed_evidence, kind)

    def submission(self) -> Submission:
        """The marks, to be scored again."""
        if self.predictions is None:
            raise InputError(
                f"The record of {self.model.name} holds evidence only. Give its predictions."
            )
        tuned = self.result.threshold_source != "benchmark"
        return Submission(
            kind=self.kind,
            info=msgspec.structs.replace(
                self.model,
                threshold=self.result.threshold if tuned else None,
                score_floor=self.result.score_floor,
            ),
            marks=decode_annotations(self.predictions),
            partial=True,
            cross_validated=self.cross_validated,
            seconds_per_image=self.seconds_per_image,
            failures=self.result.failures,
            labeller=self.settings.labeller,
            input_hashes=self.input_hashes,
            unlisted=self.unlisted,
            hardware=self.provenance.hardware,
        )


class _File(msgspec.Struct):
    format: str
    version: int
    runs: list[Any]


def record(scored: Scored) -> Run:
    evaluation, submission, truth = scored.evaluation, scored.submission, scored.truth
    card, evaluator, options = evaluation.card, evaluation.evaluator, evaluation.options
    cards = {"benchmark": evaluation.benchmark, "dataset": card, "evaluator": evaluator}
    marks = replace(scored.marks, samples=tuple(map(_bare, scored.marks.samples)), notices=())
    # A simulator's pixels may round differently on another machine.
    hashes = [] if evaluation.dataset.simulated else evaluation.task.input_hashes(truth)
    return Run(
        # Notices may quote the user's paths.
        result=msgspec.structs.replace(scored.result, notices=()),
        provenance=Provenance(
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            versions={"python": platform.python_version()} | library_versions(),
            commit=_commit(),
            hardware=submission.hardware or _hardware(),
            card_versions={name: each.version for name, each in cards.items() if each},
            truth_hash=evaluation.dataset.truth.fingerprint(),
        ),
        settings=Settings(
            evaluator=evaluator.name,
            data=card.name if card else None,
            labeller=submission.labeller,
            split=options.split if options.split != "test" else None,
            folds=options.folds,
            iou=evaluation.changes.get("iou"),
            tolerance=evaluation.changes.get("tolerance"),
            difficult=options.difficult,
            positive=options.positive,
        ),
        kind=submission.kind,
        cross_validated=submission.cross_validated,
        seconds_per_image=submission.seconds_per_image,
        protocol=evaluator.protocol,
        specimens=scored.specimens,
        ids=[sample.id for sample in truth.samples],
        model=submission.info,
        packed_evidence=encode(scored.evidence),
        predictions=None if submission.kind == "published" else encode(marks),
        input_hashes={x.id: own for x, own in zip(truth.samples, hashes, strict=False) if own},
        unlisted=scored.unlisted,
    )


def save_runs(scored: Sequence[Scored], path: Path, *, overwrite: bool = False) -> list[Path]:
    """Into one .json file, or else into a folder with a file for each run."""
    runs, path = [record(each) for each in scored], path.expanduser()
    files = {path: runs} if path.suffix.lower() == ".json" else {}
    files = files or {path / f"{run.row}.json": [run] for run in runs}
    for each in scored:
        evaluation = each.evaluation
        inputs = [location(evaluation.source), *evaluation.options.inputs, *each.submission.sources]
        for file in files:
            require_apart(file, *inputs, read_back=False)
            require_free(file, overwrite)
    for file, held in files.items():
        if overwrite and _holds_the_same(file, held):
            continue
        content = msgspec.json.encode(_File(FORMAT, FORMAT_VERSION, held))
        write_file(file, content + b"\n", overwrite=overwrite)
    return list(files)


def is_record(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(200)


def read_runs(path: Path) -> list[Run]:
    try:
        file = msgspec.json.decode(read_bytes(path), type=_File)
        if file.format != FORMAT or not 1 <= file.version <= FORMAT_VERSION:
            raise InputError(
                f"{path}: format {file.format} {file.version}, but this sclerobench reads "
                f"{FORMAT} up to {FORMAT_VERSION}. Use the release that wrote it."
            )
        runs = list(map(_from_version_1, file.runs)) if file.version == 1 else file.runs
        return msgspec.convert(runs, list[Run])
    except (msgspec.DecodeError, RecursionError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a whole run record ({error}).") from error


def read_folder(folder: Path) -> list[Run]:
    files = [file for file in list_files(existing(folder), {".json"}) if is_record(file)]
    if not files:
        raise InputError(f"{folder} holds no run records. Make some with `bench run --save`.")
    return [each for file in files for each in read_runs(file)]


def _holds_the_same(file: Path, runs: Sequence[Run]) -> bool:
    """Whether only the time and the machine differ, which is no reason to write it again."""
    try:
        earlier = read_runs(file) if is_record(file) else []
    except InputError:
        return False
    # As they would be read back, which turns some integers into floats.
    later = msgspec.json.decode(msgspec.json.encode(runs), type=list[Run])
    return list(map(_findings, earlier)) == list(map(_findings, later))


def _findings(run: Run) -> object:
    inputs = (run.provenance.card_versions, run.provenance.truth_hash)
    fields = msgspec.structs.asdict(run) | {"provenance": inputs, "seconds_per_image": None}
    # Sums in another order, or on another processor, differ in their last digits.
    rounded = msgspec.json.Decoder(float_hook=lambda text: round(float(text), 10))
    return rounded.decode(msgspec.json.encode(fields))


def _from_version_1(run: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held its settings only inside the names and phrases that it showed."""
    result = run["result"]
    evaluator, *words = shlex.split(result["evaluator"])
    settings: dict[str, Any] = {"evaluator": evaluator}
    for flag, value in zip(words[::2], words[1::2], strict=True):
        settings[flag[2:]] = float(value) if flag in ("--iou", "--tolerance") else value
    if "dataset" in run["provenance"]["card_versions"]:
        settings["data"], *changes = result["dataset"].split(":")
        for each in changes:
            folds = each.removesuffix("-folds")
            settings |= {"split": each} if folds == each else {"folds": int(folds)}
    if run["kind"] == "labeller" and (named := re.search("labeller (.+)", run["model"]["name"])):
        settings["labeller"] = named[1]
    source = {
        None: None,
        "--threshold": "user",
        "--val-data": "validation",
        "the model": "model",
        "the benchmark's card": "benchmark",
    }[result["threshold_source"]]
    return run | {"settings": settings, "result": result | {"threshold_source": source}}


def _bare(sample: Sample) -> Sample:
    """Annotation files may name an image by its whole path."""
    return Sample(sample.id, sample.file and sample.id, sample.key, sample.size)


def _file_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "-", text).strip("-") or "unnamed"


def _hardware() -> str:
    parts = [f"{platform.system()} {platform.machine()}", f"{os.cpu_count()} CPU cores"]
    if threads := os.environ.get("OMP_NUM_THREADS"):
        parts.append(f"OMP_NUM_THREADS={threads}")
    # Where no network has run, torch is not loaded, and no GPU was used.
    if (devices := sys.modules.get("sclerobench.zoo.devices")) and (gpu := devices.gpu_name()):
        parts.append(gpu)
    return ", ".join(parts)


def _commit() -> str | None:
    """Of the checkout that this code runs from, marked where it has uncommitted changes."""
    checkout = shipped_folder("")
    if not (checkout / ".git").exists():
        return None
    command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=12"]
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None
