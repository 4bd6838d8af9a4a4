"""The paper's two streams as trainable networks.

SGN locates the object in a picture. DMIL classifies an instance, which consists of one or two views: the whole picture,
the crop to SGN's box, or both.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from visdis.encoders.backbones import find_backbone
from visdis.encoders.device import best_device, best_precision
from visdis.encoders.networks import INPUT_SIDE, Network, load_network, to_pixels
from visdis.errors import VisdisError
from visdis.model.arrays import Box
from visdis.model.localise import WHOLE, box_of
from visdis.types import HeadOutput

SGN_CHANNELS = 1024  # of SGN's added convolution
BATCH_SIZE = 16  # pictures in the network at once
# A head scales its typical input to this norm, so that one learning rate suits every backbone.
_FEATURE_NORM = 10.0


class Head(nn.Module):
    """A linear layer on features that are shifted and scaled by constants."""

    shift: Tensor
    gain: Tensor

    def __init__(self, width: int, senses: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(senses, width))
        self.register_buffer("shift", torch.zeros(width))
        self.register_buffer("gain", torch.ones(()))

    def forward(self, features: Tensor) -> Tensor:
        return (features.float() - self.shift) * self.gain @ self.weight.T

    @torch.no_grad()
    def initialise(self, weights: Tensor, shift: Tensor, scale: float) -> None:
        """Set the head from weights that were fitted to (features - shift) / scale."""
        self.weight.copy_(weights / _FEATURE_NORM)
        self.shift.copy_(shift)
        self.gain.fill_(_FEATURE_NORM / scale)


class Stream(nn.Module):
    """A network from uint8 views, of shape (n, views, 3, INPUT_SIDE, INPUT_SIDE), to logits (n, senses)."""

    head: Head

    def features(self, views: Tensor) -> Tensor:
        """Return the input of the head, of shape (n, width)."""
        raise NotImplementedError

    def forward(self, views: Tensor) -> Tensor:
        return self.head(self.features(views))


class Sgn(Stream):
    """The backbone's last feature map, followed by a 3x3 convolution, global average pooling and a linear head."""

    def __init__(self, network: Network, senses: int, seed: int) -> None:
        super().__init__()
        self.network = network.trunk()
        _, channels = self.network.widths()
        self.convolution = nn.Conv2d(channels, SGN_CHANNELS, kernel_size=3, padding=1)
        self.head = Head(SGN_CHANNELS, senses)
        # The convolution starts as a rotation of each position's features, with both signs so that ReLU loses nothing.
        generator = torch.Generator().manual_seed(seed)
        rotation = nn.init.orthogonal_(torch.empty(SGN_CHANNELS // 2, channels), generator=generator)
        with torch.no_grad():
            for parameter in self.convolution.parameters():
                parameter.zero_()
            self.convolution.weight[:, :, 1, 1] = torch.cat([rotation, -rotation])

    def features(self, views: Tensor) -> Tensor:
        return self._feature_maps(views).mean(dim=(2, 3))

    def class_maps(self, views: Tensor) -> Tensor:
        """Return the class activation maps M_c = sum_u w_u^c f_u, of shape (n, senses, side, side).

        A map's mean is its sense's logit.
        """
        channels_last = self._feature_maps(views).movedim(1, -1)
        return self.head(channels_last).movedim(-1, 1)

    def _feature_maps(self, views: Tensor) -> Tensor:
        _, feature_maps = self.network(views[:, 0])
        return self.convolution(feature_maps).relu()


class Dmil(Stream):
    """A linear head on the concatenated embeddings of an instance's views."""

    def __init__(self, network: Network, senses: int, views: int) -> None:
        super().__init__()
        self.network = network
        embedding_size, _ = self.network.widths()
        self.head = Head(views * embedding_size, senses)

    def features(self, views: Tensor) -> Tensor:
        embeddings, _ = self.network(views.flatten(0, 1))
        return embeddings.reshape(len(views), -1)


class Streams(nn.Module):
    """Both networks on the best device. They stay in evaluation mode: a few bags are too few for batch statistics."""

    def __init__(self, backbone: str, senses: int, instance: str, seed: int = 0) -> None:
        super().__init__()
        self.instance = instance
        self.device = best_device()
        self.precision = best_precision(self.device)
        self.sgn = Sgn(load_network(find_backbone(backbone)), senses, seed)
        self.dmil = Dmil(load_network(find_backbone(backbone)), senses, len(self.regions(WHOLE)))
        self.to(self.device).eval()

    def regions(self, box: Box) -> tuple[Box, ...]:
        """Return the regions that make up DMIL's instance for a picture with this box."""
        return {"box": (box,), "whole": (WHOLE,), "salient": (WHOLE, box)}[self.instance]

    def mixed_precision(self) -> AbstractContextManager[object]:
        """Return a context in which the networks compute in half precision, if the device supports it."""
        return torch.autocast(self.device.type, self.precision, enabled=self.precision != torch.float32)

    def localise(self, whole_pictures: Tensor) -> tuple[np.ndarray, list[Box]]:
        """Return each picture's class maps, and the box of its strongest map.

        The map is chosen without a label, so that training and prediction get the same boxes.
        """
        with torch.no_grad(), self.mixed_precision():
            maps = self.sgn.class_maps(whole_pictures.to(self.device)).float().cpu().numpy()
        boxes = []
        for picture_maps in maps:
            strongest = picture_maps.mean(axis=(1, 2)).argmax()
            boxes.append(box_of(picture_maps[strongest]))
        return maps, boxes

    def read(self, images: Sequence[Image.Image]) -> HeadOutput:
        """Return SGN's class maps and DMIL's logits for the pictures."""
        maps = []
        logits = []
        for start in range(0, len(images), BATCH_SIZE):
            batch = images[start : start + BATCH_SIZE]
            whole_pictures = torch.stack([crops(image, (WHOLE,)) for image in batch])
            batch_maps, boxes = self.localise(whole_pictures)
            maps.append(batch_maps)
            instances = [crops(image, self.regions(box)) for image, box in zip(batch, boxes, strict=True)]
            with torch.no_grad(), self.mixed_precision():
                batch_logits = self.dmil(torch.stack(instances).to(self.device))
            logits.append(batch_logits.float().cpu().numpy())
        return HeadOutput(np.concatenate(maps), np.concatenate(logits))


def crops(image: Image.Image, boxes: Sequence[Box]) -> Tensor:
    """Return the boxes' pixels as uint8 (boxes, 3, INPUT_SIDE, INPUT_SIDE). They are cut at full resolution."""
    pixel_boxes = np.array(boxes) * (image.width, image.height, image.width, image.height)
    size = (INPUT_SIDE, INPUT_SIDE)
    return to_pixels([image.resize(size, Image.Resampling.BICUBIC, tuple(box)) for box in pixel_boxes.tolist()])


@lru_cache(maxsize=1)
def load_streams(file: Path, backbone: str, senses: int, instance: str) -> Streams:
    """Return the networks that fine-tuning saved in `file`."""
    streams = Streams(backbone, senses, instance)
    try:
        tensors = load_file(file)
        streams.load_state_dict({name: tensors[name] for name in streams.state_dict()})
    except (OSError, SafetensorError, KeyError, RuntimeError) as error:
        raise VisdisError(
            f"The fine-tuned networks in {file} are missing or damaged. Run the keyword again to retrain them."
        ) from error
    return streams
