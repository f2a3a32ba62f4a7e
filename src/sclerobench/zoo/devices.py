"""Where networks run, and how they are made fast."""

import os
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval
from torch.utils._pytree import tree_map_only

from sclerobench.core.errors import InputError
from sclerobench.core.progress import notify
from sclerobench.core.settings import current_settings


def device() -> torch.device:
    """The one asked for, else CUDA, else the CPU. Apple's GPU lacks operators, so is opt-in."""
    asked = current_settings().device
    name = asked or ("cuda" if torch.cuda.is_available() else "cpu")
    # torchrun starts one process for each GPU.
    chosen = torch.device(f"cuda:{os.getenv('LOCAL_RANK', '0')}" if name == "cuda" else name)
    if (chosen.type == "mps" and not torch.backends.mps.is_available()) or (
        chosen.type == "cuda" and chosen.index >= torch.cuda.device_count()
    ):
        raise InputError(f"PyTorch finds no device '{chosen}' here. Use --device cpu.")
    if chosen.type == "cuda" and (fault := _fault_of(chosen)):
        if asked:
            raise InputError(f"{fault} Use --device cpu.")
        _notify_once(f"{fault} The CPU is used instead.")
        return torch.device("cpu")
    return chosen


def gpu_name() -> str | None:
    """Of the GPU that this process has computed on, if any."""
    used = torch.cuda.is_initialized()  # type: ignore[no-untyped-call]
    return torch.cuda.get_device_name() if used else None


_notify_once = cache(notify)


@cache
def _fault_of(gpu: torch.device) -> str | None:
    """torch also lists a GPU that is too old or too new for it to compute on."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=gpu).add(1).item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        return f"This build of PyTorch cannot compute on the GPU {gpu} ({cause})."
    return None


def training_precision() -> torch.dtype:
    """bfloat16 where the hardware computes in it. Emulated, it is slower than float32."""
    if device().type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device().type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def inference_precision() -> torch.dtype:
    """float16 on CUDA, since bfloat16 has too few digits to place a box."""
    return torch.float16 if device().type == "cuda" else torch.float32


def in_precision(forward: Callable[..., Any], precision: torch.dtype) -> Callable[..., Any]:
    """`forward` with its heavy layers in this precision. Its outputs are float32."""
    if precision == torch.float32:
        return forward
    kind = device().type

    def run(*inputs: Any, **named: Any) -> Any:
        with torch.autocast(kind, precision):
            output = forward(*inputs, **named)
        return tree_map_only(torch.Tensor, lambda each: each.float(), output)

    return run


def speed_up(network: Any, parts: Sequence[str], precision: torch.dtype) -> None:
    """Run the named submodules channels-last and in this precision."""
    for name in parts:
        part = network.get_submodule(name).to(memory_format=torch.channels_last)
        part.forward = in_precision(part.forward, precision)


def fuse_batch_norms(network: nn.Module) -> None:
    """Fold each batch norm into the convolution before it. For prediction only."""
    for parent in list(network.eval().requires_grad_(False).modules()):
        for (first, conv), (second, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, first, fuse_conv_bn_eval(conv, norm))
                # timm's batch norms carry their activation with them.
                setattr(parent, second, getattr(norm, "act", nn.Identity()))
