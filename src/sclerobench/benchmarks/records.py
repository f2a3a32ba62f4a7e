"""Run records: a contender's marks, their evidence, and where they came from."""

import os
import platform
import re
import subprocess
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from sclerobench.benchmarks.entry import Entry, Kind
from sclerobench.benchmarks.leakage import hashes_of
from sclerobench.benchmarks.result import Result, Scored
from sclerobench.catalog.code import named_module
from sclerobench.core.annotations import Sample
from sclerobench.core.codec import decode, decode_annotations, encode
from sclerobench.core.errors import InputError
from sclerobench.core.evidence import Evidence
from sclerobench.core.files import read_bytes, write_file
from sclerobench.core.folders import shipped_folder
from sclerobench.core.provenance import ModelInfo

FORMAT = "sclerobench-runs"
FORMAT_VERSION = 1
_LIBRARIES = ("sclerobench", "numpy", "torch", "mmdet", "mmsegmentation", "mmengine")


class Provenance(msgspec.Struct, frozen=True, kw_only=True):
    time: str
    versions: dict[str, str]
    commit: str | None
    hardware: str
    card_versions: dict[str, int]
    truth_hash: str


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """One contender on one data set. It holds no truth, user name or absolute path."""

    result: Result
    provenance: Provenance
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
    """None for predictions that someone else published."""
    image_hashes: dict[str, tuple[str, ...]] = {}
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

    def evidence(self) -> Evidence:
        kind: type[Evidence] = named_module("evaluators", self.protocol).EVIDENCE
        return decode(self.packed_evidence, kind)

    def entry(self) -> Entry:
        """The marks, to be scored afresh."""
        if self.predictions is None:
            raise InputError(
                f"The record of {self.model.name} holds evidence only. Give its predictions."
            )
        tuned = self.result.threshold_source != "the benchmark's card"
        return Entry(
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
            image_hashes=self.image_hashes,
            unlisted=self.unlisted,
        )


class _Header(msgspec.Struct):
    format: str
    version: int


class _File(_Header):
    runs: list[Run]


def record(scored: Scored) -> Run:
    exam, entry = scored.exam, scored.entry
    cards = {"benchmark": exam.benchmark, "dataset": exam.card, "evaluator": exam.evaluator}
    marks = replace(scored.marks, samples=tuple(map(_bare, scored.marks.samples)), notices=())
    return Run(
        # Notices may quote the user's paths.
        result=msgspec.structs.replace(scored.result, notices=()),
        provenance=Provenance(
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            versions=_versions(),
            commit=_commit(),
            hardware=_hardware(),
            card_versions={name: card.version for name, card in cards.items() if card},
            truth_hash=exam.dataset.truth.fingerprint(),
        ),
        kind=entry.kind,
        cross_validated=entry.cross_validated,
        seconds_per_image=entry.seconds_per_image,
        protocol=exam.evaluator.protocol,
        specimens=scored.specimens,
        ids=[sample.id for sample in scored.truth.samples],
        model=entry.info,
        packed_evidence=encode(scored.evidence),
        predictions=None if entry.kind == "published" else encode(marks),
        # A simulator's pixels may round differently on another machine.
        image_hashes={
            each.id: hashes_of(each.path)
            for each in scored.truth.samples
            if each.path and not exam.dataset.simulated
        },
        unlisted=scored.unlisted,
    )


def save_runs(runs: list[Run], path: Path, *, overwrite: bool = False) -> list[Path]:
    """Into one .json file, or else into a folder with a file for each run."""
    files = {path: runs} if path.suffix.lower() == ".json" else {}
    files = files or {path / f"{run.row}.json": [run] for run in runs}
    for file, held in files.items():
        content = msgspec.json.encode(_File(FORMAT, FORMAT_VERSION, held))
        write_file(file, content + b"\n", overwrite=overwrite)
    return list(files)


def is_record(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(200)


def read_runs(path: Path) -> list[Run]:
    content = read_bytes(path)
    try:
        header = msgspec.json.decode(content, type=_Header)
        if (header.format, header.version) != (FORMAT, FORMAT_VERSION):
            raise InputError(
                f"{path}: format {header.format} {header.version}, but this sclerobench reads "
                f"{FORMAT} {FORMAT_VERSION}. Use the release that wrote it."
            )
        return msgspec.json.decode(content, type=_File).runs
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: not a whole run record ({error}).") from error


def _bare(sample: Sample) -> Sample:
    """Annotation files may name an image by its whole path."""
    return Sample(sample.id, sample.file and sample.id, sample.key, sample.size)


def _file_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "-", text).strip("-") or "unnamed"


def _hardware() -> str:
    parts = [f"{platform.system()} {platform.machine()}", f"{os.cpu_count()} CPU cores"]
    if threads := os.environ.get("OMP_NUM_THREADS"):
        parts.append(f"OMP_NUM_THREADS={threads}")
    return ", ".join(parts)


def _versions() -> dict[str, str]:
    from importlib.metadata import version

    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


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
