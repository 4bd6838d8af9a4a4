"""Pictures to features, with each network loaded once a process."""

import math
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache, cached_property, lru_cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image
from threadpoolctl import ThreadpoolController

from visdis.encoders.backbones import find_backbone
from visdis.encoders.hardware import INT8, gpu_warning, require_torch, runs_int8
from visdis.environment import wants_float
from visdis.model.features import Features, Patches
from visdis.model.similarity import unit

if TYPE_CHECKING:
    from visdis.encoders.networks import Network

PREPROCESSING = "squash-224-bicubic/rank-32-int8"  # part of the features' key: change it with either step
_PICTURES_A_CORE = 8
_PICTURES_AT_ONCE = 2  # in one pass on one core, whose cache more of them would overflow
_busy = threading.Lock()  # one batch at a time uses every core already


class BackboneEncoder:
    """A backbone on the best device at hand. Neither torch nor the weights load before the first picture comes."""

    def __init__(self, spec: str) -> None:
        self.backbone = find_backbone(spec)
        self._network: Network | None = None

    @cached_property
    def precision(self) -> Any:
        """INT8, or one of torch's types."""
        if (self.backbone.has_int8 and runs_int8()) or not find_spec("torch"):
            return INT8
        from visdis.encoders.device import best_device, best_precision

        return best_precision(best_device())

    @property
    def key(self) -> str:
        return f"{self.backbone.architecture}|{self.backbone.revision}|{self.precision}|{PREPROCESSING}"

    @property
    def warning(self) -> str:
        return gpu_warning()

    @property
    def batch_size(self) -> int:
        return _PICTURES_A_CORE * self._cores if self._device.type == "cpu" else 64

    @cached_property
    def _device(self) -> Any:
        require_torch()
        from visdis.encoders.device import best_device

        return best_device()

    @cached_property
    def _cores(self) -> int:
        import torch

        return min(torch.get_num_threads(), 16)  # Python's lock would keep more of them waiting

    def encode(self, images: Sequence[Image.Image]) -> Features:
        """The features of one batch of RGB pictures."""
        device, _ = self._device, self.backbone.weights  # a download must not hold the lock
        from visdis.encoders.device import one_at_a_time

        # NumPy's threads spin on after their work, against torch's.
        with _busy, one_at_a_time(device), _blas().limit(limits=1):
            self._network = self._network or self._load()
            if device.type != "cpu":
                return self._see(self._network, images)
            share = min(math.ceil(len(images) / self._cores), _PICTURES_AT_ONCE)
            shares = (images[start : start + share] for start in range(0, len(images), share))
            return Features.join(list(_lone_workers(self._cores).map(partial(self._see, self._network), shares)))

    def _load(self) -> "Network":
        from visdis.encoders.networks import load_network
        from visdis.encoders.towers import int8_network

        if self.precision == INT8:
            return load_network(self.backbone, int8_network)
        # Autocast alone would convert every weight again for every batch.
        return load_network(self.backbone).to(self._device, self.precision)

    def _see(self, network: "Network", images: Sequence[Image.Image]) -> Features:
        import torch

        from visdis.encoders.networks import to_pixels

        half = self.precision in (torch.float16, torch.bfloat16)
        with torch.inference_mode(), torch.autocast(self._device.type, self.precision) if half else nullcontext():
            whole, cells = network(to_pixels(images).to(self._device))
        return Features(
            unit(whole.float().cpu().numpy()).astype(np.float16),
            np.stack([thumbnail(image) for image in images]),
            Patches.compress(cells.flatten(2).transpose(1, 2).float().cpu().numpy()),
        )


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(internal_api="openblas")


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


def backbone_encoder(spec: str) -> BackboneEncoder:
    """The same one, unless the precision has changed, as it may between the jobs of a cluster's worker."""
    return _shared(spec, wants_float())


@lru_cache(maxsize=3)
def _shared(spec: str, _in_float: bool) -> BackboneEncoder:
    return BackboneEncoder(spec)
