"""Reads and writes checkpoints as safetensors files, which hold no pickle."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from visdis.atomic import replacing
from visdis.errors import VisdisError


def write(file: Path, tensors: Mapping[str, Tensor]) -> None:
    """Write the tensors to a file, completely or not at all."""
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    try:
        with replacing(file) as temporary:
            save_file(on_cpu, temporary)
    except (OSError, SafetensorError) as error:
        raise VisdisError(
            f"The networks cannot be saved in {file.parent} ({error}). Free some disk space and run again."
        ) from error


def read(file: Path) -> dict[str, Tensor] | None:
    """Return a file's tensors, or None if it is missing or damaged. That only costs the time to train again."""
    try:
        return load_file(file)
    except (OSError, SafetensorError):
        return None


def section(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """Return the tensors whose names start with `prefix`, under their names without it."""
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
