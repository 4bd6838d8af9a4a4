"""DINOv2 and SigLIP straight from their weights. The tests hold them to the models of `transformers`."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from visdis.encoders.backbones import Backbone
from visdis.encoders.layers import EPSILON, Affine, Block, Blocks
from visdis.encoders.networks import SIDE, Network, as_map


class _Weights:
    """Read one at a time, so that no more than a block's are in memory twice."""

    def __init__(self, folder: Path, prefix: str = "", part: str = "") -> None:
        self._file, self._prefix = folder / "model.safetensors", prefix
        config = json.loads((folder / "config.json").read_bytes())
        config = config.get(part, config)
        self.heads, self.depth = config.get("num_attention_heads", 12), config.get("num_hidden_layers", 12)

    def __getitem__(self, name: str) -> Tensor:
        with safe_open(self._file, "torch") as file:
            return file.get_tensor(self._prefix + name).float()

    def affine(self, *names: str, scale: str = "") -> Affine:
        """Several layers with one input become one."""
        weight, bias = ([self[f"{name}.{part}"] for name in names] for part in ("weight", "bias"))
        if scale:
            return weight[0] * self[scale][:, None], bias[0] * self[scale]
        return (torch.cat(weight), torch.cat(bias)) if len(names) > 1 else (weight[0], bias[0])


class Int8Dinov2(Network):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        w = _Weights(folder)
        self._patches, self._norm = w.affine("embeddings.patch_embeddings.projection"), w.affine("layernorm")
        first, grid = w["embeddings.position_embeddings"].tensor_split([1], dim=1)
        grid = functional.interpolate(as_map(grid), SIDE // self._patches[0].shape[-1], mode="bicubic")
        self._first, self._places = w["embeddings.cls_token"] + first, grid.flatten(2).transpose(1, 2)
        blocks = (
            Block(
                w.affine(f"{at}.norm1"),
                w.affine(*(f"{at}.attention.attention.{name}" for name in ("query", "key", "value"))),
                w.affine(f"{at}.attention.output.dense", scale=f"{at}.layer_scale1.lambda1"),
                w.affine(f"{at}.norm2"),
                w.affine(f"{at}.mlp.fc1"),
                w.affine(f"{at}.mlp.fc2", scale=f"{at}.layer_scale2.lambda1"),
            )
            for at in (f"encoder.layer.{number}" for number in range(w.depth))
        )
        self._blocks = Blocks(blocks, w.heads, len(self._norm[0]), gelu="none", int8=True)

    def see(self, x: Tensor) -> tuple[Tensor, Tensor]:
        tokens = torch.cat([self._first.expand(len(x), 1, -1), _patched(x, self._patches) + self._places], dim=1)
        tokens = _normed(self._blocks(tokens), self._norm)
        return tokens[:, 0], as_map(tokens[:, 1:])


class Int8Siglip(Network):
    mean = spread = (0.5, 0.5, 0.5)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        w = _Weights(folder, "vision_model.", "vision_config")
        self._patches, self._places = w.affine("embeddings.patch_embedding"), w["embeddings.position_embedding.weight"]
        self._norm, self._heads = w.affine("post_layernorm"), w.heads
        self._blocks = _siglip_blocks(w, len(self._norm[0]), int8=True)
        query, key, self._value = zip(
            *(w[f"head.attention.in_proj_{p}"].chunk(3) for p in ("weight", "bias")), strict=True
        )
        # The pooling head has one fixed query, which folds into the keys' weights.
        probe = functional.linear(w["head.probe"], *query).view(w.heads, -1)
        self._asks = torch.einsum("hc,hcd->hd", probe, key[0].unflatten(0, (w.heads, -1))) / math.sqrt(probe.shape[1])
        self._head = [w.affine(f"head.{name}") for name in ("attention.out_proj", "layernorm", "mlp.fc1", "mlp.fc2")]

    def see(self, x: Tensor) -> tuple[Tensor, Tensor]:
        tokens = _normed(self._blocks(_patched(x, self._patches) + self._places), self._norm)
        pooled = (self._asks @ tokens.transpose(1, 2)).softmax(dim=2) @ tokens
        values = torch.einsum("nhd,hcd->nhc", pooled, self._value[0].unflatten(0, (self._heads, -1)))
        out, norm, up, down = self._head
        whole = functional.linear(values.flatten(1) + self._value[1], *out)
        hidden = functional.gelu(functional.linear(_normed(whole, norm), *up), approximate="tanh")
        return whole + functional.linear(hidden, *down), as_map(tokens)


class SiglipTextTower:
    """In float, as its vectors are compared with those that ship with visdis."""

    def __init__(self, folder: Path) -> None:
        w = _Weights(folder, "text_model.", "text_config")
        self._tokens, self._places = w["embeddings.token_embedding.weight"], w["embeddings.position_embedding.weight"]
        self._norm, self._head = w.affine("final_layer_norm"), w.affine("head")
        self._blocks = _siglip_blocks(w, len(self._norm[0]), int8=False)
        self.length, self.scale = len(self._places), _Weights(folder)["logit_scale"].exp().item()

    @torch.inference_mode()
    def __call__(self, tokens: Sequence[Sequence[int]]) -> Tensor:
        last = self._blocks(self._tokens[torch.tensor(tokens)] + self._places)[:, -1]
        return functional.linear(_normed(last, self._norm), *self._head)


def _siglip_blocks(w: _Weights, width: int, *, int8: bool) -> Blocks:
    blocks = (
        Block(
            w.affine(f"{at}.layer_norm1"),
            w.affine(*(f"{at}.self_attn.{name}_proj" for name in "qkv")),
            w.affine(f"{at}.self_attn.out_proj"),
            w.affine(f"{at}.layer_norm2"),
            w.affine(f"{at}.mlp.fc1"),
            w.affine(f"{at}.mlp.fc2"),
        )
        for at in (f"encoder.layers.{number}" for number in range(w.depth))
    )
    return Blocks(blocks, w.heads, width, gelu="tanh", int8=int8)


def _patched(x: Tensor, projection: Affine) -> Tensor:
    return functional.conv2d(x, *projection, stride=projection[0].shape[-1]).flatten(2).transpose(1, 2)


def _normed(x: Tensor, norm: Affine) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], *norm, EPSILON)


def int8_network(backbone: Backbone) -> Network:
    assert backbone.weights
    return {"dinov2": Int8Dinov2, "siglip": Int8Siglip}[backbone.architecture](backbone.weights)
