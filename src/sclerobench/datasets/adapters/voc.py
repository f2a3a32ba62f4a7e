"""Pascal VOC XML, with one file for each image, as LabelImg and SSCD use it."""

import math
from collections.abc import Iterator
from itertools import chain
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sclerobench.datasets.numerals import machine_number, shortest
from sclerobench.datasets.parsers import read_xml
from sclerobench.datasets.shapes import Collector, category, known_size
from sclerobench.datasets.source import Part, Source
from sclerobench.tasks.detection.annotations import Boxes

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_ROTATED = ("cx", "cy", "w", "h", "angle")


def read(source: Source) -> Iterator[Part]:
    for file in source.files:
        root, marks = read_xml(file), Collector()
        sides = (root.findtext(f"size/{side}", "").strip() or "0" for side in ("width", "height"))
        size = known_size(*(machine_number(side, f"{file}, <size>") for side in sides))
        marks.image(source.image_of(file, root.findtext("filename")), size)
        for number, item in enumerate(root.findall("object"), 1):
            if item.find("bndbox") is None and item.find("robndbox") is None:
                source.skip_shape("object with no <bndbox>", file.name)
            else:
                _add_object(source, marks, item, f"{file}, object {number}")
        yield Part(file, marks.boxes())


def _add_object(source: Source, marks: Collector, item: Element, place: str) -> None:
    values: dict[str, str | None] = {**item.attrib}
    boxes = (*item.findall("bndbox"), *item.findall("robndbox"))
    for each in chain(item, *boxes):
        if each.tag not in ("bndbox", "robndbox", "attributes", "part"):
            values[each.tag] = each.tag if len(each) else each.text
    for group in item.findall("attributes"):  # As CVAT writes them.
        values |= {x.findtext("name", ""): x.findtext("value") for x in group.findall("attribute")}
    if item.find("robndbox") is None:
        corners = [machine_number(values.pop(name, None), place) for name in _CORNERS]
        degrees = machine_number(values.pop("rotation", None) or "0", place)
    else:  # As roLabelImg writes it.
        x, y, w, h, radians = (machine_number(values.pop(name, None), place) for name in _ROTATED)
        corners, degrees = [x - w / 2, y - h / 2, x + w / 2, y + h / 2], math.degrees(radians)
    values.pop("name", None)
    traits = source.attributes.traits(values, place)
    marks.box(place, category(item.findtext("name")), corners, degrees, **traits)


def voc_xml(boxes: Boxes, image_name: str) -> str:
    """The file for the boxes of one sample. Scores go in a <score> of each object."""
    root = Element("annotation")
    _add(root, filename=image_name)
    width, height = boxes.samples[0].size or (0, 0)
    _add(SubElement(root, "size"), width=width, height=height, depth=3)
    for row, ignored in enumerate(boxes.uncounted):
        item, name = SubElement(root, "object"), boxes.classes[boxes.label[row]]
        _add(item, name=name, pose="Unspecified", truncated=0, difficult=int(ignored))
        if boxes.score is not None:
            _add(item, score=shortest(boxes.score[row]))
        corners = map(shortest, boxes.xyxy[row])
        _add(SubElement(item, "bndbox"), **dict(zip(_CORNERS, corners, strict=True)))
    indent(root, "\t")
    return tostring(root, encoding="unicode") + "\n"


def _add(parent: Element, **values: object) -> None:
    for tag, value in values.items():
        # XML has no way to hold control characters.
        SubElement(parent, tag).text = "".join(c if c >= " " else " " for c in str(value))
