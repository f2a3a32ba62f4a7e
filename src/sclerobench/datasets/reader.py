"""Reads boxes, points, lines, outlines or masks, from a file or folder in any format."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import msgspec
import numpy as np

from sclerobench.catalog.lookup import named_module
from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, UnknownNameError, counted, some_of
from sclerobench.core.files import existing, list_files
from sclerobench.core.names import fold, name_parts, sample_ids, stem_key
from sclerobench.datasets.adapters import porites
from sclerobench.datasets.drafts import is_draft
from sclerobench.datasets.formats import FORMATS, MANIFEST, Recognised, recognise
from sclerobench.datasets.image_finder import ImageFinder, full_path, listed_splits, split_among
from sclerobench.datasets.manifest import LABELLERS, read_manifest
from sclerobench.datasets.source import Part, Source
from sclerobench.datasets.table_columns import Columns
from sclerobench.tasks.detection.annotations import Boxes, Category


def read_dataset(
    path: Path | str,
    *,
    format: str | None = None,
    images: Path | None = None,
    columns: Columns | None = None,
    stitch: bool = True,
) -> Dataset:
    """Read labels as truth, with their images, their splits and any labellers that they name.

    `images` is their folder, or other labels that give their sizes. `columns` names the column or
    attribute for a role, such as {"score": "det_score"}. Unless `stitch` is off, the coral paper's
    overlapping patches become whole regions.
    """
    path = existing(path)
    if format in (None, "porites") and path.is_dir() and porites.recognises(path):
        format = "porites" if stitch else None
    if format and format.lower() not in FORMATS and hasattr(_adapter(format), "read_dataset"):
        dataset: Dataset = _adapter(format).read_dataset(path)
        return dataset
    return _read(path, format, images, columns or {}, None, as_truth=True, by_person=True)


def read_annotations(
    path: Path | str,
    *,
    format: str | None = None,
    images: Path | None = None,
    columns: Columns | None = None,
    like: Annotations | None = None,
    by_person: bool = False,
) -> Annotations:
    """Read a model's predictions, or a person's marks. `like`, the truth, gives what they lack."""
    path, columns = existing(path), columns or {}
    return _read(path, format, images, columns, like, as_truth=False, by_person=by_person).truth


def _read(
    path: Path,
    format: str | None,
    images: Path | None,
    columns: Columns,
    like: Annotations | None,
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
    dataset = manifest.restore(_assembled(source, list(_adapter(found.adapter).read(source))))
    return dataset.with_notices(*found.notices, *source.notices())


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


def _assembled(source: Source, parts: Sequence[Part]) -> Dataset:
    """Each image's truth is by the first labeller who marked it. The others stay by name."""
    if not parts:
        raise InputError(f"{source.root}: it has no labelled images.")
    by_labeller: dict[str | None, list[Part]] = defaultdict(list)
    for part in _identified(source, parts):
        by_labeller[part.labeller].append(part)
    truth, labellers, taken = [], {}, set[str]()
    for name, own in by_labeller.items():
        marks = _joined(source, own)
        first = [index for index, each in enumerate(marks.samples) if each.id not in taken]
        again = [index for index, each in enumerate(marks.samples) if each.id in taken]
        taken.update(each.id for each in marks.samples)
        truth.append(Part(source.root, marks.select(first) if again else marks))
        if again:
            labellers[str(name)] = marks.select(again)
    name = full_path(source.root).name if source.root.is_dir() else source.root.stem
    simulated = any(part.simulated for part in parts)
    dataset = Dataset(
        name=name, truth=_joined(source, truth), labellers=labellers, simulated=simulated
    )
    if source.as_truth:
        _remark_on_unlabelled(source, dataset.samples)
    if not labellers:
        return dataset
    others = (f"labeller:{k} ({counted(len(v.samples), 'image')})" for k, v in labellers.items())
    return dataset.with_notices(
        f"{source.root.name}: several people marked the same images. The truth is by the first "
        f"of {some_of(by_labeller)} who marked each one. The others can be scored as "
        f"{some_of(others)}."
    )


