"""The paper's two streams as whole networks: SGN, which finds the object, and DMIL, which sees it cropped."""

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
from visdis.encoders.networks import SIDE, Network, load_network, to_pixels
from visdis.errors import VisdisError
from visdis.model.arrays import Box
from visdis.model.localise import WHOLE, box_of
from visdis.types import HeadOutput

CHANNELS = 1024  # of SGN's added convolution
BATCH = 16  # pictures in the network at once
_LENGTH = 10.0  # of a typical feature vector at a head, whatever the backbone, so that one learning rate suits all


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
    def start(self, weights: Tensor, shift: Tensor, spread: float) -> None:
        """Take over weights that were fitted to (features - shift) / spread."""
        self.weight.copy_(weights / _LENGTH)
        self.shift.copy_(shift)
        self.gain.fill_(_LENGTH / spread)


class Stream(nn.Module):
    """From views of pictures, as uint8 (n, views, 3, SIDE, SIDE), to logits (n, senses)."""

    head: Head

    def features(self, views: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, views: Tensor) -> Tensor:
        return self.head(self.features(views))


class Sgn(Stream):
    """The backbone's last feature map, a 3x3 convolution, global average pooling, and a logit a sense."""

    def __init__(self, network: Network, senses: int, seed: int) -> None:
        super().__init__()
        self.network = network.trunk()
        channels = self.network.widths()[1]
        self.convolution = nn.Conv2d(channels, CHANNELS, kernel_size=3, padding=1)
        self.head = Head(CHANNELS, senses)
        # It starts as a rotation of each cell, with both signs so that the ReLU loses nothing of it.
        half = nn.init.orthogonal_(torch.empty(CHANNELS // 2, channels), generator=torch.Generator().manual_seed(seed))
        with torch.no_grad():
            for parameter in self.convolution.parameters():
                parameter.zero_()
            self.convolution.weight[:, :, 1, 1] = torch.cat([half, -half])

    def features(self, views: Tensor) -> Tensor:
        return self._cells(views).mean(dim=(2, 3))

    def maps(self, views: Tensor) -> Tensor:
        """M_c = sum_u w_u^c f_u: (n, senses, side, side). A map's mean is its sense's logit."""
        return self.head(self._cells(views).movedim(1, -1)).movedim(-1, 1)

    def _cells(self, views: Tensor) -> Tensor:
        return self.convolution(self.network(views[:, 0])[1]).relu()


class Dmil(Stream):
    """The backbone's vector of each view of an instance, and a logit a sense."""

    def __init__(self, network: Network, senses: int, views: int) -> None:
        super().__init__()
        self.network = network
        self.head = Head(views * self.network.widths()[0], senses)

    def features(self, views: Tensor) -> Tensor:
        return self.network(views.flatten(0, 1))[0].reshape(len(views), -1)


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
        """What DMIL sees of a picture with this box."""
        return {"box": (box,), "whole": (WHOLE,), "salient": (WHOLE, box)}[self.instance]

    def mixed_precision(self) -> AbstractContextManager[object]:
        return torch.autocast(self.device.type, self.precision, self.precision.itemsize < 4)

    def localise(self, wholes: Tensor) -> tuple[np.ndarray, list[Box]]:
        """The class maps, and the box of the strongest. It is chosen without a label, so training and use agree."""
        with torch.no_grad(), self.mixed_precision():
            maps = self.sgn.maps(wholes.to(self.device)).float().cpu().numpy()
        return maps, [box_of(each[each.mean(axis=(1, 2)).argmax()]) for each in maps]

    def read(self, images: Sequence[Image.Image]) -> HeadOutput:
        maps, logits = [], []
        for start in range(0, len(images), BATCH):
            batch = images[start : start + BATCH]
            found, boxes = self.localise(torch.stack([crops(image, (WHOLE,)) for image in batch]))
            views = torch.stack([crops(image, self.regions(box)) for image, box in zip(batch, boxes, strict=True)])
            with torch.no_grad(), self.mixed_precision():
                logits.append(self.dmil(views.to(self.device)).float().cpu().numpy())
            maps.append(found)
        return HeadOutput(np.concatenate(maps), np.concatenate(logits))


def crops(image: Image.Image, boxes: Sequence[Box]) -> Tensor:
    """uint8 (boxes, 3, SIDE, SIDE), cut from the picture at its own resolution."""
    corners = np.array(boxes) * (*image.size, *image.size)
    return to_pixels([image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, tuple(box)) for box in corners.tolist()])


@lru_cache(maxsize=1)
def load_streams(file: Path, backbone: str, senses: int, instance: str) -> Streams:
    """The networks that fine-tuning left in `file`."""
    streams = Streams(backbone, senses, instance)
    try:
        tensors = load_file(file)
        streams.load_state_dict({name: tensors[name] for name in streams.state_dict()})
    except (OSError, SafetensorError, KeyError, RuntimeError) as error:
        raise VisdisError(
            f"The fine-tuned networks in {file} are missing or damaged. Run the keyword again to train them anew."
        ) from error
    return streams
