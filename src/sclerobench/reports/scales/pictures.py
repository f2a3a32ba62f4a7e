"""The files that show one scale."""

from sclerobench.core.arrays import Array
from sclerobench.measure.scales.reading import Reading
from sclerobench.reports.scales.overlay import draw_overlay


def draw_pictures(scale_id: str, grey: Array, reading: Reading) -> dict[str, bytes]:
    """An overlay, and a figure if anything was measured."""
    # Imported here, so that a rerun with nothing to draw does not wait for matplotlib.
    from sclerobench.reports.scales.figure import draw_figure

    files = {f"overlays/{scale_id}.jpg": draw_overlay(grey, reading)}
    if reading.transects:
        files[f"figures/{scale_id}.png"] = draw_figure(scale_id, reading)
    return files
