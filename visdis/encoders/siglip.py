"""SigLIP's text encoder, with which pictures are scored against phrases."""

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
    """The default TextEncoder. It loads the model on first use."""

    pictures = "siglip"
    revision = f"{_REPOSITORY}@{MODELS[_REPOSITORY].revision}"
    key = f"siglip|{MODELS[_REPOSITORY].revision}|a photo of"

    def prefetch(self) -> None:
        """Start to download the model."""
        prefetch(_REPOSITORY, *_FILES)

    def encode(self, phrases: Sequence[str]) -> Floats:
        """Return the embeddings, of shape (phrases, d), multiplied by SigLIP's logit scale."""
        tokeniser, tower = _load()
        token_ids = [_tokenise(tokeniser, _prompt(phrase), tower.context_length) for phrase in phrases]
        return tower.logit_scale * unit(tower(token_ids).numpy())


def _prompt(phrase: str) -> str:
    """Return the prompt for a phrase. SigLIP was trained on lower-case text without punctuation."""
    without_article = re.sub(r"^(an?|the) ", "", phrase.lower())
    prompt = f"a photo of a {without_article}".translate(_NO_PUNCTUATION)
    return " ".join(prompt.split())


def _tokenise(tokeniser: Any, prompt: str, length: int) -> list[int]:
    """Return exactly `length` token ids. SigLIP was trained on padded text, and scores worse on any other."""
    token_ids = tokeniser.encode(prompt)[: length - 1]
    padding = [tokeniser.eos_id()] * (length - len(token_ids))
    return token_ids + padding


@cache
def _load() -> tuple[Any, Any]:
    """Return the tokeniser and the text tower."""
    require_torch()
    from sentencepiece import SentencePieceProcessor

    from visdis.encoders.towers import SiglipTextTower

    folder = from_hub(_REPOSITORY, *_FILES)
    # The file is passed as bytes, because on Windows SentencePiece cannot open a path that has an accent.
    tokeniser = SentencePieceProcessor(model_proto=(folder / "spiece.model").read_bytes())
    return tokeniser, SiglipTextTower(folder)
