"""Draws what SGN sees: the class map, its Otsu mask, the box and the instance."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from visdis.model.arrays import Box, Floats
from visdis.model.localise import otsu_mask


def with_map(image: Image.Image, saliency: Floats, peak: float, opacity: float) -> Image.Image:
    """The map over the picture. `peak` is one scale for a whole gallery, so that an outlier stays cold."""
    heat = cv2.resize(saliency.astype(np.float32), image.size, interpolation=cv2.INTER_CUBIC) / max(peak, 1e-9)
    colours = cv2.applyColorMap((255 * heat.clip(0, 1)).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    return Image.blend(image, Image.fromarray(colours), opacity)


def with_mask(image: Image.Image, saliency: Floats, cut: float) -> Image.Image:
    """The picture dimmed outside the Otsu mask."""
    mask = Image.fromarray(255 * otsu_mask(saliency, cut)).resize(image.size, Image.Resampling.NEAREST)
    return Image.composite(image, image.point(lambda value: value // 5), mask)


def with_box(image: Image.Image, box: Box, colour: str) -> Image.Image:
    """Edged in white, so that it shows on any picture."""
    image, width = image.copy(), max(2, max(image.size) // 60)
    x0, y0, x1, y1 = _pixels(image, box)
    for outline, thickness in (("white", width + 1), (colour, width)):
        ImageDraw.Draw(image).rectangle((x0, y0, x1 - 1, y1 - 1), outline=outline, width=thickness)
    return image


def cropped(image: Image.Image, box: Box) -> Image.Image:
    return image.crop(_pixels(image, box))


def _pixels(image: Image.Image, box: Box) -> tuple[int, int, int, int]:
    """At least one pixel wide and high."""
    x0, y0 = min(int(box[0] * image.width), image.width - 1), min(int(box[1] * image.height), image.height - 1)
    return x0, y0, max(x0 + 1, round(box[2] * image.width)), max(y0 + 1, round(box[3] * image.height))
