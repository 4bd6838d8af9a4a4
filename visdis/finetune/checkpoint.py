"""Tensors in safetensors files, which hold no pickle and are written whole or not at all."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from visdis.atomic import replacing
from visdis.errors import VisdisError


def write(file: Path, tensors: Mapping[str, Tensor]) -> None:
    try:
        with replacing(file) as draft:
            save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, draft)
    except (OSError, SafetensorError) as error:
        raise VisdisError(
            f"The networks cannot be saved in {file.parent} ({error}). Make room and run again."
        ) from error


def read(file: Path) -> dict[str, Tensor] | None:
    """None for a missing or damaged file, which only costs the time to train again."""
    try:
        return load_file(file)
    except (OSError, SafetensorError):
        return None


def part(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
