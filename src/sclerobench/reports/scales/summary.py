"""A run in a few lines, with the scales that need attention first."""

from heapq import nsmallest

from sclerobench.core.errors import counted
from sclerobench.measure.scales.run import MeasuredScales
from sclerobench.reports.document import Block, Table

_MOST_SHOWN = 20
_URGENCY = ("failed", "check", "ok")


def summary_blocks(run: MeasuredScales) -> list[Block]:
    shown = nsmallest(_MOST_SHOWN, run, key=lambda row: _URGENCY.index(str(row["status"])))
    header = ("Scale", "Status", "Circuli", "Radius", "Annuli", "Why")
    reused = f" ({run.reused:,} from an earlier run)" if run.reused else ""
    rest = f" The first {_MOST_SHOWN} are shown." if len(run) > _MOST_SHOWN else ""
    return [
        Table(header, list(map(_cells, shown))),
        f"{counted(len(run), 'image')}{reused}: {run.ok:,} ok, {run.to_check:,} to check, "
        f"{run.failed:,} failed.{rest}",
        f"The tables are in {run.out}. Start with summary.csv.",
    ]


def _cells(row: dict[str, object]) -> list[str]:
    radius = f"{row['radius_px']:.0f} px" if row["radius_px"] else ""
    return [
        str(row["scale_id"]),
        str(row["status"]),
        "" if row["circuli"] is None else str(row["circuli"]),
        f"{row['radius_mm']:.2f} mm" if row["radius_mm"] else radius,
        "" if row["annuli"] is None else f"{row['annuli']} {row['annuli_status']}",
        str(row["message"] or row["flags"]),
    ]
