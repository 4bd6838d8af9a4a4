"""Pictures to features, with each network loaded once a process."""

import math
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from threadpoolctl import ThreadpoolController

from visdis.encoders.backbones import find_backbone
from visdis.method.features import Features, Patches
from visdis.method.similarity import unit

if TYPE_CHECKING:
    from visdis.encoders.networks import Network

PREPROCESSING = "squash-224-bicubic/rank-32-int8"  # part of the features' key: change it with either step
_PICTURES_A_CORE = 4
_busy = threading.Lock()  # one batch at a time uses every core already


class BackboneEncoder:
    """A backbone on the best device at hand. The weights load when the first picture comes."""

    def __init__(self, spec: str) -> None:
        import torch

        from visdis.encoders.device import best_device, best_precision, device_warning

        self.backbone = find_backbone(spec)
        self.device = best_device()
        self.precision = best_precision(self.device)
        self._cores = min(torch.get_num_threads(), 16)  # Python's lock would keep more of them waiting
        self.batch_size = _PICTURES_A_CORE * self._cores if self.device.type == "cpu" else 64
        self.key = f"{self.backbone.architecture}|{self.backbone.revision}|{self.precision}|{PREPROCESSING}"
        self.warning = device_warning()
        self._network: Network | None = None
        self._blas = ThreadpoolController().select(internal_api="openblas")

    def encode(self, images: Sequence[Image.Image]) -> Features:
        """The features of one batch of RGB pictures."""
        from visdis.encoders.device import one_at_a_time
        from visdis.encoders.networks import load_network

        with (
            _busy,
            one_at_a_time(self.device),
            self._blas.limit(limits=1),
        ):  # NumPy's threads spin on after their work, against torch's
            # Autocast alone would convert every weight again for every batch.
            self._network = self._network or load_network(self.backbone).to(self.device, self.precision)
            if self.device.type != "cpu":
                return self._see(self._network, images)
            share = math.ceil(len(images) / self._cores)
            shares = (images[start : start + share] for start in range(0, len(images), share))
            return Features.join(list(_lone_workers(self._cores).map(partial(self._see, self._network), shares)))

    def _see(self, network: "Network", images: Sequence[Image.Image]) -> Features:
        import torch

        from visdis.encoders.networks import to_pixels

        with torch.inference_mode(), torch.autocast(self.device.type, self.precision, self.precision.itemsize < 4):
            whole, cells = network(to_pixels(images).to(self.device))
        return Features(
            unit(whole.float().cpu().numpy()).astype(np.float16),
            np.stack([thumbnail(image) for image in images]),
            Patches.compress(cells.flatten(2).transpose(1, 2).float().cpu().numpy()),
        )


@cache
def _lone_workers(count: int) -> ThreadPoolExecutor:
    """Threads in which torch uses one core each.

    Torch's own threads meet after every operation, so all of them stall whenever a browser takes one core.
    """
    import torch

    usual, everyone = torch.get_num_threads(), threading.Barrier(count)

    def confine(_: int) -> None:
        torch.get_num_threads()  # a thread's first call sets it up, which would undo the next
        torch.set_num_threads(1)
        everyone.wait()

    workers = ThreadPoolExecutor(count)
    list(workers.map(confine, range(count)))
    torch.set_num_threads(usual)  # which threads that start later inherit
    return workers


def thumbnail(image: Image.Image) -> np.ndarray:
    return np.asarray(image.convert("L").resize((16, 16), Image.Resampling.BOX)).ravel()


backbone_encoder = lru_cache(maxsize=3)(BackboneEncoder)
