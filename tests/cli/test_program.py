"""`bench` as a process of its own."""

import subprocess
import sys

import pytest

# Stands for a library that tidies up at exit.
PROGRAM = """
import atexit, sys
from sclerobench.cli import main
def command():
    atexit.register(print, "tidied")
    print("result", end=" ")
    sys.exit(main.Status({}))
main.main = command
main.program()
"""


@pytest.mark.parametrize("status", [0, 1, 2, 3, 4])
def test_the_status_and_all_output_survive_the_quick_exit(status):
    line = [sys.executable, "-c", PROGRAM.format(status)]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (status, "result tidied\n", "")
