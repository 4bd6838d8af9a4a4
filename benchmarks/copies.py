"""Functions that make near duplicates of a picture, in the ways in which they turn up on the web."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

Rng = np.random.Generator


def _cropped(image: Image.Image, rng: Rng, most: float) -> Image.Image:
    left, top, right, bottom = rng.uniform(0, most, 4) * (*image.size, *image.size)
    return image.crop((left, top, image.width - right, image.height - bottom))


def _recompressed(image: Image.Image, rng: Rng) -> Image.Image:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=int(rng.integers(20, 50)))
    return Image.open(buffer).convert("RGB")


def _watermarked(image: Image.Image, rng: Rng) -> Image.Image:
    image = image.copy()
    pen, (width, height) = ImageDraw.Draw(image, "RGBA"), image.size
    if rng.random() < 0.5:
        pen.text((width / 2, height / 2), "sample", (255, 255, 255, 140), anchor="mm", font_size=width / 6)
    else:
        pen.rectangle((0, 0.92 * height, width, height), (0, 0, 0, 200))
        pen.text((4, 0.93 * height), "stock photo 123456", "white", font_size=max(0.05 * height, 1))
    return image


def _next_frame(image: Image.Image, rng: Rng) -> Image.Image:
    """Return the picture as a hand-held camera would take it a moment later. The subject does not move."""
    turned = image.rotate(rng.uniform(-2, 2), Image.Resampling.BICUBIC)
    return ImageEnhance.Brightness(_cropped(_cropped(turned, rng, 0.03), rng, 0.03)).enhance(rng.uniform(0.9, 1.1))


def _tilted(image: Image.Image, rng: Rng) -> Image.Image:
    """Rotate the picture a little, which leaves black corners, in the same frame or a larger one."""
    return image.rotate(rng.choice([-15, 15]), Image.Resampling.BICUBIC, expand=rng.random() < 0.5)


Change = Callable[[Image.Image, Rng], Image.Image]

COPIES: dict[str, Change] = {
    "resized": lambda image, rng: ImageOps.scale(image, rng.uniform(0.4, 0.7)),
    "recompressed": _recompressed,
    "grey": lambda image, rng: image.convert("L").convert("RGB"),
    "mirrored": lambda image, rng: ImageOps.mirror(image),
    "cropped": lambda image, rng: _cropped(image, rng, 0.1),
    "watermarked": _watermarked,
    "burst": _next_frame,
}
# What augmentation leaves behind.
AUGMENTED: dict[str, Change] = {
    "turned": lambda image, rng: image.rotate(rng.choice([90, 180, 270]), expand=True),
    "tilted": _tilted,
    "zoomed": lambda image, rng: _cropped(image, rng, 0.25),
}
