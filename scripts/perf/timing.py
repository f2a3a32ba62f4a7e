"""The one way in which everything is timed: a function in this process, or a whole program."""

import contextlib
import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sclerobench.cli.output import Status
from sclerobench.core.workers import THREAD_SETTINGS

_ENOUGH_SECONDS, _MOST_REPEATS = 1.5, 7
_LAUNCHER = Path(__file__).resolve().with_name("launcher.py")
_CALL = """
import os, runpy, time, sclerobench.api as bench
visit = runpy.run_path({launcher!r})["visit"]
def clocks():
    return time.perf_counter(), time.process_time() + sum(os.times()[2:4])
start = clocks()
result = bench.{call}
if hasattr(result, "link"):
    with result:
        visit(result.link)
print("\\n", *(now - then for now, then in zip(clocks(), start)))
assert not getattr(result, "failed", 0), "Some images failed."
"""
_VERDICTS = (Status.FAILED, Status.INCONCLUSIVE)


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process."""


@dataclass(frozen=True)
class Harness:
    folder: Path
    seed: int
    cpu: bool = False
    """Count the processor's time, which other programs disturb less than they do the clock."""
    against: Path | None = None
    """A checkout of another version."""

    def inputs(self, write, count, **options):
        """A folder of `count` things, which `write` makes the first time that it is asked for."""
        home = self.folder / "-".join(map(str, [write.__name__, count, *options.values()]))
        if not home.exists():
            home.mkdir()
            write(home, count, self.seed, **options)
        return home

    def seconds(self, work):
        """The best of a few calls, and what the last one gave."""
        clock, times = time.process_time if self.cpu else time.perf_counter, []
        while sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_REPEATS:
            with contextlib.redirect_stdout(io.StringIO()):
                start = clock()
                result = work()
                times.append(clock() - start)
        return min(times), result

    def command(self, home, line, repeats=1, **settings):
        """The best of some runs of `bench`, from its start to its exit."""
        allowed = (0, *_VERDICTS) if line.startswith(("gate", "data audit")) else (0,)
        arguments = ["-m", "sclerobench", *shlex.split(line)]
        return min(self._launch(home, arguments, allowed, **settings)[0] for _ in range(repeats))

    def function(self, home, call, **settings):
        """The seconds of one call, in a new process that has imported `sclerobench.api`."""
        program = _CALL.format(launcher=str(_LAUNCHER), call=call)
        _, (printed,) = self._launch(home, ["-c", program], (0,), **settings)
        return float(printed.split()[self.cpu])

    def _launch(self, home, arguments, allowed, one_thread=False, checkout=None, prepare=None):
        for earlier_work in ("out", "cache"):
            shutil.rmtree(home / earlier_work, ignore_errors=True)
        if prepare:
            prepare(home)
        # As for a user: Python keeps its compiled code, and nothing limits the threads.
        unset = ("PYTHONDONTWRITEBYTECODE", *THREAD_SETTINGS)
        settings = {name: value for name, value in os.environ.items() if name not in unset}
        settings |= dict.fromkeys(THREAD_SETTINGS if one_thread else (), "1")
        settings |= {"PYTHONPATH": str(checkout / "src")} if checkout else {}
        settings |= {"SCLEROBENCH_CACHE": str(home / "cache")}
        line = [sys.executable, _LAUNCHER, sys.executable, *arguments]
        *clocks, peak, status, last, errors = json.loads(
            subprocess.check_output(line, cwd=home, env=settings)
        )
        if status not in allowed or "Traceback" in errors:
            sys.exit(f"No timing, since this failed: {shlex.join(arguments)}\n{errors}")
        return Cost(clocks[self.cpu], peak), last


def beside(ours, theirs):
    """A peer's seconds, and their ratio to ours."""
    return f"{theirs:.2f} s ({theirs / ours:.1f}x)"
