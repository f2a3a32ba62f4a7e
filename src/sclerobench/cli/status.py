"""Exit statuses, which scripts rely on."""

from enum import IntEnum


class Status(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    SOME_IMAGES_FAILED = 4
