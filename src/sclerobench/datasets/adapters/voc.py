"""Pascal VOC XML, one file an image, as LabelImg and SSCD use it."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sclerobench.core.boxes import Boxes
from sclerobench.core.files import write_file
from sclerobench.datasets.collecting import Collector, category, known_size
from sclerobench.datasets.numerals import machine_number, shortest
from sclerobench.datasets.output_names import image_names, rows_by_sample
from sclerobench.datasets.parsing import read_xml
from sclerobench.datasets.source import Part, Source

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(source: Source) -> Iterator[Part]:
    for file in source.files:
        root, marks = read_xml(file), Collector()
        sides = (root.findtext(f"size/{side}", "").strip() or "0" for side in ("width", "height"))
        size = known_size(*(machine_number(side, f"{file}, <size>") for side in sides))
        marks.image(source.image_of(file, root.findtext("filename")), size)
        for number, item in enumerate(root.findall("object"), 1):
            place = f"{file}, object {number}"
            if (box := item.find("bndbox")) is None:
                source.pass_over("object with no <bndbox>", file.name)
                continue
            score = item.findtext("score") or item.findtext("confidence")
            marks.box(
                place,
                category(item.findtext("name")),
                [machine_number(box.findtext(corner), place) for corner in _CORNERS],
                score=machine_number(score, place) if score else None,
                ignore=item.findtext("difficult", "").strip().lower() in ("1", "true"),
            )
        yield Part(file, marks.boxes())


def write_voc(boxes: Boxes, folder: Path, *, overwrite: bool = False) -> list[Path]:
    """Write one file a sample, named after its image. Scores go in a <score> of each object."""
    written = []
    for index, (name, rows) in enumerate(
        zip(image_names(boxes.samples), rows_by_sample(boxes), strict=True)
    ):
        root = Element("annotation")
        _add(root, filename=name)
        width, height = boxes.samples[index].size or (0, 0)
        _add(SubElement(root, "size"), width=width, height=height, depth=3)
        for row in rows:
            item = SubElement(root, "object")
            ignored = any(each is not None and each[row] for each in (boxes.ignore, boxes.crowd))
            kind = boxes.classes[boxes.label[row]]
            _add(item, name=kind, pose="Unspecified", truncated=0, difficult=int(ignored))
            if boxes.score is not None:
                _add(item, score=shortest(boxes.score[row]))
            corners = map(shortest, boxes.xyxy[row])
            _add(SubElement(item, "bndbox"), **dict(zip(_CORNERS, corners, strict=True)))
        indent(root, "\t")
        written.append(folder / Path(name).with_suffix(".xml"))
        write_file(written[-1], tostring(root, encoding="unicode") + "\n", overwrite=overwrite)
    return written


def _add(parent: Element, **values: object) -> None:
    for tag, value in values.items():
        # XML has no way to hold control characters.
        SubElement(parent, tag).text = "".join(c if c >= " " else " " for c in str(value))
