"""Time every command and its Python function, beside the peers. Run it on an idle machine.

python scripts/perf [peers] [classes] [commands] [archive] [papers]

Inputs are made from a fresh seed each time. It prints Markdown, and needs Linux or macOS.
"""

import os
import platform
import secrets
import sys
import tempfile
from pathlib import Path

import commands
import peers

from sclerobench.reports.document import to_markdown

SECTIONS = {
    "peers": peers.beside_peers,
    "classes": peers.many_classes,
    "commands": commands.every_command,
    "archive": commands.archive,
    "papers": commands.paper_recipes,
}

seed = secrets.randbelow(2**31)
print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, seed {seed}\n")
for name in sys.argv[1:] or SECTIONS:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SCLEROBENCH_CACHE"] = str(Path(folder, "cache"))
        print(to_markdown(SECTIONS[name](Path(folder), seed)), flush=True)
