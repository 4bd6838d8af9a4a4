"""Tensors in safetensors files, which hold no pickle and are written whole or not at all."""

import uuid
from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from visdis.errors import VisdisError


def write(file: Path, tensors: Mapping[str, Tensor]) -> None:
    draft = file.with_name(f"{file.name}.{uuid.uuid4().hex}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, draft)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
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
