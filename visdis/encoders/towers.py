"""DINOv2 and SigLIP, built from their weight files on the blocks of `layers`.

The tests compare them with the models of `transformers`, and benchmarks/embedding.py measures the gain in speed.
"""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from visdis.encoders.backbones import Backbone
from visdis.encoders.layers import LAYER_NORM_EPSILON, Affine, Block, Blocks
from visdis.encoders.networks import INPUT_SIDE, Network, to_feature_map


class _Weights:
    """A model's weights. They are read one at a time, so that only one block's are ever in memory twice."""

    def __init__(self, folder: Path, prefix: str = "", config_section: str = "") -> None:
        self._file = folder / "model.safetensors"
        self._prefix = prefix
        config = json.loads((folder / "config.json").read_bytes())
        config = config.get(config_section, config)
        self.heads = config.get("num_attention_heads", 12)
        self.depth = config.get("num_hidden_layers", 12)

    def __getitem__(self, name: str) -> Tensor:
        with safe_open(self._file, "torch") as file:
            return file.get_tensor(self._prefix + name).float()

    def affine(self, name: str) -> Affine:
        """Return the weight and bias of a layer."""
        return self[f"{name}.weight"], self[f"{name}.bias"]

    def scaled(self, name: str, scale_name: str) -> Affine:
        """Return a layer with the LayerScale that follows it folded in."""
        weight, bias = self.affine(name)
        scale = self[scale_name]
        return weight * scale[:, None], bias * scale

    def fused(self, *names: str) -> Affine:
        """Return one layer that computes the outputs of several layers with the same input."""
        weights, biases = zip(*map(self.affine, names), strict=True)
        return torch.cat(weights), torch.cat(biases)


class Int8Dinov2(Network):
    """DINOv2 in int8. A picture's embedding is its class token."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        weights = _Weights(folder)
        self._patch_projection = weights.affine("embeddings.patch_embeddings.projection")
        self._final_norm = weights.affine("layernorm")

        class_position, patch_positions = weights["embeddings.position_embeddings"].tensor_split([1], dim=1)
        self._class_token = weights["embeddings.cls_token"] + class_position
        # The positions were trained for larger pictures.
        patch_side = self._patch_projection[0].shape[-1]
        grid = functional.interpolate(to_feature_map(patch_positions), INPUT_SIDE // patch_side, mode="bicubic")
        self._positions = grid.flatten(2).transpose(1, 2)

        blocks = (_dinov2_block(weights, number) for number in range(weights.depth))
        width = len(self._final_norm[0])
        self._blocks = Blocks(blocks, weights.heads, width, gelu="none", int8=True)

    def embed(self, x: Tensor) -> tuple[Tensor, Tensor]:
        class_tokens = self._class_token.expand(len(x), 1, -1)
        patch_tokens = _patch_tokens(x, self._patch_projection) + self._positions
        tokens = self._blocks(torch.cat([class_tokens, patch_tokens], dim=1))
        tokens = _layer_norm(tokens, self._final_norm)
        return tokens[:, 0], to_feature_map(tokens[:, 1:])


class Int8Siglip(Network):
    """SigLIP's picture tower in int8."""

    mean = std = (0.5, 0.5, 0.5)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        weights = _Weights(folder, "vision_model.", "vision_config")
        self._patch_projection = weights.affine("embeddings.patch_embedding")
        self._positions = weights["embeddings.position_embedding.weight"]
        self._final_norm = weights.affine("post_layernorm")
        self._blocks = _siglip_blocks(weights, width=len(self._final_norm[0]), int8=True)
        self._pool = _AttentionPooling(weights)

    def embed(self, x: Tensor) -> tuple[Tensor, Tensor]:
        tokens = _patch_tokens(x, self._patch_projection) + self._positions
        tokens = _layer_norm(self._blocks(tokens), self._final_norm)
        return self._pool(tokens), to_feature_map(tokens)


