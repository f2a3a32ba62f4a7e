"""Ending the process without Python's teardown."""

import os
import sys
from typing import NoReturn


def leave_at_once(status: int) -> NoReturn:
    """What was printed is kept. No object is freed, and no further exit handler runs."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
