"""The measures of agreement, in the order to show them, and the result of a test for bias."""

import math

import msgspec

from sclerobench.core.evidence import Metric

METRICS = {
    "agreement": Metric("Agreement", "higher", decimals=4),
    "pairwise_agreement": Metric("Agreement of two readers", "higher", decimals=4),
    "modal_agreement": Metric("Agreement with the modal age", "higher", decimals=4),
    "within_one": Metric("Agreement within 1", "higher", decimals=4),
    "ape": Metric("APE, %", "lower", high=math.inf, decimals=2),
    "acv": Metric("ACV, %", "lower", high=math.inf, decimals=2),
    "cohen_kappa": Metric("Cohen's kappa", "higher", low=-1, decimals=4),
    "fleiss_kappa": Metric("Fleiss' kappa", "higher", low=-1, decimals=4),
    "mean_difference": Metric("Mean difference", "zero", -math.inf, math.inf),
    "mean_gap": Metric("Mean absolute difference", "lower", high=math.inf),
    "lower_limit": Metric("Lower limit of agreement", "zero", -math.inf, math.inf),
    "upper_limit": Metric("Upper limit of agreement", "zero", -math.inf, math.inf),
    "r2": Metric("R2", "higher", decimals=4),
    "icc": Metric("ICC", "higher", low=-1, decimals=4),
}

TESTS = {
    "mcnemar": "McNemar",
    "evans_hoenig": "Evans-Hoenig",
    "bowker": "Bowker",
    "paired_t": "Paired t",
}


class BiasTest(msgspec.Struct, frozen=True):
    """All None where the readings leave the test undefined, as when none differ."""

    statistic: float | None = None
    df: int | None = None
    p: float | None = None
