"""Transformer blocks for inference, in float or in int8.

For int8, the residual stream is multiplied by a random rotation. That leaves the output unchanged and spreads the few
outlier activations over all channels, as in QuaRot (Ashkboos et al. 2024). Without it, the int8 embeddings have a
cosine of only 0.98 with the float ones.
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

LAYER_NORM_EPSILON = 1e-6  # in both DINOv2 and SigLIP
# Weights get seven bits, because a CPU without VNNI sums pairs of products in sixteen bits.
_MAX_QUANTISED_WEIGHT = 63
# The rotation cannot reach a GELU's output. Its outliers lie in the channels with the largest weights.
_FLOAT_CHANNELS_AFTER_GELU = 16


class Block(NamedTuple):
    """The weights of one pre-norm transformer block."""

    norm1: Affine
    qkv: Affine
    out: Affine
    norm2: Affine
    up: Affine
    down: Affine


class _BlockLayers(NamedTuple):
    """The linear layers of one block. `qkv` and `up` include the weight and bias of the layer norm before them."""

    qkv: Layer
    out: Layer
    up: Layer
    down: Layer


class Blocks:
    """A stack of transformer blocks. It runs in float if this build of torch lacks the int8 operators."""

    def __init__(self, blocks: Iterable[Block], heads: int, width: int, *, gelu: str, int8: bool) -> None:
        self._heads = heads
        self._gelu = gelu
        self._rotation: Tensor | None = None
        if int8 and _has_int8():
            self._rotation = _random_rotation(width)
            self._layers = [_int8_layers(block, self._rotation) for block in blocks]
            # The stream stays centred, so RMS norm equals layer norm. Unlike layer norm, it commutes with a rotation.
            self._norm = partial(functional.rms_norm, normalized_shape=[width], eps=LAYER_NORM_EPSILON)
        else:
            self._layers = [_float_layers(block) for block in blocks]
            self._norm = partial(functional.layer_norm, normalized_shape=[width], eps=LAYER_NORM_EPSILON)

    def __call__(self, tokens: Tensor) -> Tensor:
        """Transform tokens of shape (n, length, width).

        Each output token is off by a constant over its channels, which the next layer norm removes.
        """
        n, length, width = tokens.shape
        x = _centred(tokens)
        if self._rotation is not None:
            x = x @ self._rotation
        x = x.reshape(-1, width)
        for layers in self._layers:
            qkv = layers.qkv(self._norm(x)).view(n, length, 3, self._heads, -1)
            query, key, value = qkv.permute(2, 0, 3, 1, 4)
            attended = functional.scaled_dot_product_attention(query, key, value)
            x += layers.out(attended.transpose(1, 2).reshape(-1, width))
            hidden = layers.up(self._norm(x))
            torch.ops.aten.gelu_(hidden, approximate=self._gelu)
            x += layers.down(hidden)
        if self._rotation is not None:
            x = x @ self._rotation.T
        return x.view(n, length, width)


def _float_layers(block: Block) -> _BlockLayers:
    return _BlockLayers(
        qkv=_linear_after_norm(block.qkv, block.norm1),
        out=_linear(block.out),
        up=_linear_after_norm(block.up, block.norm2),
        down=_linear(block.down),
    )


def _int8_layers(block: Block, rotation: Tensor) -> _BlockLayers:
    return _BlockLayers(
        qkv=_Int8Linear(*_with_rotated_input(block.qkv, block.norm1, rotation)),
        out=_Int8Linear(*_with_rotated_output(block.out, rotation)),
        up=_Int8Linear(*_with_rotated_input(block.up, block.norm2, rotation)),
        down=_Int8LinearAfterGelu(*_with_rotated_output(block.down, rotation)),
    )


def _with_rotated_input(layer: Affine, norm: Affine, rotation: Tensor) -> Affine:
    """Return a layer that reads the rotated stream, with the preceding norm's weight and bias folded into it."""
    weight, bias = layer
    norm_weight, norm_bias = norm
    return (weight * norm_weight) @ rotation, bias + weight @ norm_bias


