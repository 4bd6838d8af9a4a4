"""A transformer's layers, for inference alone, in float or in int8.

The residual stream is turned by a random rotation, which leaves the output as it is and spreads the few huge
activations over all channels (as in QuaRot, Ashkboos et al. 2024). Without it, int8 reaches a cosine of only 0.98.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

Affine = tuple[Tensor, Tensor]  # weight and bias
Layer = Callable[[Tensor], Tensor]

EPSILON = 1e-6  # of the layer norms, in DINOv2 and SigLIP alike
_WEIGHT_STEPS = 63  # seven bits, as a CPU without VNNI sums pairs of products in sixteen
_EXACT_CHANNELS = 16  # of a GELU's output, which no rotation can reach. Its huge values go with the largest weights
_GELU_ZERO = 20  # of 255 steps, as a GELU is never far below zero


class Block(NamedTuple):
    """The weights of one pre-norm block."""

    norm1: Affine
    qkv: Affine
    out: Affine
    norm2: Affine
    up: Affine
    down: Affine


class Blocks:
    """Takes tokens of shape (n, tokens, d), and gives them up to a shift, which the next layer norm drops."""

    def __init__(self, blocks: Iterable[Block], heads: int, width: int, *, gelu: str, int8: bool) -> None:
        self._heads, self._gelu = heads, gelu
        int8 = int8 and _has_int8()
        self._rotation = _rotation(width) if int8 else None

        def reading(layer: Affine, norm: Affine) -> Affine:
            return self._rotated(layer[0] * norm[0]), layer[1] + layer[0] @ norm[1]

        def writing(layer: Affine) -> Affine:
            return self._rotated(_centred(layer[0].T)).T, self._rotated(_centred(layer[1]))

        self._layers: list[tuple[Layer, ...]] = [
            (
                _Int8(*reading(b.qkv, b.norm1)),
                _Int8(*writing(b.out)),
                _Int8(*reading(b.up, b.norm2)),
                _AfterGelu(*writing(b.down)),
            )
            if int8
            else (_normed(b.qkv, b.norm1), _linear(b.out), _normed(b.up, b.norm2), _linear(b.down))
            for b in blocks
        ]
        self._norm = partial(
            functional.rms_norm if int8 else functional.layer_norm, normalized_shape=[width], eps=EPSILON
        )

    def __call__(self, tokens: Tensor) -> Tensor:
        n, length, width = tokens.shape
        x = self._rotated(_centred(tokens)).reshape(-1, width)
        for qkv, out, up, down in self._layers:
            q, k, v = qkv(self._norm(x)).view(n, length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            x += out(functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(-1, width))
            x += down(torch.ops.aten.gelu_(up(self._norm(x)), approximate=self._gelu))
        return (x if self._rotation is None else x @ self._rotation.T).view(n, length, width)

    def _rotated(self, x: Tensor) -> Tensor:
        return x if self._rotation is None else x @ self._rotation


class _Int8:
    """A linear layer with a scale for each output and each token, so no picture depends on its batch.

    It overwrites its input, which saves fresh memory for each pass.
    """

    zero = 128

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._steps, self._bias = weight.abs().amax(dim=1).clamp(min=1e-12) / _WEIGHT_STEPS, bias
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        whole = (weight / self._steps[:, None]).round().to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(whole, [512, weight.shape[1]])

    def __call__(self, x: Tensor) -> Tensor:
        high, low = x.amax(dim=1, keepdim=True), x.amin(dim=1, keepdim=True)
        steps = torch.maximum(high / (255 - self.zero), low / -self.zero).clamp_(min=1e-12)
        # Torch has no vector code for float to uint8, and is eight times as fast by way of int16.
        whole = x.mul_(1 / steps).add_(self.zero + 0.5).to(torch.int16).to(torch.uint8)
        y = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, self.zero, self._packed, self._steps, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, y, steps, out=y)


class _AfterGelu(_Int8):
    zero = _GELU_ZERO

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._channels = weight.norm(dim=0).topk(_EXACT_CHANNELS).indices
        self._exact = weight[:, self._channels].T.contiguous()
        super().__init__(weight.index_fill(1, self._channels, 0), bias)

    def __call__(self, x: Tensor) -> Tensor:
        exact = x.index_select(1, self._channels)
        return super().__call__(x.index_fill_(1, self._channels, 0)).addmm_(exact, self._exact)


def _has_int8() -> bool:
    """The operators are private to torch, so a build may lack them, and a release may change them."""
    try:
        _Int8(torch.eye(2), torch.zeros(2))(torch.ones(1, 2))
    except (AttributeError, RuntimeError):
        return False
    return True


def _linear(layer: Affine) -> Layer:
    return lambda x: functional.linear(x, *layer)


def _normed(layer: Affine, norm: Affine) -> Layer:
    return lambda x: functional.linear(torch.addcmul(norm[1], x, norm[0]), *layer)


def _centred(x: Tensor) -> Tensor:
    return x - x.mean(dim=-1, keepdim=True)


@cache
def _rotation(width: int) -> Tensor:
    """From NumPy's frozen generator, so that every machine turns the same way."""
    return torch.from_numpy(np.linalg.qr(np.random.RandomState(0).standard_normal((width, width))).Q).float()
