"""SigLIP's text side, which scores pictures against words."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from visdis.method.similarity import Floats, Rows, unit
from visdis.vision.backbones import BACKBONES, from_hub

SIGLIP = "siglip"
_FILES = ("config.json", "tokenizer_config.json", "spiece.model", "model.safetensors")
# SigLIP's odds are low even for a true match, and lower for a bare keyword, which is vague. Strangers lie near -15.
_LEAST_LOG_ODDS, _LEAST_IF_VAGUE = -9.0, -11.0
# Look-alikes (snowboards for "skate board") clear that floor too, but lie far below the query's best match.
_MOST_BELOW_BEST = 8.0


def best_matches(vectors: Floats, text: str, *, vague: bool) -> Rows:
    """The pictures that show the text, the best first. A vague text is meant to find several different things."""
    odds = text_logits(vectors, [text])[:, 0]
    least = _LEAST_IF_VAGUE if vague else max(_LEAST_LOG_ODDS, odds.max() - _MOST_BELOW_BEST)
    order = np.argsort(-odds, kind="stable")
    return order[odds[order] >= least]


def text_logits(vectors: Floats, texts: Sequence[str]) -> Floats:
    """The log odds (pictures, texts) that each picture shows each text, from SigLIP's unit picture vectors."""
    import torch

    tokenizer, model, scale, bias = _load()
    # SigLIP was trained on lower-case text padded to 64 tokens, and scores worse on anything else.
    prompts = [f"a photo of a {text.lower()}." for text in texts]
    tokens = tokenizer(prompts, padding="max_length", max_length=64, truncation=True, return_tensors="pt")
    with torch.inference_mode():
        words = unit(model(input_ids=tokens["input_ids"]).pooler_output.numpy())
    return scale * vectors @ words.T + bias


@cache
def _load() -> tuple[Any, Any, float, float]:
    from transformers import AutoTokenizer, SiglipModel

    from visdis.vision.networks import pretrained

    folder = from_hub(str(BACKBONES[SIGLIP][1]), *_FILES)
    model = pretrained(SiglipModel, folder).eval()
    return (
        AutoTokenizer.from_pretrained(folder),
        model.text_model,
        model.logit_scale.exp().item(),
        model.logit_bias.item(),
    )
