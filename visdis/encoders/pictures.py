"""The picture encoder, which loads each backbone once in a process."""

import math
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache, cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image
from threadpoolctl import ThreadpoolController

from visdis.encoders.backbones import find_backbone
from visdis.encoders.hardware import INT8, gpu_warning, has_torch, require_torch, runs_int8
from visdis.environment import wants_float
from visdis.model.arrays import Floats
from visdis.model.features import Features, Patches, factorise
from visdis.model.similarity import unit

if TYPE_CHECKING:
    from torch import Tensor

    from visdis.encoders.networks import Network

PREPROCESSING = "squash-224-bicubic/rank-32-int8"  # part of the features' key: change it with either step
_CPU_BATCH_PER_CORE = 8
_MAX_PICTURES_PER_CPU_PASS = 2  # more would overflow a core's cache
_MAX_CORES = 16  # more threads would only wait for Python's global lock
_GPU_BATCH = 64
_THUMBNAIL_SIZE = (16, 16)
_inference_lock = threading.Lock()  # one batch at a time uses every core already


class BackboneEncoder:
    """A backbone on the best available device. Torch and the weights are loaded only when they are first needed."""

    def __init__(self, spec: str) -> None:
        self.backbone = find_backbone(spec)
        self._network: Network | None = None

    @cached_property
    def precision(self) -> Any:
        """Return INT8 or a torch dtype."""
        if self.backbone.has_int8 and runs_int8():
            return INT8
        if not has_torch():  # such an installation only reads features that were stored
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
        if self._device.type == "cpu":
            return _CPU_BATCH_PER_CORE * self._cores
        return _GPU_BATCH

    @cached_property
    def _device(self) -> Any:
        require_torch()
        from visdis.encoders.device import best_device

        return best_device()

    @cached_property
    def _cores(self) -> int:
        import torch

        return min(torch.get_num_threads(), _MAX_CORES)

    def encode(self, images: Sequence[Image.Image]) -> Features:
        """Return the features of one batch of RGB pictures."""
        device = self._device
        _ = self.backbone.weights  # downloads them now, so that the lock is not held meanwhile
        from visdis.encoders.device import one_at_a_time

        # NumPy's idle BLAS threads keep spinning, and would compete with torch's.
        with _inference_lock, one_at_a_time(device), _blas().limit(limits=1):
            if self._network is None:
                self._network = self._load()
            if device.type == "cpu":
                return self._embed_on_all_cores(self._network, images)
            if device.type == "cuda":
                return self._embed_on_device(self._network, images)
            return self._embed(self._network, images)  # other devices may lack the operators that resize and compress

    def _embed_on_all_cores(self, network: "Network", images: Sequence[Image.Image]) -> Features:
        chunk_size = min(math.ceil(len(images) / self._cores), _MAX_PICTURES_PER_CPU_PASS)
        chunks = [images[start : start + chunk_size] for start in range(0, len(images), chunk_size)]
        features = _single_core_threads(self._cores).map(partial(self._embed, network), chunks)
        return Features.join(list(features))

    def _load(self) -> "Network":
        from visdis.encoders.networks import load_network
        from visdis.encoders.towers import int8_network

        if self.precision == INT8:
            return load_network(self.backbone, int8_network)
        # Autocast alone would convert every weight again for every batch.
        return load_network(self.backbone).to(self._device, self.precision)

    def _embed(self, network: "Network", images: Sequence[Image.Image]) -> Features:
        """Return the features, with the resizing and the compression done by Pillow and NumPy."""
        from visdis.encoders.networks import to_pixels

        embeddings, cells = self._forward(network, to_pixels(images).to(self._device))
        return Features(_as_stored(embeddings), _thumbnails(images), Patches.compress(cells.cpu().numpy()))

    def _embed_on_device(self, network: "Network", images: Sequence[Image.Image]) -> Features:
        """Return the features, with the resizing and the compression done by torch, as a GPU would wait for the CPU."""
        import torch

        from visdis.encoders.networks import to_pixels_on

        embeddings, cells = self._forward(network, to_pixels_on(self._device, images))
        thumbnails = _thumbnails(images)  # while the device is still busy
        mix, scale, basis = (factor.cpu().numpy() for factor in factorise(cells, torch))
        return Features(_as_stored(embeddings), thumbnails, Patches(mix, scale, basis))

    def _forward(self, network: "Network", pixels: "Tensor") -> tuple["Tensor", "Tensor"]:
        """Return the embeddings (n, d) and the feature maps (n, cells, d), in float32 and on the device."""
        import torch

        is_half = self.precision in (torch.float16, torch.bfloat16)
        autocast = torch.autocast(self._device.type, self.precision) if is_half else nullcontext()
        with torch.inference_mode(), autocast:
            embeddings, feature_maps = network(pixels)
        return embeddings.float(), feature_maps.flatten(2).transpose(1, 2).float()


def _as_stored(embeddings: "Tensor") -> Floats:
    return unit(embeddings.cpu().numpy()).astype(np.float16)


def _thumbnails(images: Sequence[Image.Image]) -> np.ndarray:
    return np.stack([thumbnail(image) for image in images])


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(internal_api="openblas")


@cache
def _single_core_threads(count: int) -> ThreadPoolExecutor:
    """Return a pool of threads, in each of which torch uses one core.

    Torch's own threads synchronise after every operation, so all of them stall whenever a browser takes one core.
    """
    import torch

    default_threads = torch.get_num_threads()
    barrier = threading.Barrier(count)  # so that each thread of the pool takes exactly one of the calls below

    def limit_to_one_core(_: int) -> None:
        torch.get_num_threads()  # a thread's first call initialises it, which would undo the next line
        torch.set_num_threads(1)
        barrier.wait()

    pool = ThreadPoolExecutor(count)
    list(pool.map(limit_to_one_core, range(count)))
    torch.set_num_threads(default_threads)  # threads that start later inherit this number
    return pool


def thumbnail(image: Image.Image) -> np.ndarray:
    """Return the picture as 16 by 16 grey pixels, of shape (256,). It serves to find copies."""
    small = image.convert("L").resize(_THUMBNAIL_SIZE, Image.Resampling.BOX)
    return np.asarray(small).ravel()


def backbone_encoder(spec: str) -> BackboneEncoder:
    """Return the encoder of a backbone that the whole process shares."""
    return _cached_encoder(spec, wants_float())


@lru_cache(maxsize=3)
def _cached_encoder(spec: str, _in_float: bool) -> BackboneEncoder:
    # The precision is part of the cache's key, because it can change between the tasks of a Dask worker.
    return BackboneEncoder(spec)
