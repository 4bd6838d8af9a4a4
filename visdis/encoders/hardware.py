"""Checks of the hardware that avoid importing torch where they can, because that takes seconds."""

import platform
import shutil
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from visdis.environment import chosen_device, wants_float
from visdis.errors import VisdisError

INT8 = "int8"
_GPU_TOOLS = ("nvidia-smi", "rocm-smi", "xpu-smi")
_GPU_DEVICE_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


def has_torch() -> bool:
    """Return whether PyTorch is installed."""
    return find_spec("torch") is not None


def runs_int8() -> bool:
    """Return whether the networks will run in int8. They do on an x86 CPU, where it is faster than any float."""
    if wants_float() or platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    chosen = chosen_device()
    if chosen == "cpu" or not has_torch():
        return True
    if not chosen and not _may_have_gpu():
        return True
    from visdis.encoders.device import best_device

    return best_device().type == "cpu"


def require_torch() -> None:
    """Raise VisdisError unless PyTorch is installed."""
    if not has_torch():
        raise VisdisError("This needs a model, and this installation has no PyTorch to run one. It shows packs only.")


def gpu_warning() -> str:
    """Return the reason why this machine's GPU is not used, or an empty string."""
    if not (_may_have_gpu() and has_torch()):
        return ""
    from visdis.encoders.device import device_warning

    return device_warning()


@cache
def _may_have_gpu() -> bool:
    """Return whether a GPU driver has left one of its tools or device files on this machine."""
    has_tool = any(shutil.which(tool) for tool in _GPU_TOOLS)
    return has_tool or any(Path(file).exists() for file in _GPU_DEVICE_FILES)
