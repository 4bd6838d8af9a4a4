"""Turns an icon into a small picture on white, and compares such pictures."""

import io
from functools import cache

import numpy as np
import resvg_py
from PIL import Image, ImageChops, ImageOps

SIDE = 224
MARGIN = 14
QUALITY = 85


@cache
def render(svg: str) -> bytes:
    """Return a WebP file with the drawing centred, or no bytes if nothing shows on white."""
    drawn = Image.open(io.BytesIO(resvg_py.svg_to_bytes(svg_string=svg, width=2 * SIDE, skip_system_fonts=True)))
    white = Image.new("RGBA", drawn.size, "white")
    flat = Image.alpha_composite(white, drawn.convert("RGBA")).convert("RGB")
    # Sets pad their icons differently, and the padding should not tell them apart.
    ink = ImageChops.invert(flat).point(lambda level: 255 * (level > 8)).getbbox()
    if ink is None:
        return b""
    fitted = ImageOps.pad(flat.crop(ink), (SIDE - 2 * MARGIN,) * 2, Image.Resampling.LANCZOS, color="white")
    file = io.BytesIO()
    ImageOps.expand(fitted, MARGIN, "white").save(file, "WEBP", quality=QUALITY)
    return file.getvalue()


def outline(picture: bytes) -> np.ndarray:
    """Return a unit vector, such that the dot product of two is the correlation of their grey thumbnails."""
    thumbnail = Image.open(io.BytesIO(picture)).convert("L").resize((32, 32), Image.Resampling.BOX)
    levels = np.asarray(thumbnail, dtype=float).ravel()
    levels -= levels.mean()
    return levels / np.linalg.norm(levels)
