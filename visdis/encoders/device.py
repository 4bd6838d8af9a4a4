"""Chooses the device on which the networks run, and their precision."""

import shutil
import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import torch

from visdis.environment import chosen_device
from visdis.errors import VisdisError

_mps_lock = threading.RLock()
_CPU_BUILD_WARNING = (
    "This machine has NVIDIA's driver, but this PyTorch runs on the CPU only. "
    "To use the card, install the build that pytorch.org/get-started gives for CUDA."
)


def best_device() -> torch.device:
    """Return the device that the user chose, or else a GPU that works, or else the CPU."""
    device, _ = _choose_device(chosen_device())
    return device


def device_warning() -> str:
    """Return the reason why this machine's GPU is not used, or an empty string."""
    _, warning = _choose_device(chosen_device())
    return warning


def one_at_a_time(device: torch.device) -> AbstractContextManager[object]:
    """Return a lock for Apple's MPS, which can crash when two threads use it at once. Other devices need none."""
    if device.type == "mps":
        return _mps_lock
    return nullcontext()


def best_precision(device: torch.device) -> torch.dtype:
    """Return half precision if the hardware supports it, and float32 otherwise. Emulated bfloat16 would be slower."""
    if device.type == "cuda":
        if torch.cuda.is_bf16_supported(including_emulation=False):
            return torch.bfloat16
        return torch.float16
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False):
        return torch.bfloat16
    return torch.float32


@cache
def _choose_device(chosen: str) -> tuple[torch.device, str]:
    """Return a device that works, and a warning if a GPU is left unused."""
    name = chosen or str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    try:
        # Torch calls a card available even if its build has no kernels for it, so only a computation can tell.
        ones = torch.ones(2, 2, device=name)
        (ones @ ones).sum().item()
    except Exception as error:  # each backend has errors of its own
        first_line, _, _ = str(error).strip().partition("\n")
        problem = f"The device {name} cannot be used ({first_line[:120]})."
        if chosen:
            raise VisdisError(f"{problem} Try --device cpu.") from error
        return torch.device("cpu"), f"{problem} The networks run on the CPU instead."
    if not chosen and name == "cpu" and torch.version.cuda is None and shutil.which("nvidia-smi"):
        return torch.device(name), _CPU_BUILD_WARNING
    return torch.device(name), ""
