"""The backbones by name, and where their weights come from. Importing this does not import torch."""

import json
from dataclasses import dataclass
from pathlib import Path

from visdis.encoders.hub import MODELS, from_hub
from visdis.errors import VisdisError

# Each name's architecture, and its repository on the Hugging Face hub. torchvision fetches AlexNet's weights.
BACKBONES = {
    "dinov2-small": ("dinov2", "facebook/dinov2-small"),
    "dinov2-base": ("dinov2", "facebook/dinov2-base"),
    "siglip": ("siglip", "google/siglip-base-patch16-224"),
    "resnet50": ("resnet50", "timm/resnet50.a1_in1k"),
    "resnet18": ("resnet18", "timm/resnet18.a1_in1k"),
    "vgg16": ("vgg16", "timm/vgg16.tv_in1k"),
    "alexnet": ("alexnet", None),
}
MODEL_FILES = ("config.json", "model.safetensors")
_INT8_ARCHITECTURES = ("dinov2", "siglip")
_TORCHVISION_NAMES = ("vgg16", "alexnet")
_FOLDER_ARCHITECTURES = {architecture for architecture, repository in BACKBONES.values() if repository}


@dataclass(frozen=True)
class Backbone:
    """An architecture and the location of its weights."""

    architecture: str
    revision: str  # identifies the weights in the key of stored features
    path: Path | None = None
    repository: str | None = None
    has_int8: bool = False  # whether `towers` can run it

    @property
    def weights(self) -> Path | None:
        """Return the path of the weights, and download them on first use.

        It is a folder in the hub's layout or a torchvision state dict. None means that torchvision downloads them.
        """
        if self.repository:
            return from_hub(self.repository, *MODEL_FILES)
        return self.path


def find_backbone(spec: str) -> Backbone:
    """Return the backbone for a name, a hub repository, a folder, or `vgg16=FILE`. This downloads nothing."""
    for name, (architecture, repository) in BACKBONES.items():
        if spec.lower() in (name, repository):
            return _named_backbone(architecture, repository)
        if name in _TORCHVISION_NAMES and spec.startswith(f"{name}="):
            file = Path(spec.removeprefix(f"{name}=")).expanduser()
            return Backbone(architecture, _file_revision(file), path=file)
    folder = Path(spec).expanduser()
    if not (folder / "config.json").is_file():
        raise VisdisError(
            f"There is no backbone {spec!r}. Choose from {', '.join(BACKBONES)}, "
            "or name a folder with config.json and model.safetensors, or give vgg16=FILE or alexnet=FILE."
        )
    return _folder_backbone(folder)


def _named_backbone(architecture: str, repository: str | None) -> Backbone:
    if repository is None:
        return Backbone(architecture, revision="IMAGENET1K_V1")
    revision = f"{repository}@{MODELS[repository].revision}"
    return Backbone(architecture, revision, repository=repository, has_int8=architecture in _INT8_ARCHITECTURES)


def _folder_backbone(folder: Path) -> Backbone:
    config_file = folder / "config.json"
    try:
        config = json.loads(config_file.read_bytes())
        architecture = config.get("model_type") or config.get("architecture")
    except (ValueError, AttributeError):
        architecture = None
    if architecture not in _FOLDER_ARCHITECTURES:
        raise VisdisError(f"{config_file} does not describe a DINOv2, SigLIP, timm ResNet or timm VGG-16 model.")
    # The int8 blocks have no gated MLP, which DINOv2-giant uses.
    has_int8 = architecture in _INT8_ARCHITECTURES and not config.get("use_swiglu_ffn")
    revision = _file_revision(folder / "model.safetensors")
    return Backbone(str(architecture), revision, path=folder, has_int8=has_int8)


def _file_revision(file: Path) -> str:
    """Return a string that changes whenever the weights file does."""
    if not file.is_file():
        raise VisdisError(f"The weights file {file} does not exist.")
    status = file.stat()
    return f"{file.resolve()}:{status.st_size}:{status.st_mtime_ns}"
