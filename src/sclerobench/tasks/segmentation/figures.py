"""The figures of segmentation: masks over the image, and the scores at nine thresholds."""

import numpy as np

from sclerobench.core.arrays import Bools, Floats
from sclerobench.stats.estimates import estimate
from sclerobench.tasks.figures import Figures, Overlay, Shown, Side
from sclerobench.tasks.segmentation.annotations import Masks, binarised

_THRESHOLDS = np.linspace(0.9, 0.1, 9).tolist()


class MaskFigures(Figures[Masks, Masks]):
    def precision_recall(self, run: Shown[Masks, Masks]) -> Floats | None:
        outputs = (each for each in run.marks.arrays if each is not None)
        has_truth = any(each is not None for each in run.truth.arrays)
        if not (has_truth and any(((x > 0) & (x < x.max())).any() for x in outputs)):
            return None
        found = [estimate(run.at_threshold(each), None) for each in _THRESHOLDS]
        return np.array([[x[name].value for x in found] for name in ("recall", "precision")], float)

    def overlay(self, run: Shown[Masks, Masks], index: int) -> Overlay:
        masks: dict[Side, Bools] = {}
        if (output := run.marks.arrays[index]) is not None:
            masks["prediction"] = binarised(output, run.threshold)
        if run.truth.arrays[index] is not None:
            masks["truth"] = run.truth.boundaries(index)[0]
        return Overlay(masks=masks)


FIGURES = MaskFigures()
