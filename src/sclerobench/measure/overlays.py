"""What every overlay ends with: a scale bar, and its JPEG. Colours are blue, green, red."""

import math

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2

FONT = cv2.FONT_HERSHEY_SIMPLEX
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)


def draw_scale_bar(picture: Array, zoom: float, mm_per_pixel: float | None) -> None:
    """In the lower left corner of the image's `zoom`-times view. It is in pixels without a size."""
    height, width = picture.shape[:2]
    unit_px = zoom / (mm_per_pixel or 1)
    length = _round_length(width / 5 / unit_px)
    text = f"{length:g} {'mm' if mm_per_pixel else 'px'}"
    size = min(max(width / 1600, 0.4), 3)
    weight, gap = round(size + 0.3), round(12 * size)
    (text_width, text_height), _ = cv2.getTextSize(text, FONT, size, weight)
    bar = round(length * unit_px)
    top = height - 3 * gap - text_height
    picture[max(top - gap // 2, 0) :, : max(bar, text_width) + 2 * gap] = _WHITE
    picture[height - gap - gap // 2 : height - gap, gap : gap + bar] = _BLACK
    cv2.putText(picture, text, (gap, height - 2 * gap), FONT, size, _BLACK, weight, cv2.LINE_AA)


def jpeg_bytes(picture: Array) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


def _round_length(most: float) -> float:
    """The largest of 1, 2, 5, 10, 20 and so on that is not above `most`."""
    power = 10.0 ** math.floor(math.log10(most))
    return power * max(step for step in (1, 2, 5) if step == 1 or step * power <= most)
