"""Run a program, and print what it cost as JSON.

A child inherits its parent's peak memory, so this small process stands between it and the harness.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from urllib.request import ProxyHandler, build_opener


def visit(link):
    """Ask the reading page for all that a browser needs to show the first image."""
    get = build_opener(ProxyHandler({})).open
    key = json.load(get(f"{link}queue"))["images"][0]["key"]
    for part in ("", f"images/{key}", f"images/{key}/photograph"):
        get(link + part).read()


def main(line):
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=errors, text=True) as program:
            if "--no-browser" in line:
                try:
                    visit(program.stdout.readline().split()[-1])
                finally:
                    program.terminate()
            printed = program.stdout.read().splitlines()
        elapsed, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        errors.seek(0)
        peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        cpu = used.ru_utime + used.ru_stime
        print(json.dumps([elapsed, cpu, peak, program.returncode, printed[-1:], errors.read()]))


if __name__ == "__main__":
    main(sys.argv[1:])