def _identified(source: Source, parts: Sequence[Part]) -> list[Part]:
    """Give every sample its id, its image and its split."""
    homes, listed = _homes(source, parts), listed_splits(source.root)
    # The label file's folder tells train/a.jpg from val/a.jpg.
    names = [homes[p.file] + s.file for p in parts for s in p.marks.samples if s.file]
    ids = iter(sample_ids(names))
    identified = []
    for part in parts:
        split = split_among(homes[part.file].split("/")) or listed.get(stem_key(part.file.stem))
        samples = tuple(
            _located(source, part, s, next(ids), split) if s.file else s for s in part.marks.samples
        )
        identified.append(part._replace(marks=replace(part.marks, samples=samples)))
    return identified


def _homes(source: Source, parts: Sequence[Part]) -> dict[Path, str]:
    """Each file's folders within the root, then any split in its name (instances_val2017)."""
    homes = {}
    for file, marks, *_ in parts:
        folders = list(file.parts[len(source.root.parts) : -1])
        # A file that is named after its image, such as test_1.xml, names no split.
        words = _words(file.stem)
        image = _words(stem_key(marks.samples[0].id)) if len(marks.samples) == 1 else None
        of_one_image = image is not None and set(image) <= set(words)
        if len(source.files) > 1 and not of_one_image and not split_among(folders):
            folders += filter(None, [split_among(words)])
        homes[file] = "".join(folder + "/" for folder in folders)
    return homes


def _words(name: str) -> list[str]:
    return re.split(r"[\W_]", fold(name))


def _located(source: Source, part: Part, sample: Sample, name: str, split: str | None) -> Sample:
    assert sample.file
    path = sample.path or (source.images.find(sample.file, part.file) if source.as_truth else None)
    if split is None and ("/" in sample.file or "\\" in sample.file):
        # Only a relative path counts: D:/test/scales says nothing about a split.
        *folders, _ = name_parts(sample.file)
        split = split_among(folders) if folders[0] and ":" not in folders[0] else None
    return msgspec.structs.replace(sample, id=name, path=path, split=sample.split or split)


def _joined(source: Source, parts: Sequence[Part]) -> Annotations:
    files: dict[str, Path] = {}
    for part in parts:
        for sample in part.marks.samples:
            if not sample.id:
                raise InputError(f"{part.file}: an image has no name. Name or remove it.")
            if sample.id in files:
                both = " and ".join(dict.fromkeys(map(str, (files[sample.id], part.file))))
                raise InputError(f"{both}: the image '{sample.id}' is listed twice. Keep one.")
            files[sample.id] = part.file
    sets = [part.marks for part in parts]
    marks = sets[0] if len(sets) == 1 else sets[0].concatenate(sets)
    if not isinstance(marks, Boxes):
        return marks
    if marks.score is not None and len(unscored := np.flatnonzero(np.isnan(marks.score))):
        image = marks.samples[marks.sample[unscored[0]]].id
        if not source.by_person:
            raise InputError(
                f"{files[image]}: an object on '{image}' has no score, though others do. "
                "Give every object a score, or none."
            )
        # Labelling tools keep the score of a suggestion that the person accepted.
        marks = replace(marks, score=None).with_notices(
            f"{source.root.name}: only some objects have a score, so no score was used."
        )
    lists = {each.classes for each in sets if isinstance(each, Boxes)}
    return _one_class_a_name(marks) if len(lists) > 1 else marks


def _one_class_a_name(boxes: Boxes) -> Boxes:
    """Files may number one class differently, and then the number means nothing."""
    uses = Counter(each.name for each in boxes.classes if each.name)
    merged = [Category(each.name) if uses[each.name or ""] > 1 else each for each in boxes.classes]
    classes = {each: index for index, each in enumerate(dict.fromkeys(merged))}
    if len(classes) == len(merged):
        return boxes
    label = np.array([classes[each] for each in merged])[boxes.label]
    return replace(boxes, classes=tuple(classes), label=label)


def _remark_on_unlabelled(source: Source, samples: Sequence[Sample]) -> None:
    labelled = {sample.path for sample in samples if sample.path}
    if not labelled or source.root.is_file():
        return
    folders = {path.parent for path in labelled}
    for paths in source.images.by_stem.values():
        for path in paths:
            if path.parent in folders and path not in labelled:
                source.remark("image", "with no labels will not be used:", path.name)
