"""OpenCV and Pillow read on through a JPEG's damaged stretch, and shift all that follows it."""

import re

import simplejpeg

# Sound files draw other warnings from libjpeg, such as of a few spare bytes.
_DAMAGE = re.compile(
    r"premature end|bad \w+ code|instead of RST|\d\d extraneous|unsupported (marker|JPEG process)"
    r"|file structure|bogus|inconsistent progression",
    re.IGNORECASE,
)
_PADDED_END = bytes(8) + b"\xff\xd9"


def is_garbled(jpeg: bytes) -> bool:
    """A JPEG has no checksum, so damage that leaves valid codes still passes."""
    try:
        simplejpeg.decode_jpeg_header(jpeg, strict=True)
    except ValueError:
        # Only the first warning is told, and many a camera's header draws one.
        return False
    try:
        # At the smallest size, which is the least work that still reads every code.
        simplejpeg.decode_jpeg(jpeg, "GRAY", min_height=1, min_width=1, min_factor=8, strict=True)
    except ValueError as warning:
        padded = "before marker 0xd9" in str(warning) and _PADDED_END in jpeg
        return bool(_DAMAGE.search(str(warning))) and not padded
    return False
