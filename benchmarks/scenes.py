"""Drawn JPEGs with known senses, of the size and weight of a search engine's thumbnails."""

import io

import numpy as np
from PIL import Image

from tests.shapes import SENSES, draw

KINDS = (*SENSES, "dot")
SIZE = (500, 375)


def jpeg(kind: str, number: int) -> bytes:
    """Return a shape on a grainy background. The kinds are KINDS and "junk"."""
    rng = np.random.default_rng([number, *kind.encode()])
    blotches = Image.fromarray(rng.integers(120, 256, (4, 5, 3), dtype=np.uint8))
    scene = blotches.resize(SIZE, Image.Resampling.BICUBIC)
    scene.paste(draw(kind, number)[0].resize((320, 320)), (int(rng.integers(180)), int(rng.integers(55))))
    grainy = np.asarray(scene) + rng.integers(-8, 9, (*SIZE[::-1], 1), dtype=np.int16)
    buffer = io.BytesIO()
    Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save(buffer, "JPEG", quality=85)
    return buffer.getvalue()
