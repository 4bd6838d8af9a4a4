"""A second look at a new picture that was refused. Its object may be small, so SGN's box is sorted by itself.

As in DMIL, the better of the two instances speaks for the picture.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from visdis.images.decode import encode
from visdis.model.arrays import Box
from visdis.types import Classifier, Picture, Prediction

_HOPELESS = 0.01  # a score under which a picture is not worth the models' time
_LEAST_SIDE = 0.45  # of the picture's, as a smaller crop is mostly blur
_SIDE = 448  # pixels, as the store keeps them


def with_second_look(
    classifier: Classifier,
    predictions: Sequence[Prediction],
    image_of: Callable[[Picture], Image.Image | None],
    sort: Callable[[list[bytes]], list[Prediction]],
) -> list[Prediction]:
    """`image_of` gives None for a picture to leave as it is. `sort` classifies files."""
    crops: dict[int, bytes] = {}
    for at, each in enumerate(predictions if "exemplars" in classifier.weights and not classifier.networks else ()):
        if (
            each.box
            and not (each.sense or each.barred)
            and each.score > _HOPELESS
            and (image := image_of(each.picture))
        ):
            crops[at] = encode(_around(image, each.box), _SIDE)
    second = dict(zip(crops, sort(list(crops.values())), strict=True)) if crops else {}
    return [
        replace(second[at], picture=first.picture, box=first.box) if at in second and second[at].sense else first
        for at, first in enumerate(predictions)
    ]


def _around(image: Image.Image, box: Box) -> Image.Image:
    low, high = np.reshape(box, (2, 2))
    size = (high - low).clip(_LEAST_SIDE)
    corner = ((low + high - size) / 2).clip(0, 1 - size)
    left, top, right, bottom = (np.r_[corner, corner + size] * (*image.size, *image.size)).tolist()
    return image.crop((int(left), int(top), int(np.ceil(right)), int(np.ceil(bottom))))
