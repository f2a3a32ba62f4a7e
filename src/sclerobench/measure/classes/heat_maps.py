"""A picture of the places that spoke for a classifier's answer."""

import io

import numpy as np
from PIL import Image, ImageDraw

from sclerobench.core.opencv import cv2
from sclerobench.zoo.classifiers.classifier import HeatMap
from sclerobench.zoo.pixels import with_channels

_PANEL_SIDE = 384
_CAPTION_HEIGHT = 24


def draw_heat_map(heat_map: HeatMap, caption: str) -> bytes:
    """What the model saw, and beside it the places that spoke for its answer."""
    height, width = heat_map.heat.shape
    zoom = max(1, _PANEL_SIDE / max(height, width))
    size = (round(width * zoom), round(height * zoom))
    frame, heat = (cv2.resize(each, size) for each in heat_map)
    colour = cv2.applyColorMap((heat * 255).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    grey, opacity = with_channels(with_channels(frame, 1), 3), 0.25 + 0.5 * heat
    panels = np.hstack([frame, cv2.blendLinear(grey, colour, 1 - opacity, opacity)])
    picture = Image.fromarray(np.pad(panels, ((0, _CAPTION_HEIGHT), (0, 0), (0, 0))))
    ImageDraw.Draw(picture).text((6, size[1] + 3), caption, "white", font_size=15)
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=88)
    return stream.getvalue()
