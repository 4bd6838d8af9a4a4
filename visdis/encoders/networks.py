"""Each architecture behind one interface: pictures in, a vector and a feature map out."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn

from visdis.encoders.backbones import Backbone
from visdis.environment import offline
from visdis.errors import VisdisError, needs_extra

SIDE = 224


def to_pixels(images: Sequence[Image.Image]) -> Tensor:
    """uint8 (n, 3, SIDE, SIDE). Pictures are squashed, not cropped, so that a box in fractions stays true."""
    squares = [np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BICUBIC)) for image in images]
    return torch.from_numpy(np.stack(squares)).permute(0, 3, 1, 2)


class Network(nn.Module):
    """A pretrained backbone with its own normalisation."""

    mean = (0.485, 0.456, 0.406)  # ImageNet's statistics
    spread = (0.229, 0.224, 0.225)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """From uint8 pixels to the picture's vector (n, d) and its feature map (n, channels, side, side)."""
        mean, spread = (torch.tensor(v, device=pixels.device)[:, None, None] for v in (self.mean, self.spread))
        return self.see((pixels / 255 - mean) / spread)

    def see(self, x: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def trunk(self) -> "Network":
        """Shed what the feature map does not need. The vector then means nothing."""
        return self

    @torch.no_grad()
    def widths(self) -> tuple[int, int]:
        """Of the vector, and of a cell of the feature map."""
        vector, cells = self(torch.zeros(1, 3, SIDE, SIDE, dtype=torch.uint8))
        return vector.shape[1], cells.shape[1]


class _Dinov2(Network):
    def __init__(self, backbone: Backbone) -> None:
        from transformers import Dinov2Model

        super().__init__()
        self.model = pretrained(Dinov2Model, backbone.weights)

    def see(self, x: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.model(x).last_hidden_state
        return tokens[:, 0], as_map(tokens[:, 1:])


class _Siglip(Network):
    mean = spread = (0.5, 0.5, 0.5)

    def __init__(self, backbone: Backbone) -> None:
        from transformers import SiglipVisionModel

        super().__init__()
        self.model = pretrained(SiglipVisionModel, backbone.weights)

    def see(self, x: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(x)
        return output.pooler_output, as_map(output.last_hidden_state)


class _ResNet(Network):
    def __init__(self, backbone: Backbone) -> None:
        import timm

        super().__init__()
        self.model = timm.create_model(backbone.architecture, checkpoint_path=f"{backbone.weights}/model.safetensors")

    def see(self, x: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.model.forward_features(x)
        return cells.mean(dim=(2, 3)), cells


class _Classic(Network):
    """VGG-16 or AlexNet: the last convolution (conv5_3 in VGG-16) and the 4096-d second fc layer."""

    def __init__(self, backbone: Backbone) -> None:
        from torchvision.models import get_model

        super().__init__()
        if weights := backbone.weights:
            with torch.device("meta"):  # drawing random weights first would take seconds
                model = get_model(backbone.architecture)
            model.load_state_dict(_state(weights), assign=True)
        else:
            stored = Path(torch.hub.get_dir(), "checkpoints").glob(f"{backbone.architecture}-*.pth")
            if offline() and not any(stored):
                raise VisdisError(f"{backbone.architecture} is not on this machine, and --offline allows no download.")
            model = get_model(backbone.architecture, weights=backbone.revision, progress=False)
        self.convolutions = model.features[:-1]
        self.dense = nn.Sequential(model.features[-1], model.avgpool, nn.Flatten(), *model.classifier[:-1])

    def see(self, x: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.convolutions(x)
        return self.dense(cells), cells

    def trunk(self) -> Network:
        self.dense = nn.Sequential(nn.Flatten())
        return self


def _state(weights: Path) -> dict[str, Tensor]:
    """torchvision's own file, or timm's folder of VGG-16, which has the fc layers as convolutions with other names."""
    if not weights.is_dir():
        return {name: each.float() for name, each in torch.load(weights, "cpu", weights_only=True).items()}
    state = load_file(weights / "model.safetensors")
    for theirs, ours in (("pre_logits.fc1", 0), ("pre_logits.fc2", 3), ("head.fc", 6)):
        state[f"classifier.{ours}.weight"] = state.pop(f"{theirs}.weight").flatten(1)
        state[f"classifier.{ours}.bias"] = state.pop(f"{theirs}.bias")
    return state


_NETWORKS: dict[str, type[Network]] = {
    "dinov2": _Dinov2,
    "siglip": _Siglip,
    "resnet18": _ResNet,
    "resnet50": _ResNet,
    "vgg16": _Classic,
    "alexnet": _Classic,
}


def load_network(backbone: Backbone, kind: Callable[[Backbone], Network] | None = None) -> Network:
    """A fresh copy of the pretrained network, on the CPU and in evaluation mode."""
    weights = backbone.weights  # a failed download explains itself
    try:
        return (kind or _NETWORKS[backbone.architecture])(backbone).eval()
    except ImportError as error:
        raise VisdisError(f"The backbone {backbone.architecture} {needs_extra('resnet')}.") from error
    except Exception as error:  # three libraries, each with its own errors for bad or missing weights
        if isinstance(error, VisdisError) and not weights:
            raise
        where = f"read from {weights}" if weights else "downloaded"
        raise VisdisError(
            f"The {backbone.architecture} weights could not be {where} ({type(error).__name__}). "
            "Fetch them again, or name a local copy with --backbone."
        ) from error


def pretrained(kind: Any, folder: Path | None) -> Any:
    """A transformers model, quietly. Left alone, it would fill any gap in the weights at random."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    model, report = kind.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    if report["missing_keys"]:
        raise VisdisError(f"The weights in {folder} are not those of a {kind.__name__}. Fetch them again.")
    return model


def as_map(tokens: Tensor) -> Tensor:
    return tokens.transpose(1, 2).unflatten(2, (math.isqrt(tokens.shape[1]), -1))
