"""SigLIP's text side, which scores pictures against words."""

import re
import string
from collections.abc import Sequence
from functools import cache
from typing import Any

from visdis.encoders.hardware import require_torch
from visdis.encoders.hub import MODELS, from_hub, prefetch
from visdis.model.arrays import Floats
from visdis.model.similarity import unit

_REPOSITORY = "google/siglip-base-patch16-224"
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_FILES = ("config.json", "spiece.model", "model.safetensors")


class SiglipText:
    pictures = "siglip"
    revision = f"{_REPOSITORY}@{MODELS[_REPOSITORY].revision}"
    key = f"siglip|{MODELS[_REPOSITORY].revision}|a photo of"

    def prefetch(self) -> None:
        prefetch(_REPOSITORY, *_FILES)

    def encode(self, phrases: Sequence[str]) -> Floats:
        pieces, tower = _load()
        # SigLIP was trained on padded lower-case text without punctuation, and scores worse on any other.
        bare = (re.sub(r"^(an?|the) ", "", phrase.lower()) for phrase in phrases)
        prompts = (" ".join(f"a photo of a {phrase}".translate(_NO_PUNCTUATION).split()) for phrase in bare)
        padding = [pieces.eos_id()] * tower.length
        tokens = [(pieces.encode(prompt)[: tower.length - 1] + padding)[: tower.length] for prompt in prompts]
        return tower.scale * unit(tower(tokens).numpy())


@cache
def _load() -> tuple[Any, Any]:
    require_torch()
    from sentencepiece import SentencePieceProcessor

    from visdis.encoders.towers import SiglipTextTower

    folder = from_hub(_REPOSITORY, *_FILES)
    # As bytes, since on Windows SentencePiece opens no path that has an accent.
    return SentencePieceProcessor(model_proto=(folder / "spiece.model").read_bytes()), SiglipTextTower(folder)
