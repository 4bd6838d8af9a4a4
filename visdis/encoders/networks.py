"""The backbones' architectures behind one interface, which maps pictures to embeddings and feature maps."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from visdis.encoders.backbones import Backbone
from visdis.environment import offline
from visdis.errors import VisdisError, needs_extra

INPUT_SIDE = 224  # pixels


def to_pixels(images: Sequence[Image.Image]) -> Tensor:
    """Return the pictures as uint8, of shape (n, 3, INPUT_SIDE, INPUT_SIDE).

    They are resized without cropping, so that a box in fractions of the input also fits the original.
    """
    squares = [np.asarray(image.resize((INPUT_SIDE, INPUT_SIDE), Image.Resampling.BICUBIC)) for image in images]
    return torch.from_numpy(np.stack(squares)).permute(0, 3, 1, 2)


def to_pixels_on(device: torch.device, images: Sequence[Image.Image]) -> Tensor:
    """Return what `to_pixels` does, up to rounding, but resize the pictures on a device."""
    squares = []
    for image in images:
        pixels = torch.from_numpy(np.array(image)).to(device, non_blocking=True)
        batch_of_one = pixels.permute(2, 0, 1)[None].float()
        squares.append(functional.interpolate(batch_of_one, INPUT_SIDE, mode="bicubic", antialias=True))
    return torch.cat(squares).round().clamp(0, 255).to(torch.uint8)


class Network(nn.Module):
    """A pretrained backbone with its own normalisation."""

    mean = (0.485, 0.456, 0.406)  # ImageNet's statistics
    std = (0.229, 0.224, 0.225)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the embeddings (n, d) and the feature maps (n, channels, side, side) of uint8 pixels."""
        mean = torch.tensor(self.mean, device=pixels.device)[:, None, None]
        std = torch.tensor(self.std, device=pixels.device)[:, None, None]
        return self.embed((pixels / 255 - mean) / std)

    def embed(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return the embeddings and the feature maps of normalised pixels. Each architecture implements this."""
        raise NotImplementedError

    def trunk(self) -> "Network":
        """Remove the layers that the feature map does not need, and return self. The embedding is then meaningless."""
        return self

    @torch.no_grad()
    def widths(self) -> tuple[int, int]:
        """Return the size of the embedding, and the number of channels of the feature map."""
        embedding, feature_map = self(torch.zeros(1, 3, INPUT_SIDE, INPUT_SIDE, dtype=torch.uint8))
        return embedding.shape[1], feature_map.shape[1]


class _Dinov2(Network):
    def __init__(self, backbone: Backbone) -> None:
        from transformers import Dinov2Model

        super().__init__()
        self.model = pretrained(Dinov2Model, backbone.weights)

    def embed(self, x: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.model(x).last_hidden_state
        return tokens[:, 0], to_feature_map(tokens[:, 1:])


class _Siglip(Network):
    mean = std = (0.5, 0.5, 0.5)

    def __init__(self, backbone: Backbone) -> None:
        from transformers import SiglipVisionModel

        super().__init__()
        self.model = pretrained(SiglipVisionModel, backbone.weights)

    def embed(self, x: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(x)
        return output.pooler_output, to_feature_map(output.last_hidden_state)


class _ResNet(Network):
    def __init__(self, backbone: Backbone) -> None:
        import timm

        super().__init__()
        self.model = timm.create_model(backbone.architecture, checkpoint_path=f"{backbone.weights}/model.safetensors")

    def embed(self, x: Tensor) -> tuple[Tensor, Tensor]:
        feature_map = self.model.forward_features(x)
        return feature_map.mean(dim=(2, 3)), feature_map


class _VggOrAlexNet(Network):
    """VGG-16 or AlexNet.

    The feature map comes from the last convolution (conv5_3 in VGG-16), and the embedding from the second fully
    connected layer, which has 4096 units.
    """

    def __init__(self, backbone: Backbone) -> None:
        from torchvision.models import get_model

        super().__init__()
        weights = backbone.weights
        if weights:
            with torch.device("meta"):  # drawing random weights first would take seconds
                model = get_model(backbone.architecture)
            model.load_state_dict(_read_state_dict(weights), assign=True)
        else:
            stored = Path(torch.hub.get_dir(), "checkpoints").glob(f"{backbone.architecture}-*.pth")
            if offline() and not any(stored):
                raise VisdisError(f"{backbone.architecture} is not on this machine, and --offline allows no download.")
            model = get_model(backbone.architecture, weights=backbone.revision, progress=False)
        self.convolutions = model.features[:-1]
        self.dense = nn.Sequential(model.features[-1], model.avgpool, nn.Flatten(), *model.classifier[:-1])

    def embed(self, x: Tensor) -> tuple[Tensor, Tensor]:
        feature_map = self.convolutions(x)
        return self.dense(feature_map), feature_map

    def trunk(self) -> Network:
        self.dense = nn.Sequential(nn.Flatten())
        return self


def _read_state_dict(weights: Path) -> dict[str, Tensor]:
    """Return a state dict in torchvision's layout, from torchvision's own file or from timm's folder of VGG-16."""
    if not weights.is_dir():
        state = torch.load(weights, "cpu", weights_only=True)
        return {name: tensor.float() for name, tensor in state.items()}
    # timm stores the fully connected layers as convolutions, and under other names.
    state = load_file(weights / "model.safetensors")
    for timm_name, number in (("pre_logits.fc1", 0), ("pre_logits.fc2", 3), ("head.fc", 6)):
        state[f"classifier.{number}.weight"] = state.pop(f"{timm_name}.weight").flatten(1)
        state[f"classifier.{number}.bias"] = state.pop(f"{timm_name}.bias")
    return state


_NETWORKS: dict[str, type[Network]] = {
    "dinov2": _Dinov2,
    "siglip": _Siglip,
    "resnet18": _ResNet,
    "resnet50": _ResNet,
    "vgg16": _VggOrAlexNet,
    "alexnet": _VggOrAlexNet,
}


def load_network(backbone: Backbone, build: Callable[[Backbone], Network] | None = None) -> Network:
    """Return a new copy of the pretrained network, on the CPU and in evaluation mode.

    `build` replaces the architecture's usual class, as `towers.int8_network` does.
    """
    weights = backbone.weights  # outside the `try`, because a failed download has its own message
    build = build or _NETWORKS[backbone.architecture]
    try:
        return build(backbone).eval()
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


def pretrained(model_class: Any, folder: Path | None) -> Any:
    """Load a transformers model without logging. Missing weights raise an error, and are not drawn at random."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    model, report = model_class.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    if report["missing_keys"]:
        raise VisdisError(f"The weights in {folder} are not those of a {model_class.__name__}. Fetch them again.")
    return model


def to_feature_map(tokens: Tensor) -> Tensor:
    """Reshape patch tokens (n, side * side, channels) to feature maps (n, channels, side, side)."""
    side = math.isqrt(tokens.shape[1])
    return tokens.transpose(1, 2).unflatten(2, (side, -1))
