"""A folder for each class, with or without train, val and test folders round or inside them."""

from pathlib import Path

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import list_files
from sclerobench.core.labels import Labels, class_name
from sclerobench.core.naming import IMAGE_SUFFIXES, sample_ids
from sclerobench.datasets.locating import split_among, split_named


def read_class_folders(root: Path) -> Dataset:
    """An image's class is its first folder that names no split. A folder below it is `folder`."""
    root = root.absolute()
    placed, loose = {}, []
    for file in list_files(root, IMAGE_SUFFIXES):
        parts = file.relative_to(root).parts[:-1]
        if folders := [part for part in parts if not split_named(part)]:
            placed[file] = (folders, split_among(parts))
        else:
            loose.append(file.name)
    if not placed:
        raise InputError(
            f"{root}: no class labels here. Put the images in a folder for each class, or give a "
            "table with the columns image and label."
        )
    files = [file.relative_to(root).as_posix() for file in placed]
    samples = [
        Sample(name, file, path=path, split=split, strata=_strata(folders))
        for name, file, (path, (folders, split)) in zip(
            sample_ids(files), files, placed.items(), strict=True
        )
    ]
    labels = Labels.from_names(samples, [class_name(each[0]) for each, _ in placed.values()])
    if loose:
        labels = labels.with_notices(
            f"{root.name}: {counted(len(loose), 'image')} in no class's folder left out: "
            f"{some_of(loose)}."
        )
    return Dataset(name=root.name, truth=labels)


def _strata(folders: list[str]) -> dict[str, str]:
    return {"folder": folders[1]} if len(folders) > 1 else {}
