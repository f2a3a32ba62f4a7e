"""Input past a documented limit is refused in one line, without being loaded."""

import struct
import tracemalloc
import zipfile
import zlib

import pytest
import roifile
from label_files import coco_document, put, read_dataset, voc_text, workbook

from sclerobench.core.errors import InputError
from sclerobench.core.files import MAX_ANNOTATION_BYTES
from sclerobench.datasets.parsers import MAX_UNPACKED_BYTES

LAUGHS = '<!DOCTYPE a [<!ENTITY a "ha"><!ENTITY b "&a;&a;&a;">]>' + voc_text("a.jpg", []).replace(
    "a.jpg", "&b;"
)


def sparse(path, start):
    with put(path, start).open("r+b") as file:
        file.truncate(MAX_ANNOTATION_BYTES + 1)
    return path


def bomb(path, member):
    """An archive whose directory promises more than the limit."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, "x")
        archive.filelist[0].file_size = MAX_UNPACKED_BYTES + 1
    return path


def vast_png(path, side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    chunks = (
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c))
        for c in (header, b"IDAT")
    )
    return put(path, b"\x89PNG\r\n\x1a\n" + b"".join(chunks))


def region(folder, segmentation, side=9):
    document = coco_document({"a": [("cod", 1, 1, 2, 2)]})
    document["images"][0] |= {"width": side, "height": side}
    document["annotations"][0]["segmentation"] = segmentation
    return put(folder / "a.json", document)


def workbook_with_entity(folder):
    plain = zipfile.ZipFile(workbook(folder / "plain.xlsx", [["x"]]))
    with plain, zipfile.ZipFile(folder / "a.xlsx", "w") as archive:
        for name in plain.namelist():
            archive.writestr(name, LAUGHS if name.endswith("sheet1.xml") else plain.read(name))
    return folder / "a.xlsx"


CASES = {
    "large JSON": (lambda f: sparse(f / "a.json", '{"images": ['), "the limit"),
    "large XML": (lambda f: sparse(f / "a.xml", "<annotation>"), "the limit"),
    "large table": (
        lambda f: sparse(f / "a.csv", "image,x,y\n" + "a,1,2\n" * 9000),
        "the limit",
    ),
    "deep JSON": (lambda f: put(f / "a.json", '{"images": [], "x": ' + "[" * 10**6), "nested"),
    "deep XML": (lambda f: put(f / "a.xml", "<annotation>" + "<a>" * 10**6), "nested"),
    "entities": (lambda f: put(f / "a.xml", LAUGHS), "entities"),
    "entities in UTF-16": (lambda f: put(f / "a.xml", LAUGHS.encode("utf-16")), "entities"),
    "entities in a workbook": (workbook_with_entity, "not a readable workbook"),
    "ROI archive": (lambda f: bomb(f / "a.zip", "a.roi"), "the limit"),
    "members": (lambda f: put(f / "a.zip", b"a.roi" + b"PK\1\2" * 70_000), "the limit"),
    "workbook": (lambda f: bomb(f / "a.xlsx", "xl/workbook.xml"), "the limit"),
    "pixels": (lambda f: vast_png(f / "a.png", 13_100), "170,000,000 pixels"),
    "far more pixels": (lambda f: vast_png(f / "a.png", 100_000), "170,000,000 pixels"),
    "canvas": (lambda f: region(f, [[0, 0, 5, 0, 5, 5]], 10**5), "170,000,000 pixels"),
    "runs": (lambda f: region(f, {"size": [10**5] * 2, "counts": "0"}), "170,000,000 pixels"),
    "wild vertex": (lambda f: region(f, [[0, 0, 1e9, 0, 5, 5]]), "far outside"),
    "frames": (
        lambda f: put(
            f / "a.xml",
            "<annotations><meta><task><stop_frame>1e12</stop_frame></task></meta></annotations>",
        ),
        "frames",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_refused_in_little_memory(tmp_path, name):
    make, cause = CASES[name]
    path = make(tmp_path)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause) as refusal:
            read_dataset(path, task="segmentation")
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    finally:
        tracemalloc.stop()
    assert path.name in str(refusal.value)


def test_an_archives_paths_are_never_used(bench, tmp_path):
    work = tmp_path / "a" / "b"
    work.mkdir(parents=True)
    with zipfile.ZipFile(work / "scale.zip", "w") as archive:
        archive.writestr("../../out.roi", roifile.ImagejRoi.frompoints([[1, 1], [5, 9]]).tobytes())
    assert bench("data", "convert", work / "scale.zip", "--out", work / "a.json").status == 0
    assert {each.name for each in tmp_path.rglob("*.*")} == {"scale.zip", "a.json"}
