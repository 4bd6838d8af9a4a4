"""What is stored of the backbone's output for a picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visdis.model.arrays import Floats
from visdis.model.similarity import unit

MAX_PATCH_BYTES = 30_000  # of one picture's map, so that a keyword at the paper's scale takes about 100 MB
MAX_RANK = 32  # which keeps DINOv2-small's maps within that size


def factorise(cells: Any, xp: ModuleType) -> tuple[Any, Any, Any]:
    """Return the fields of `Patches` for float32 feature maps (n, cells, d), found by subspace iteration.

    Each cell is first scaled to unit length. `xp` is the array library of `cells`: NumPy, or torch for maps on a GPU.
    """
    cells = cells / xp.linalg.norm(cells, axis=-1, keepdims=True).clip(min=1e-9)
    _, count, width = cells.shape
    rank = min(MAX_RANK, count, MAX_PATCH_BYTES // (count + width))
    random_basis = np.random.default_rng(0).standard_normal((rank, width), dtype=np.float32)
    basis = xp.asarray(random_basis, device=cells.device)
    for _ in range(2):
        mix = xp.linalg.qr(cells @ basis.mT).Q
        basis = mix.mT @ cells
    # Each component of each factor is quantised with a step of its own, so that its largest value becomes 127.
    mix_step = xp.amax(abs(mix), axis=1) / 127 + 1e-12
    basis_step = xp.amax(abs(basis), axis=2) / 127 + 1e-12
    return (
        xp.asarray(xp.round(mix / mix_step[:, None]), dtype=xp.int8),
        xp.asarray(mix_step * basis_step, dtype=xp.float32),
        xp.asarray(xp.round(basis / basis_step[..., None]), dtype=xp.int8),
    )


@dataclass(frozen=True)
class Patches:
    """The feature maps of n pictures, each as a low-rank product `mix * scale @ basis` in int8.

    Each picture has a basis of its own, so nothing here depends on the run, and a class map
    is computed from the factors without ever rebuilding the (cells, d) matrix.
    """

    mix: NDArray[np.int8]  # (n, cells, rank): how much of each basis vector a cell holds
    scale: NDArray[np.float32]  # (n, rank)
    basis: NDArray[np.int8]  # (n, rank, d)

    @classmethod
    def compress(cls, cells: Floats) -> "Patches":
        """Return the compressed form of feature maps (n, cells, d)."""
        return cls(*factorise(cells, np))

    @classmethod
    def join(cls, parts: Sequence["Patches"]) -> "Patches":
        return cls(
            np.concatenate([part.mix for part in parts]),
            np.concatenate([part.scale for part in parts]),
            np.concatenate([part.basis for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.mix)

    def __getitem__(self, pictures: slice | NDArray[np.intp]) -> "Patches":
        return Patches(self.mix[pictures], self.scale[pictures], self.basis[pictures])

    @property
    def side(self) -> int:
        """The number of cells along a side of the square map."""
        return math.isqrt(self.mix.shape[1])

    def maps(self, weights: Floats) -> Floats:
        """Return the class maps M_c = sum_u w_u^c f_u for weights (classes, d). Shape (n, classes, cells)."""
        in_basis = np.einsum("nrd,cd->ncr", self.basis, weights.astype(np.float32)) * self.scale[:, None]
        return np.einsum("ncr,npr->ncp", in_basis, self.mix)

    def pool(self, chosen: NDArray[np.bool_]) -> Floats:
        """Return the direction (n, d) of the mean of each picture's chosen cells (n, cells)."""
        in_basis = np.einsum("np,npr->nr", chosen.astype(np.float32), self.mix) * self.scale
        return unit(np.einsum("nr,nrd->nd", in_basis, self.basis))


@dataclass(frozen=True)
class Features:
    """All that the method needs of n pictures."""

    whole: Floats  # (n, d): the embedding of the whole picture, of unit length
    thumbnail: NDArray[np.uint8]  # (n, 256): a 16 x 16 grey copy, to spot near duplicates
    patches: Patches

    @classmethod
    def join(cls, parts: Sequence["Features"]) -> "Features":
        return cls(
            np.concatenate([part.whole for part in parts]),
            np.concatenate([part.thumbnail for part in parts]),
            Patches.join([part.patches for part in parts]),
        )
