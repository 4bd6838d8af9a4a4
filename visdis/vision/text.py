"""SigLIP's text side, which scores pictures against words."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from visdis.method.similarity import Floats, unit
from visdis.vision.backbones import BACKBONES, from_hub

SIGLIP = "siglip"
_FILES = ("config.json", "tokenizer_config.json", "spiece.model", "model.safetensors")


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
