"""bfloat16 for the heavy parts of a network, where the hardware computes in it."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from mmengine.hooks import Hook
from torch.utils._pytree import tree_map_only

from sclerobench.zoo.openmmlab.compatibility import device


def has_bfloat16() -> bool:
    """Emulated bfloat16 is slower than float32, so only the real thing counts."""
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


class FastParts(Hook):
    """Runs the named parts channels-last and in bfloat16. Losses and boxes stay in float32."""

    def __init__(self, parts: Sequence[str]) -> None:
        self.parts = parts

    def before_train(self, runner: Any) -> None:
        for name in self.parts:
            part = runner.model.get_submodule(name).to(memory_format=torch.channels_last)
            part.forward = _with_float_output(part.forward)


def _with_float_output(forward: Callable[..., Any]) -> Callable[..., Any]:
    enabled = has_bfloat16()

    def run(*inputs: Any) -> Any:
        with torch.autocast(device().type, torch.bfloat16, enabled=enabled):
            output = forward(*inputs)
        return tree_map_only(torch.Tensor, lambda each: each.float(), output)

    return run
