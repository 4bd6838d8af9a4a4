"""Pictures to features, with each network loaded once a process."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from threadpoolctl import ThreadpoolController

from visdis.method.features import Features, Patches
from visdis.method.similarity import unit
from visdis.vision.backbones import find_backbone

if TYPE_CHECKING:
    from visdis.vision.networks import Network

PREPROCESSING = "squash-224-bicubic/rank-32-int8"  # part of the features' key: change it with either step
_busy = threading.Lock()  # one batch at a time uses every core already


class Embedder:
    """A backbone on the best device at hand. The weights load when the first picture comes."""

    def __init__(self, spec: str) -> None:
        from visdis.vision.networks import best_device, best_precision

        self.backbone = find_backbone(spec)
        self.device = best_device()
        self.precision = best_precision(self.device)
        self.batch_size = 8 if self.device.type == "cpu" else 64
        self.key = f"{self.backbone.architecture}|{self.backbone.revision}|{self.precision}|{PREPROCESSING}"
        self._network: Network | None = None
        self._blas = ThreadpoolController().select(internal_api="openblas")

    def embed(self, images: Sequence[Image.Image]) -> Features:
        """The features of one batch of RGB pictures."""
        import torch

        from visdis.vision.networks import load_network, to_pixels

        pixels = to_pixels(images).to(self.device)
        with _busy:
            # Autocast alone would convert every weight again for every batch.
            self._network = self._network or load_network(self.backbone).to(self.device, self.precision)
            with torch.inference_mode(), torch.autocast(self.device.type, self.precision, self.precision.itemsize < 4):
                whole, cells = self._network(pixels)
            with self._blas.limit(limits=1):  # NumPy's threads spin on after their work, against torch's next batch
                patches = Patches.compress(cells.flatten(2).transpose(1, 2).float().cpu().numpy())
        return Features(
            unit(whole.float().cpu().numpy()).astype(np.float16),
            np.stack([glance(image) for image in images]),
            patches,
        )


def glance(image: Image.Image) -> np.ndarray:
    return np.asarray(image.convert("L").resize((16, 16), Image.Resampling.BOX)).ravel()


embedder = lru_cache(maxsize=2)(Embedder)
