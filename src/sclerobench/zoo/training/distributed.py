"""Training under torchrun. The first process runs the command, and the others only help it train.

So locks, checkpoints, thresholds and output need no care for ranks.
"""

import gc
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import NoReturn, TypeVar

import torch
from torch import distributed

from sclerobench.core.settings import Settings, current_settings, using
from sclerobench.zoo.devices import device

Value = TypeVar("Value")

_NO_JOB: Callable[[], object] | None = None
# The others wait while the first process simulates data or scores. torchrun ends them if it dies.
_PATIENCE = timedelta(days=7)


@contextmanager
def process_group() -> Iterator[None]:
    """Enter in every process. Only the first runs the body; all exit when it has done."""
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
    distributed.init_process_group(backend, timeout=_PATIENCE)
    if distributed.get_rank() > 0:
        logging.getLogger("sclerobench").setLevel(logging.ERROR)
        while job := broadcast(_NO_JOB):
            job()
        _leave()
    try:
        yield
    except SystemExit as stop:
        # After a failure the others may be in the middle of a step, and would never hear.
        if stop.code:
            raise
    broadcast(_NO_JOB)
    _leave()


def _leave() -> NoReturn:
    # A network that still holds the group keeps its threads alive, and they abort Python's exit.
    gc.collect()
    distributed.barrier()
    distributed.destroy_process_group()
    sys.exit(0)


def run_together(job: Callable[[], Value]) -> Value:
    """Run a job here, and in the other processes if there are any."""
    if not distributed.is_initialized():
        return job()
    # The others never read the command line, so they get its settings here.
    return broadcast(partial(_on_own_device, job, current_settings()))()


def broadcast(value: Value) -> Value:
    """The value that the first process gives."""
    message = [value]
    if distributed.is_initialized():
        distributed.broadcast_object_list(message, device=torch.device("cpu"))
    return message[0]


def _on_own_device(job: Callable[[], Value], settings: Settings) -> Value:
    with using(settings):
        if device().type == "cuda":
            torch.cuda.set_device(device())
        return job()
