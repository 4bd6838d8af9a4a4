"""Tiles that show what SGN sees."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from visdis.images import overlay
from visdis.model.arrays import Floats
from visdis.model.localise import box_of
from visdis.store import Store
from visdis.types import Detection, Picture
from visdis.ui.shared.gallery import Tile, stored_image

DETECTOR_COST = "The detector is a download of 613 MB, and takes about a second a picture."


def peak_of(maps: Floats) -> float:
    """One scale for many maps (n, side, side): the hot spot of a good picture."""
    return float(np.quantile(maps.max(axis=(1, 2)), 0.75))


def overlaid(
    picture: Picture,
    saliency: Floats,
    peak: float,
    opacity: float,
    colour: str,
    cut: float,
    caption: str = "",
    store: Store | None = None,
) -> Tile:
    image = overlay.with_map(stored_image(picture, 288, store), saliency, peak, opacity)
    return Tile(picture, caption, image=overlay.with_box(image, box_of(saliency, cut), colour))


def with_detections(tile: Tile, detections: Sequence[Detection]) -> Tile:
    """The detector's boxes in black, with its confidence in the surest."""
    assert tile.image
    image = tile.image
    for each in detections:
        image = overlay.with_box(image, each.box, "black")
    said = f"detector {detections[0].confidence:.0%} sure" if detections else "nothing detected"
    return replace(tile, image=image, caption=", ".join(filter(None, (tile.caption, said))))


def stages(picture: Picture, saliency: Floats, peak: float, opacity: float, colour: str, cut: float) -> Sequence[Tile]:
    image, box = stored_image(picture), box_of(saliency, cut)
    return [
        Tile(picture, "1. The picture", image=image),
        Tile(picture, "2. The sense's map", image=overlay.with_map(image, saliency, peak, opacity)),
        Tile(
            picture,
            "3. Otsu's mask, and its largest area",
            image=overlay.with_box(overlay.with_mask(image, saliency, cut), box, colour),
        ),
        Tile(picture, "4. The instance", image=overlay.cropped(image, box)),
    ]
