"""SigLIP's text side, which scores pictures against words."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from safetensors import safe_open

from visdis.encoders.hub import MODELS, from_hub
from visdis.method.arrays import Floats
from visdis.method.similarity import unit

_REPOSITORY = "google/siglip-base-patch16-224"
_FILES = ("config.json", "tokenizer_config.json", "spiece.model", "model.safetensors")


class SiglipText:
    pictures = "siglip"
    revision = f"{_REPOSITORY}@{MODELS[_REPOSITORY][0]}"
    key = f"siglip|{MODELS[_REPOSITORY][0]}|a photo of"

    def encode(self, phrases: Sequence[str]) -> Floats:
        import torch

        tokenizer, model, scale = _load()
        # SigLIP was trained on lower-case text padded to 64 tokens, and scores worse on anything else.
        prompts = [f"a photo of a {phrase.lower()}." for phrase in phrases]
        tokens = tokenizer(prompts, padding="max_length", max_length=64, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            return scale * unit(model(input_ids=tokens["input_ids"]).pooler_output.numpy())

    def in_patches(self, vectors: Floats) -> Floats:
        return vectors @ _value_projection()


@cache
def _value_projection() -> Floats:
    """What the pooling head's attention makes of a patch on its way to the picture's vector."""
    with safe_open(from_hub(_REPOSITORY, *_FILES) / "model.safetensors", "numpy") as file:
        inward, outward = (
            file.get_tensor(f"vision_model.head.attention.{name}") for name in ("in_proj_weight", "out_proj.weight")
        )
    return outward @ np.split(inward, 3)[2]


@cache
def _load() -> tuple[Any, Any, float]:
    from transformers import AutoTokenizer, SiglipModel

    from visdis.encoders.networks import pretrained

    folder = from_hub(_REPOSITORY, *_FILES)
    model = pretrained(SiglipModel, folder).eval()
    return (AutoTokenizer.from_pretrained(folder), model.text_model, model.logit_scale.exp().item())
