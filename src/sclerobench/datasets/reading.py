"""The one way in: any file or folder of labels to annotations or a data set."""

from dataclasses import replace
from pathlib import Path
from types import ModuleType

from sclerobench.catalog.cards import Task
from sclerobench.catalog.code import named_module
from sclerobench.core.annotations import Annotations
from sclerobench.core.boxes import Boxes
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import UnknownNameError
from sclerobench.core.files import existing
from sclerobench.core.masks import Masks
from sclerobench.datasets.assembling import assemble
from sclerobench.datasets.locating import ImageFinder
from sclerobench.datasets.manifest import read_manifest
from sclerobench.datasets.recognising import FORMATS, Recognised, recognise
from sclerobench.datasets.source import Source


def read_dataset(
    path: Path | str,
    *,
    format: str | None = None,
    images: Path | None = None,
    task: Task | None = None,
) -> Dataset:
    """Read labels as truth, with their images, splits and any further labellers.

    `images` is their folder, or other labels that give their sizes. With `task`, outlines are
    painted into masks for segmentation.
    """
    if format is not None and format.lower() not in FORMATS:
        adapter = _plug_in(format)
        if hasattr(adapter, "read_dataset"):
            dataset: Dataset = adapter.read_dataset(existing(path))
            return dataset
    return _read(existing(path), format, images, None, task, as_truth=True)


def read_annotations(
    path: Path | str,
    *,
    format: str | None = None,
    images: Path | None = None,
    like: Annotations | None = None,
) -> Annotations:
    """Read predictions or a labeller. `like`, the truth, gives what the format lacks."""
    task: Task | None = "segmentation" if isinstance(like, Masks) else None
    return _read(existing(path), format, images, like, task, as_truth=False).truth


def _read(
    path: Path,
    format: str | None,
    images: Path | None,
    like: Annotations | None,
    task: Task | None,
    *,
    as_truth: bool,
) -> Dataset:
    manifest = read_manifest(path)
    known = (*(like.samples if like is not None else ()), *manifest.samples)
    if images is not None and (images := existing(images)).is_file():
        known, images = known or read_dataset(images).samples, None
    if format is None or format.lower() in FORMATS:
        found = recognise(path, format, as_truth=as_truth)
    else:
        _plug_in(format)
        found = Recognised(format, "", [path], [])
    source = Source(
        root=path,
        files=found.files,
        layout=found.layout,
        images=ImageFinder(path, images),
        known=known,
        like=like,
        as_truth=as_truth,
    )
    parts = list(named_module("datasets.adapters", found.adapter).read(source))
    dataset = manifest.restore(assemble(source, parts))
    dataset = dataset.with_notices(*found.notices, *source.notices())
    if task == "segmentation" and isinstance(dataset.truth, Boxes):
        from sclerobench.datasets.painting import painted

        return replace(
            dataset,
            truth=painted(dataset.truth, path, like),
            labellers={name: painted(each, path, like) for name, each in dataset.labellers.items()},
        )
    return dataset


def _plug_in(name: str) -> ModuleType:
    try:
        return named_module("datasets.adapters", name)
    except UnknownNameError:
        raise UnknownNameError("format", name, FORMATS) from None
