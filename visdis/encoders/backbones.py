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
_INT8 = ("dinov2", "siglip")
_TORCHVISION = ("vgg16", "alexnet")
_ARCHITECTURES = {architecture for architecture, repository in BACKBONES.values() if repository}


@dataclass(frozen=True)
class Backbone:
    """An architecture, and where its weights are."""

    architecture: str
    revision: str
    path: Path | None = None
    repository: str | None = None
    has_int8: bool = False  # whether `towers` can run it

    @property
    def weights(self) -> Path | None:
        """A folder in the hub's layout, downloaded on first use; a torchvision state dict; or None for its own."""
        return from_hub(self.repository, "config.json", "model.safetensors") if self.repository else self.path


def find_backbone(spec: str) -> Backbone:
    """Resolve a name, a hub repository, a folder, or `vgg16=FILE`. Downloads nothing."""
    for name, (architecture, repository) in BACKBONES.items():
        if spec.lower() in (name, repository):
            if repository is None:
                return Backbone(architecture, "IMAGENET1K_V1")
            return Backbone(
                architecture, f"{repository}@{MODELS[repository].revision}", None, repository, architecture in _INT8
            )
        if name in _TORCHVISION and spec.startswith(f"{name}="):
            file = Path(spec.partition("=")[2]).expanduser()
            return Backbone(architecture, _stamp(file), file)
    folder = Path(spec).expanduser()
    if not (folder / "config.json").is_file():
        raise VisdisError(
            f"There is no backbone {spec!r}. Choose from {', '.join(BACKBONES)}, "
            "or name a folder with config.json and model.safetensors, or give vgg16=FILE or alexnet=FILE."
        )
    architecture, gated = _architecture(folder / "config.json")
    return Backbone(
        architecture, _stamp(folder / "model.safetensors"), folder, None, architecture in _INT8 and not gated
    )


def _architecture(config: Path) -> tuple[str, bool]:
    """And whether its blocks are gated, as those of DINOv2-giant are."""
    try:
        settings = json.loads(config.read_bytes())
        architecture = settings.get("model_type") or settings.get("architecture")
    except (ValueError, AttributeError):
        architecture = None
    if architecture not in _ARCHITECTURES:
        raise VisdisError(f"{config} does not describe a DINOv2, SigLIP, timm ResNet or timm VGG-16 model.")
    return str(architecture), bool(settings.get("use_swiglu_ffn"))


def _stamp(file: Path) -> str:
    if not file.is_file():
        raise VisdisError(f"The weights file {file} does not exist.")
    return f"{file.resolve()}:{file.stat().st_size}:{file.stat().st_mtime_ns}"
