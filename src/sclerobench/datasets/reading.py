"""The one way in: any file or folder of labels to annotations or a data set."""

from dataclasses import replace
from pathlib import Path
from types import ModuleType

from sclerobench.catalog.cards import Task
from sclerobench.catalog.code import named_module
from sclerobench.core.annotations import Annotations
from sclerobench.core.boxes import Boxes
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, UnknownNameError, counted, some_of
from sclerobench.core.files import existing, list_files
from sclerobench.core.identities import Identities
from sclerobench.core.labels import Labels
from sclerobench.core.masks import Masks
from sclerobench.datasets.adapters import porites
from sclerobench.datasets.assembling import assemble
from sclerobench.datasets.drafts import is_draft
from sclerobench.datasets.identities.answers import read_answers
from sclerobench.datasets.identities.finding import read_identities, reads_identities
from sclerobench.datasets.labels.crops import cropped
from sclerobench.datasets.labels.finding import is_label_format, read_labels
from sclerobench.datasets.locating import ImageFinder
from sclerobench.datasets.manifest import LABELLERS, read_manifest
from sclerobench.datasets.recognising import FORMATS, MANIFEST, Recognised, recognise
from sclerobench.datasets.source import Source
from sclerobench.datasets.table_columns import Columns


def read_dataset(
    path: Path | str,
    *,
    format: str | None = None,
    images: Path | None = None,
    task: Task | None = None,
    stitch: bool = True,
    columns: Columns | None = None,
) -> Dataset:
    """Read labels as truth, with their images, splits and any further labellers.

    `images` is their folder, or other labels that give their sizes. For the `task` of
    segmentation, outlines are painted into masks, and for classification boxes are cropped.
    Unless `stitch` is off, the coral paper's overlapping patches become whole regions.
    `columns` names the column or attribute for a role, such as {"score": "det_score"}.
    """
    path = existing(path)
    manifest = read_manifest(path)
    ours = (path / MANIFEST).is_file()
    if format in (None, "porites") and path.is_dir() and porites.recognises(path):
        format = "porites" if stitch else None
    format = format or (manifest.format if ours else None)
    dataset = _read_truth(path, format, images and existing(images), task, columns or {})
    dataset = replace(dataset, simulated=dataset.simulated or (ours and manifest.simulated))
    folders = manifest.labellers if ours else {}
    labellers = {
        name: read_annotations(
            path / LABELLERS / Path(folder).name, like=dataset.truth, by_person=True
        )
        for name, folder in folders.items()
    }
    return replace(dataset, labellers={**dataset.labellers, **labellers})


def _read_truth(
    path: Path, format: str | None, images: Path | None, task: Task | None, columns: Columns
) -> Dataset:
    if reads_identities(format, task):
        return read_identities(path, format, images, columns)
    if task == "classification" or is_label_format(format):
        labelled = read_labels(path, format, images, None, columns)
        return labelled or cropped(
            read_dataset(path, format=format, images=images, columns=columns)
        )
    if format and format.lower() not in FORMATS and hasattr(_adapter(format), "read_dataset"):
        dataset: Dataset = _adapter(format).read_dataset(path)
        return dataset
    return _read(path, format, images, None, task, columns, as_truth=True, by_person=True)


def read_annotations(
    path: Path | str,
    *,
    format: str | None = None,
    images: Path | None = None,
    like: Annotations | None = None,
    columns: Columns | None = None,
    by_person: bool = False,
) -> Annotations:
    """Read a model's predictions, or a person's marks. `like`, the truth, gives what they lack."""
    path, columns = existing(path), columns or {}
    if isinstance(like, Identities):
        return read_answers(path, format, like, columns)
    if isinstance(like, Labels):
        labelled = read_labels(path, format, None, like, columns, by_person=by_person)
        return (labelled or cropped(read_dataset(path, format=format, columns=columns))).truth
    task: Task | None = "segmentation" if isinstance(like, Masks) else None
    return _read(
        path, format, images, like, task, columns, as_truth=False, by_person=by_person
    ).truth


def _read(
    path: Path,
    format: str | None,
    images: Path | None,
    like: Annotations | None,
    task: Task | None,
    columns: Columns,
    *,
    as_truth: bool,
    by_person: bool,
) -> Dataset:
    manifest = read_manifest(path)
    known = like.samples if like is not None else tuple(manifest.samples)
    if images is not None and (images := existing(images)).is_file():
        known, images = known or read_dataset(images).samples, None
    files = list_files(path) if path.is_dir() else [path]
    if (path / MANIFEST).is_file():
        files = [file for file in files if not file.is_relative_to(path / LABELLERS)]
    format = format or manifest.format
    if format is None or format.lower() in FORMATS or not hasattr(_adapter(format), "read"):
        wanted = format if format and format.lower() in FORMATS else None
        found = recognise(path, files, wanted, as_truth=as_truth, roles=columns)
    else:
        found = Recognised(format, "", files, [])
    found = _without_drafts(path, found) if by_person else found
    source = Source(
        root=path,
        files=found.files,
        layout=found.layout,
        images=ImageFinder(path, images),
        known=known,
        like=like,
        as_truth=as_truth,
        by_person=by_person,
        columns=columns,
    )
    dataset = manifest.restore(assemble(source, list(_adapter(found.adapter).read(source))))
    dataset = dataset.with_notices(*found.notices, *source.notices())
    if task != "segmentation" or not isinstance(dataset.truth, Boxes):
        return dataset
    from sclerobench.datasets.painting import painted

    truth = painted(dataset.truth, path, like)
    labellers = {
        name: painted(marks, path, truth)
        for name, marks in dataset.labellers.items()
        if isinstance(marks, Boxes)
    }
    return replace(dataset, truth=truth, labellers=labellers)


def _without_drafts(path: Path, found: Recognised) -> Recognised:
    """A model's marks that nobody has reviewed are not a person's."""
    drafts = dict.fromkeys(filter(is_draft, found.files))
    if not drafts:
        return found
    if len(drafts) == len(found.files):
        raise InputError(
            f"{path} holds only a model's marks that nobody has reviewed. Check and save each "
            "file in LabelImg or ImageJ first."
        )
    notice = (
        f"{path.name}: left out {counted(len(drafts), 'file')} that nobody has reviewed: "
        f"{some_of(file.name for file in drafts)}."
    )
    reviewed = [file for file in found.files if file not in drafts]
    return found._replace(files=reviewed, notices=[*found.notices, notice])


def _adapter(name: str) -> ModuleType:
    try:
        return named_module("datasets.adapters", name)
    except UnknownNameError:
        raise UnknownNameError("format", name, FORMATS) from None
