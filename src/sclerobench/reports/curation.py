"""What `bench data audit` and `bench data split` print."""

from pathlib import Path

from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import counted
from sclerobench.core.names import SPLITS
from sclerobench.datasets.audit import Audit
from sclerobench.reports.document import Block, Heading, Table
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL


def audit_blocks(audit: Audit) -> list[Block]:
    facts = [counted(audit.samples, "image")]
    facts += [counted(audit.specimens, "specimen")] if audit.specimens else []
    facts += [f"{audit.splits[split]:,} in {split}" for split in SPLITS if split in audit.splits]
    simulated = " (simulated)" if audit.simulated else ""
    return [
        Heading(f"{audit.dataset}{simulated}: {', '.join(facts)}"),
        *(Heading(f"{each.severity.upper()}  {each.message}") for each in audit.findings),
        Heading(
            "No leak or fault was found." if audit.passed else "FAILED. --json lists every case."
        ),
    ]


def split_counts(dataset: Dataset) -> dict[str, dict[str, int]]:
    parts = {split: [s.specimen for s in dataset.samples if s.split == split] for split in SPLITS}
    return {
        split: {"samples": len(specimens), "specimens": len(set(specimens))}
        for split, specimens in parts.items()
        if specimens
    }


def split_blocks(dataset: Dataset, out: Path) -> list[Block]:
    counts, first = split_counts(dataset), dataset.samples[0]
    rows = [[split, *(f"{n:,}" for n in each.values())] for split, each in counts.items()]
    few = [s for s in SPLITS[1:] if s in counts and counts[s]["specimens"] < MIN_FOR_INTERVAL]
    note = f"No interval on {' or '.join(few)}: that needs {MIN_FOR_INTERVAL} specimens."
    return [
        Table(["Split", "Images", "Specimens"], rows),
        f"For example, '{first.id}' is of the specimen '{first.specimen}'.",
        *([note] if few else []),
        f"Wrote {out}. Give that folder to --data.",
    ]
