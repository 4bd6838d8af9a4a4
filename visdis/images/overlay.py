"""Draws SGN's output on a picture: the class activation map, its Otsu mask, the box and the crop."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from visdis.model.arrays import Box, Floats
from visdis.model.localise import otsu_mask


def with_map(image: Image.Image, saliency: Floats, peak: float, opacity: float) -> Image.Image:
    """Return the picture with the saliency map laid over it as a heat map.

    `peak` is the value that gets the hottest colour. A gallery uses one for all its pictures, so an outlier stays cold.
    """
    enlarged = cv2.resize(saliency.astype(np.float32), image.size, interpolation=cv2.INTER_CUBIC)
    heat = (enlarged / max(peak, 1e-9)).clip(0, 1)
    bgr = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return Image.blend(image, Image.fromarray(bgr[..., ::-1]), opacity)


def with_mask(image: Image.Image, saliency: Floats, cut: float) -> Image.Image:
    """Return the picture, dimmed outside the Otsu mask of the saliency map."""
    mask = Image.fromarray(255 * otsu_mask(saliency, cut))
    mask = mask.resize(image.size, Image.Resampling.NEAREST)
    dimmed = image.point(lambda value: value // 5)
    return Image.composite(image, dimmed, mask)


def with_box(image: Image.Image, box: Box, colour: str) -> Image.Image:
    """Return a copy of the picture with the box drawn on it. The line has a white edge, so it shows on any picture."""
    image = image.copy()
    line_width = max(2, max(image.size) // 60)
    x0, y0, x1, y1 = _to_pixel_box(image, box)
    corners = (x0, y0, x1 - 1, y1 - 1)
    draw = ImageDraw.Draw(image)
    draw.rectangle(corners, outline="white", width=line_width + 1)
    draw.rectangle(corners, outline=colour, width=line_width)
    return image


def cropped(image: Image.Image, box: Box) -> Image.Image:
    """Return the part of the picture within the box."""
    return image.crop(_to_pixel_box(image, box))


def _to_pixel_box(image: Image.Image, box: Box) -> tuple[int, int, int, int]:
    """Convert a box from fractions to pixels. The result is at least one pixel wide and high."""
    left, top, right, bottom = box
    x0 = min(int(left * image.width), image.width - 1)
    y0 = min(int(top * image.height), image.height - 1)
    x1 = max(x0 + 1, round(right * image.width))
    y1 = max(y0 + 1, round(bottom * image.height))
    return x0, y0, x1, y1
