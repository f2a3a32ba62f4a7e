"""What `bench measure eggs` and `bench measure origin` show: a summary, and heat maps."""

import io

import numpy as np
from PIL import Image, ImageDraw

from sclerobench.core.errors import counted
from sclerobench.core.opencv import cv2
from sclerobench.measure.classes.run import Classified
from sclerobench.measure.classes.screening import Screening
from sclerobench.reports.document import Block, Table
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


def summary_blocks(run: Classified) -> list[Block]:
    classes, counts = run.rows.classes, run.counts
    rows = [[name, f"{counts['ok', name]:,}", f"{counts['check', name]:,}"] for name in classes]
    left, aside = (sum(counts[status, name] for name in classes) for status in ("ok", "check"))
    batch = run.rows.batch
    reused = f" ({batch.reused:,} from an earlier run)" if batch.reused else ""
    return [
        Table(["Prediction", "Left to the model", "To check"], rows),
        f"{counted(len(batch.samples), 'image')}{reused}: {counted(left, 'answer')} left to the "
        f"model, {aside:,} for a person to check, {run.failed:,} failed.",
        *_screening_blocks(run.rows.screening),
        f"The table is {run.out / 'predictions.csv'}.",
    ]


def _screening_blocks(screening: Screening) -> list[Block]:
    rows = [
        [
            f"{each.error_rate * 100:g}%" + " (chosen)" * (each == screening.chosen),
            "never" if each.confidence is None else f"{each.confidence:.3f}",
            f"{each.share:.0%}",
            "" if each.observed_error is None else f"{each.observed_error:.1%}",
        ]
        for each in screening.by_rate
    ]
    by_class = (f"{name} {wrong} of {left:,}" for name, (left, wrong) in screening.by_class.items())
    return [
        f"On {counted(screening.held_out, 'labelled image')} that were held out in training, with "
        "a 95% bound on the errors within the rate:",
        Table(["Error rate", "From confidence", "Left to the model", "Errors seen"], rows),
        "They cannot vouch for any answer at the chosen rate. Label more specimens, or raise "
        "--error-rate."
        if screening.chosen.confidence is None
        else f"Errors by true class among those left to the model: {'; '.join(by_class)}.",
    ]
