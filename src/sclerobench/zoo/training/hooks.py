"""What we add to the Runner: progress, seeds, resuming, curves and early stopping."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.hooks import EMAHook, Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import BaseLoop, EpochBasedTrainLoop

from sclerobench.core.errors import InputError
from sclerobench.core.files import replacing
from sclerobench.zoo.training.distributed import broadcast
from sclerobench.zoo.weights import read_pickled

_STEPS_BETWEEN_LOG_LINES = 20
_LONGEST_MEAN = 50


class StepHook(Hook):
    """Seeds each step, so that a resumed run repeats it; reports it; and stops at a NaN loss."""

    def __init__(self, advance: Callable[[], object]) -> None:
        self.advance = advance

    def before_train(self, runner: Any) -> None:
        for _ in range(runner.iter):
            self.advance()

    def before_train_iter(self, runner: Any, **_: object) -> None:
        sequence = np.random.SeedSequence([runner.seed, runner.iter, runner.rank])
        torch.manual_seed(sequence.generate_state(1)[0])

    def after_train_iter(self, runner: Any, outputs: dict[str, Any], **_: object) -> None:
        step, loss = runner.iter + 1, outputs["loss"].item()
        if not math.isfinite(loss):
            raise InputError(
                f"Training diverged: the loss is {loss} at step {step}. Run `bench data audit`, "
                "or lower the learning rate in the config."
            )
        if step % _STEPS_BETWEEN_LOG_LINES == 0:
            runner.logger.info(f"step {step} loss {loss:.4f}")
        self.advance()


class ValidationLoss(BaseLoop):
    """The mean loss on the validation images, which plateaus and early stopping watch."""

    def run(self) -> dict[str, float]:
        self.runner.call_hook("before_val_epoch")
        # Every process must come to the same decision about stopping.
        metrics = {"loss": broadcast(_mean_loss(self.runner, self.dataloader))}
        self.runner.logger.info(f"step {self.runner.iter} validation loss {metrics['loss']:.4f}")
        self.runner.call_hook("after_val_epoch", metrics=metrics)
        return metrics


class CurvesHook(Hook):
    """Keeps the mean training loss and the validation loss, by step.

    Where the schedule validates nothing, it tries a few `batches` now and then, to no other effect.
    """

    def __init__(self, batches: Sequence[Any]) -> None:
        self.batches = batches
        self.state: dict[str, Any] = {"training": {}, "validation": {}, "recent": []}

    def after_train_iter(self, runner: Any, outputs: dict[str, Any], **_: object) -> None:
        step, recent = runner.iter + 1, self.state["recent"]
        recent.append(outputs["loss"].item())
        if len(recent) >= min(runner.max_iters / 50, _LONGEST_MEAN) or step == runner.max_iters:
            self.state["training"][step] = sum(recent) / len(recent)
            recent.clear()
        if self.batches and (runner.max_iters - step) % math.ceil(runner.max_iters / 10) == 0:
            self.state["validation"][step] = _mean_loss(runner, deepcopy(self.batches))
            runner.model.train()

    def after_val_epoch(self, runner: Any, metrics: dict[str, float]) -> None:
        self.state["validation"][runner.iter] = metrics["loss"]

    def state_dict(self) -> dict[str, Any]:
        return self.state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.state = state


@torch.no_grad()
def _mean_loss(runner: Any, batches: Iterable[Any]) -> float:
    network, losses, sizes = _network(runner).eval(), [], []
    for batch in batches:
        sizes.append(len(next(iter(batch.values()))))
        parts = network(**network.data_preprocessor(batch, True), mode="loss")
        losses.append(network.parse_losses(parts)[0].item() * sizes[-1])
    return float(sum(losses) / sum(sizes))


class EarlyStoppingHook(Hook):
    """Keeps the weights with the lowest validation loss, and stops when patience runs out."""

    # Before EMAHook takes its averaged weights back out of the network.
    priority = "ABOVE_NORMAL"

    def __init__(self, patience: int) -> None:
        self.patience = patience
        self.best: dict[str, Any] = {"loss": math.inf, "waited": 0, "weights": None}

    def after_val_epoch(self, runner: Any, metrics: dict[str, float]) -> None:
        if metrics["loss"] < self.best["loss"]:
            weights = {
                name: each.cpu().clone() for name, each in _network(runner).state_dict().items()
            }
            self.best = {"loss": metrics["loss"], "waited": 0, "weights": weights}
        else:
            self.best["waited"] += 1
        runner.train_loop.stop_training = self.best["waited"] >= self.patience

    def state_dict(self) -> dict[str, Any]:
        return self.best

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.best = state


class ResumeHook(Hook):
    """Saves the state of training as plain data every so often, and starts from what it finds.

    It saves between steps, or between epochs where the schedule counts in those.
    """

    def __init__(self, path: Path, seconds: float) -> None:
        self.path, self.seconds = path, seconds
        self.last_save = time.monotonic()

    def before_train(self, runner: Any) -> None:
        if self.path.exists():
            saved = read_pickled(self.path)
            for part, state in zip(_stateful_parts(runner), saved["parts"], strict=True):
                part.load_state_dict(state)
            runner.train_loop._epoch, runner.train_loop._iter = saved["epoch"], saved["step"]
            runner.optim_wrapper.initialize_count_status(
                runner.model, runner.iter, runner.max_iters
            )

    def before_train_epoch(self, runner: Any) -> None:
        if isinstance(runner.train_loop, EpochBasedTrainLoop):
            self._save_if_due(runner)

    def before_train_iter(self, runner: Any, **_: object) -> None:
        if not isinstance(runner.train_loop, EpochBasedTrainLoop):
            self._save_if_due(runner)

    def _save_if_due(self, runner: Any) -> None:
        if runner.rank == 0 and runner.iter and time.monotonic() - self.last_save >= self.seconds:
            parts = [part.state_dict() for part in _stateful_parts(runner)]
            with replacing(self.path) as temporary:
                torch.save({"epoch": runner.epoch, "step": runner.iter, "parts": parts}, temporary)
            self.last_save = time.monotonic()


def _stateful_parts(runner: Any) -> list[Any]:
    return [
        _network(runner),
        runner.optim_wrapper,
        *(runner.param_schedulers or []),
        *(hook.ema_model for hook in _of_type(runner.hooks, EMAHook)),
        *_of_type(runner.hooks, EarlyStoppingHook),
        *_of_type(runner.hooks, CurvesHook),
    ]


def final_weights(runner: Any) -> dict[str, torch.Tensor]:
    """The best on validation data, else the running average, else the last."""
    best = [hook.best["weights"] for hook in _of_type(runner.hooks, EarlyStoppingHook)]
    averaged = [hook.ema_model.module.state_dict() for hook in _of_type(runner.hooks, EMAHook)]
    return dict(next(filter(None, [*best, *averaged, _network(runner).state_dict()])))


def _network(runner: Any) -> Any:
    return runner.model.module if is_model_wrapper(runner.model) else runner.model


def _of_type(hooks: Sequence[Any], kind: type) -> list[Any]:
    return [hook for hook in hooks if isinstance(hook, kind)]
