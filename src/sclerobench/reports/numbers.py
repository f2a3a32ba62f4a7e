"""How values and intervals are written."""

from sclerobench.core.evidence import Estimate, Metric

UNDEFINED = "n/a"


def number(value: float | None, metric: Metric, *, signed: bool = False) -> str:
    if value is None or value != value:
        return UNDEFINED
    sign = "+" if signed or metric.better == "zero" else ""
    return f"{value:{sign}z,.{metric.decimals}f}"


def interval(estimate: Estimate, metric: Metric, *, signed: bool = False) -> str:
    if estimate.low is None:
        return ""
    low, high = (number(end, metric, signed=signed) for end in (estimate.low, estimate.high))
    return f"{low} to {high}"


def with_interval(estimate: Estimate | None, metric: Metric, *, signed: bool = False) -> str:
    if estimate is None:
        return UNDEFINED
    value, bounds = (
        number(estimate.value, metric, signed=signed),
        interval(estimate, metric, signed=signed),
    )
    return f"{value} ({bounds})" if bounds else value
