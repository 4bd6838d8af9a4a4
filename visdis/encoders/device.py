"""Where the networks run, and at what precision."""

import shutil
import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import torch

from visdis.environment import chosen_device
from visdis.errors import VisdisError

_mps_turn = threading.RLock()


def best_device() -> torch.device:
    """The one that the user chose, or else a GPU that works, or else the CPU."""
    return _usable(chosen_device())[0]


def device_warning() -> str:
    """Why the GPU is not used, if there is one."""
    return _usable(chosen_device())[1]


def one_at_a_time(device: torch.device) -> AbstractContextManager[object]:
    """Apple's MPS can crash when two threads use it at once."""
    return _mps_turn if device.type == "mps" else nullcontext()


def best_precision(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it. Emulated bf16 is slower than fp32, so the CPU is asked."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


@cache
def _usable(chosen: str) -> tuple[torch.device, str]:
    name = chosen or str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    try:
        # torch calls a card available even where its build has no kernels for it, so only a sum can tell.
        (torch.ones(2, 2, device=name) @ torch.ones(2, 2, device=name)).sum().item()
    except Exception as error:  # each backend has errors of its own
        fault = f"The device {name} cannot be used ({str(error).strip().partition(chr(10))[0][:120]})."
        if chosen:
            raise VisdisError(f"{fault} Try --device cpu.") from error
        return torch.device("cpu"), f"{fault} The networks run on the CPU instead."
    if not chosen and name == "cpu" and torch.version.cuda is None and shutil.which("nvidia-smi"):
        advice = "To use the card, install the build that pytorch.org/get-started gives for CUDA."
        return torch.device(name), f"This machine has NVIDIA's driver, but this PyTorch runs on the CPU only. {advice}"
    return torch.device(name), ""
