"""The headings that tables of marks use, as `tables.column_key` spells them."""

from collections.abc import Collection, Mapping, Sequence

Columns = Mapping[str, str | Sequence[str]]
"""Each role's heading, as the user names it. Of several, a table uses the one that it has."""

IMAGE = (
    *("imgid", "imagepath", "imagefile", "imagename", "filename", "filepath", "image", "img"),
    *("imageid", "file", "path", "photo", "frame"),
)
CLASS = (
    *("classname", "labelname", "categoryname", "class", "category", "label", "name", "species"),
    *("classid", "categoryid", "counter"),
)
SCORE = ("score", "confidence", "conf", "probability", "prob", "scores")
IGNORE = ("difficult", "ignore")
CROWD = ("iscrowd", "isgroupof")
LABELLER = ("labeller", "labeler", "annotator", "reader", "observer")
IMAGE_SIZE = (("imagewidth", "imageheight"), ("imgwidth", "imgheight"), ("width", "height"))

_SIZES = (("bboxwidth", "bboxheight"), ("bboxw", "bboxh"), ("w", "h"), ("width", "height"))
_TOP_LEFTS = (("xmin", "ymin"), ("left", "top"), ("bx", "by"), ("bboxx", "bboxy"), ("x1", "y1"))
_CENTRES = (
    *(("xcenter", "ycenter"), ("xcentre", "ycentre"), ("centerx", "centery")),
    *(("centrex", "centrey"), ("cx", "cy"), ("xc", "yc")),
)
GEOMETRIES: list[tuple[str, tuple[str, ...]]] = [
    ("xyxy", ("xmin", "ymin", "xmax", "ymax")),
    ("xyxy", ("left", "top", "right", "bottom")),
    ("xyxy", ("xtl", "ytl", "xbr", "ybr")),
    ("xyxy", ("x1", "y1", "x2", "y2")),
    *(("xywh", corner + size) for corner in _TOP_LEFTS for size in _SIZES),
    *(("cxcywh", centre + size) for centre in _CENTRES for size in _SIZES),
    *(("doubtful", ("x", "y", *size)) for size in _SIZES),
    *(("point", pair) for pair in (("x", "y"), *_CENTRES, ("xm", "ym"))),
]
"""How to read the coordinates, and their headings. The first that a table has is used."""


# What ImageJ's Measure and Cell Counter add. The first, with no heading, numbers the rows.
_MEASUREMENTS = ("", "area", "mean", "stddev", "min", "max", "angle", "length", "count", "type")
_COORDINATES = [name for _, names in GEOMETRIES for name in names]
KNOWN = frozenset((*CLASS, *SCORE, *IGNORE, *CROWD, *LABELLER, *_MEASUREMENTS, *_COORDINATES))


def geometry_of(keys: Collection[str]) -> tuple[str, tuple[str, ...]] | None:
    return next((each for each in GEOMETRIES if all(name in keys for name in each[1])), None)


def has_marks(keys: Collection[str]) -> bool:
    return geometry_of(keys) is not None
