"""Time sclerobench beside its peers, on simulated inputs. Run it on an idle machine.

It prints the tables of docs/methods/performance.md, and needs Linux or macOS.
"""

import argparse
import logging
import os
import platform
import re
import secrets
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

from timing import Harness

from sclerobench.reports.document import to_markdown

# Each is imported when its turn comes, so that torch is not loaded while files are scored.
PARTS = {
    "scoring": "scoring.scoring",
    "comparing": "scoring.comparing",
    "formats": "scoring.formats",
    "scales": "commands.scales",
    "busy": "commands.beside_busy_programs",
    "commands": "commands.every_command",
    "review": "reading_page.reading_page",
    "papers": "papers.beside_papers",
}

PAGE = Path(__file__).resolve().parents[2] / "docs" / "methods" / "performance.md"

parser = argparse.ArgumentParser(prog="python scripts/perf", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of: {', '.join(PARTS)}")
parser.add_argument("--cpu", action="store_true", help="count processor time, not elapsed time")
parser.add_argument("--against", type=Path, help="a checkout of another version, for `scales`")
parser.add_argument("--seed", type=int, default=secrets.randbelow(2**30), help="of the inputs")
parser.add_argument("--inputs", type=Path, help="keep the inputs here, for runs with the same seed")
parser.add_argument("--write", action="store_true", help=f"put the tables into {PAGE.name}")
asked = parser.parse_args()
if unknown := set(asked.parts) - PARTS.keys():
    parser.error(f"there is no part called {unknown.pop()}")

logging.getLogger("sclerobench").setLevel(logging.ERROR)
conditions = (
    f"{'Processor' if asked.cpu else 'Elapsed'} time on {platform.system()} {platform.machine()} "
    f"with {os.cpu_count()} cores, seed {asked.seed}."
)
with tempfile.TemporaryDirectory() as spare:
    folder = (asked.inputs or Path(spare)).resolve() / str(asked.seed)
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["SCLEROBENCH_CACHE"] = str(folder / "cache")
    harness = Harness(folder, asked.seed, asked.cpu, asked.against and asked.against.resolve())
    for part in asked.parts or PARTS:
        module, function = PARTS[part].split(".")
        start = time.perf_counter()
        section = to_markdown([*getattr(import_module(module), function)(harness), conditions])
        print(section, flush=True)
        if asked.write:
            # The heading, and under it the table and the conditions of an earlier run.
            earlier = re.escape(section.partition("\n")[0]) + r"\n(\n(\|.*\n)+\n.* seed \d+\.\n)?"
            PAGE.write_text(re.sub(earlier, section, PAGE.read_text()))
        print(f"({part} took {time.perf_counter() - start:.0f} s)\n", file=sys.stderr)