def _with_rotated_output(layer: Affine, rotation: Tensor) -> Affine:
    """Return a layer whose output is centred and rotated, so that it can be added to the rotated stream."""
    weight, bias = layer
    return (_centred(weight.T) @ rotation).T, _centred(bias) @ rotation


class _Int8Linear:
    """A quantised linear layer. It overwrites its input, which saves an allocation in each pass.

    Each output channel and each token has a scale of its own, so a picture's result does not depend on its batch.
    """

    zero_point = 128

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._bias = bias
        self._weight_scales = weight.abs().amax(dim=1).clamp(min=1e-12) / _MAX_QUANTISED_WEIGHT
        self._weight_zero_points = torch.zeros(len(weight), dtype=torch.long)
        quantised = (weight / self._weight_scales[:, None]).round().to(torch.int8).contiguous()
        self._packed_weight = torch.ops.onednn.qlinear_prepack(quantised, [512, weight.shape[1]])

    def __call__(self, x: Tensor) -> Tensor:
        scale_for_highest = x.amax(dim=1, keepdim=True) / (255 - self.zero_point)
        scale_for_lowest = x.amin(dim=1, keepdim=True) / -self.zero_point
        token_scales = torch.maximum(scale_for_highest, scale_for_lowest).clamp_(min=1e-12)
        x.mul_(1 / token_scales).add_(self.zero_point + 0.5)
        # Torch has no vectorised cast from float to uint8. Going through int16 is eight times as fast.
        quantised = x.to(torch.int16).to(torch.uint8)
        inputs = (quantised, 1.0, self.zero_point)
        weights = (self._packed_weight, self._weight_scales, self._weight_zero_points, None)
        float_output = (1.0, 0, torch.float32)
        no_activation: tuple[str, list[float], str] = ("none", [], "")
        y = torch.ops.onednn.qlinear_pointwise(*inputs, *weights, *float_output, *no_activation)
        return torch.addcmul(self._bias, y, token_scales, out=y)


class _Int8LinearAfterGelu(_Int8Linear):
    """A quantised linear layer that keeps the input channels with outliers in float."""

    zero_point = 20  # of 255, because a GELU's output is never far below zero

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._float_channels = weight.norm(dim=0).topk(_FLOAT_CHANNELS_AFTER_GELU).indices
        self._float_weight = weight[:, self._float_channels].T.contiguous()
        super().__init__(weight.index_fill(1, self._float_channels, 0), bias)

    def __call__(self, x: Tensor) -> Tensor:
        float_input = x.index_select(1, self._float_channels)
        x.index_fill_(1, self._float_channels, 0)
        y = super().__call__(x)
        return y.addmm_(float_input, self._float_weight)


def _has_int8() -> bool:
    """Return whether the int8 operators work. They are private to torch, so a build may lack or change them."""
    try:
        layer = _Int8Linear(torch.eye(2), torch.zeros(2))
        layer(torch.ones(1, 2))
    except (AttributeError, RuntimeError):
        return False
    return True


def _linear(layer: Affine) -> Layer:
    return lambda x: functional.linear(x, *layer)


def _linear_after_norm(layer: Affine, norm: Affine) -> Layer:
    norm_weight, norm_bias = norm
    return lambda x: functional.linear(torch.addcmul(norm_bias, x, norm_weight), *layer)


def _centred(x: Tensor) -> Tensor:
    return x - x.mean(dim=-1, keepdim=True)


@cache
def _random_rotation(width: int) -> Tensor:
    """Return an orthogonal matrix. NumPy's legacy generator never changes, so every machine gets the same one."""
    gaussian = np.random.RandomState(0).standard_normal((width, width))
    return torch.from_numpy(np.linalg.qr(gaussian).Q).float()
