"""What the machine can do, as far as that can be told without torch, which takes seconds to import."""

import platform
import shutil
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from visdis.environment import chosen_device, wants_float
from visdis.errors import VisdisError

INT8 = "int8"


def has_torch() -> bool:
    return find_spec("torch") is not None


def runs_int8() -> bool:
    """Whether the networks will run on an x86 CPU, where int8 is faster than any float."""
    if wants_float() or platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    if chosen_device() == "cpu" or not (chosen_device() or _may_have_gpu()) or not has_torch():
        return True
    from visdis.encoders.device import best_device

    return best_device().type == "cpu"


def require_torch() -> None:
    if not has_torch():
        raise VisdisError("This needs a model, and this installation has no PyTorch to run one. It shows packs only.")


def gpu_warning() -> str:
    """Why the GPU is not used, if there is one."""
    if not (_may_have_gpu() and has_torch()):
        return ""
    from visdis.encoders.device import device_warning

    return device_warning()


@cache
def _may_have_gpu() -> bool:
    """Each maker's driver leaves a tool or a device file."""
    tools = ("nvidia-smi", "rocm-smi", "xpu-smi")
    return any(map(shutil.which, tools)) or any(Path("/dev", name).exists() for name in ("nvidiactl", "kfd", "dxg"))