class _AttentionPooling:
    """SigLIP's head, which pools a picture's tokens into its embedding."""

    def __init__(self, weights: _Weights) -> None:
        query_weight, key_weight, value_weight = weights["head.attention.in_proj_weight"].chunk(3)
        query_bias, _, self._value_bias = weights["head.attention.in_proj_bias"].chunk(3)
        by_head = (weights.heads, -1)
        # The query is fixed, so it can be folded into the key weights. The key bias cancels in the softmax.
        query = functional.linear(weights["head.probe"], query_weight, query_bias).view(by_head)
        folded = torch.einsum("hc,hcd->hd", query, key_weight.unflatten(0, by_head))
        self._score_weight = folded / math.sqrt(query.shape[1])
        self._value_weight = value_weight.unflatten(0, by_head)
        self._out = weights.affine("head.attention.out_proj")
        self._norm = weights.affine("head.layernorm")
        self._up = weights.affine("head.mlp.fc1")
        self._down = weights.affine("head.mlp.fc2")

    def __call__(self, tokens: Tensor) -> Tensor:
        attention = (self._score_weight @ tokens.transpose(1, 2)).softmax(dim=2)
        values = torch.einsum("nhd,hcd->nhc", attention @ tokens, self._value_weight)
        pooled = functional.linear(values.flatten(1) + self._value_bias, *self._out)
        hidden = functional.linear(_layer_norm(pooled, self._norm), *self._up)
        hidden = functional.gelu(hidden, approximate="tanh")
        return pooled + functional.linear(hidden, *self._down)


class SiglipTextTower:
    """SigLIP's text tower. It runs in float, because its embeddings are compared with those that ship with visdis."""

    def __init__(self, folder: Path) -> None:
        weights = _Weights(folder, "text_model.", "text_config")
        self._token_embeddings = weights["embeddings.token_embedding.weight"]
        self._positions = weights["embeddings.position_embedding.weight"]
        self._final_norm = weights.affine("final_layer_norm")
        self._head = weights.affine("head")
        self._blocks = _siglip_blocks(weights, width=len(self._final_norm[0]), int8=False)
        self.context_length = len(self._positions)
        self.logit_scale = _Weights(folder)["logit_scale"].exp().item()

    @torch.inference_mode()
    def __call__(self, token_ids: Sequence[Sequence[int]]) -> Tensor:
        """Return the embeddings, of shape (n, d), of texts that are padded to `context_length`."""
        tokens = self._token_embeddings[torch.tensor(token_ids)] + self._positions
        last_token = self._blocks(tokens)[:, -1]
        return functional.linear(_layer_norm(last_token, self._final_norm), *self._head)


def int8_network(backbone: Backbone) -> Network:
    """Build the int8 version of a DINOv2 or SigLIP backbone."""
    assert backbone.weights
    networks = {"dinov2": Int8Dinov2, "siglip": Int8Siglip}
    return networks[backbone.architecture](backbone.weights)


def _dinov2_block(weights: _Weights, number: int) -> Block:
    layer = f"encoder.layer.{number}"
    attention = f"{layer}.attention.attention"
    return Block(
        norm1=weights.affine(f"{layer}.norm1"),
        qkv=weights.fused(f"{attention}.query", f"{attention}.key", f"{attention}.value"),
        out=weights.scaled(f"{layer}.attention.output.dense", f"{layer}.layer_scale1.lambda1"),
        norm2=weights.affine(f"{layer}.norm2"),
        up=weights.affine(f"{layer}.mlp.fc1"),
        down=weights.scaled(f"{layer}.mlp.fc2", f"{layer}.layer_scale2.lambda1"),
    )


def _siglip_block(weights: _Weights, number: int) -> Block:
    layer = f"encoder.layers.{number}"
    attention = f"{layer}.self_attn"
    return Block(
        norm1=weights.affine(f"{layer}.layer_norm1"),
        qkv=weights.fused(f"{attention}.q_proj", f"{attention}.k_proj", f"{attention}.v_proj"),
        out=weights.affine(f"{attention}.out_proj"),
        norm2=weights.affine(f"{layer}.layer_norm2"),
        up=weights.affine(f"{layer}.mlp.fc1"),
        down=weights.affine(f"{layer}.mlp.fc2"),
    )


def _siglip_blocks(weights: _Weights, width: int, *, int8: bool) -> Blocks:
    blocks = (_siglip_block(weights, number) for number in range(weights.depth))
    return Blocks(blocks, weights.heads, width, gelu="tanh", int8=int8)


def _patch_tokens(x: Tensor, projection: Affine) -> Tensor:
    """Project each patch of the pictures to a token. The result has shape (n, patches, width)."""
    weight, bias = projection
    grid = functional.conv2d(x, weight, bias, stride=weight.shape[-1])
    return grid.flatten(2).transpose(1, 2)


def _layer_norm(x: Tensor, norm: Affine) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], *norm, LAYER_NORM_EPSILON)
