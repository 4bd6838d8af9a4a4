"""Classifies a refused new picture again, cropped to SGN's box, as its object may be small.

As in DMIL, the better of the two instances decides. visdis/export/predict.py does the same.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from PIL import Image

from visdis.images.decode import encode
from visdis.model.arrays import Box
from visdis.types import Classifier, Picture, Prediction

MIN_SCORE_FOR_CROP = 0.01  # under which a picture is not worth the models' time
MIN_CROP_SIDE = 0.45  # of the picture's side, as a smaller crop is mostly blur
_MAX_CROP_PIXELS = 448  # a side, as the store keeps pictures


def retry_on_crops(
    classifier: Classifier,
    predictions: Sequence[Prediction],
    image_of: Callable[[Picture], Image.Image | None],
    classify: Callable[[list[bytes]], list[Prediction]],
) -> list[Prediction]:
    """Return the predictions, in which a refused picture has its crop's sense if that has one.

    `image_of` gives None for a picture to leave as it is. `classify` classifies files.
    """
    revised = list(predictions)
    if not classifier.tries_crops:
        return revised
    crops: dict[int, bytes] = {}
    for index, first in enumerate(predictions):
        if first.sense or first.barred or first.score <= MIN_SCORE_FOR_CROP:
            continue
        image = image_of(first.picture)
        if image and first.box:
            crops[index] = encode(_crop_around(image, first.box), _MAX_CROP_PIXELS)
    if not crops:
        return revised
    for index, second in zip(crops, classify(list(crops.values())), strict=True):
        if second.sense:
            first = predictions[index]
            revised[index] = replace(second, picture=first.picture, box=first.box)
    return revised


def _crop_around(image: Image.Image, box: Box) -> Image.Image:
    """Crop a picture to a box, which is first widened to the least side."""

    def widen(start: float, end: float, pixels: int) -> tuple[int, int]:
        length = max(end - start, MIN_CROP_SIDE)
        start = min(max((start + end - length) / 2, 0), 1 - length)
        return int(start * pixels), math.ceil((start + length) * pixels)

    left, right = widen(box[0], box[2], image.width)
    top, bottom = widen(box[1], box[3], image.height)
    return image.crop((left, top, right, bottom))
