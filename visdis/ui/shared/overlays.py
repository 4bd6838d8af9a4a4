"""Tiles that show a saliency map and a box over a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from visdis.images import overlay
from visdis.model.arrays import Floats
from visdis.model.localise import box_of
from visdis.store import Store
from visdis.types import Detection, Picture
from visdis.ui.shared.gallery import Tile, stored_image

DETECTOR_COST = "The detector is a download of 613 MB, and takes about a second a picture."


@dataclass(frozen=True)
class Overlay:
    """How saliency maps are drawn."""

    peak: float  # the value that is drawn brightest
    cut: float  # the share of a map's own peak under which nothing is boxed
    opacity: float = 0.55

    def tile(
        self, picture: Picture, saliency: Floats, colour: str, caption: str = "", store: Store | None = None
    ) -> Tile:
        """Return a tile of the picture under its map, with the box in `colour`."""
        image = overlay.with_map(stored_image(picture, 288, store), saliency, self.peak, self.opacity)
        return Tile(picture, caption, image=overlay.with_box(image, box_of(saliency, self.cut), colour))

    def stages(self, picture: Picture, saliency: Floats, colour: str) -> list[Tile]:
        """Return four tiles that lead from the picture to what is cut out of it."""
        image, box = stored_image(picture), box_of(saliency, self.cut)
        masked = overlay.with_mask(image, saliency, self.cut)
        return [
            Tile(picture, "1. The picture", image=image),
            Tile(picture, "2. The sense's map", image=overlay.with_map(image, saliency, self.peak, self.opacity)),
            Tile(picture, "3. The bright part, and its largest area", image=overlay.with_box(masked, box, colour)),
            Tile(picture, "4. The instance", image=overlay.cropped(image, box)),
        ]


def typical_peak(maps: Floats) -> float:
    """Return one scale for maps of shape (n, side, side), which is the peak of a good picture's map."""
    return float(np.quantile(maps.max(axis=(1, 2)), 0.75))


def with_detections(tile: Tile, detections: Sequence[Detection]) -> Tile:
    """Return a tile with the detector's boxes in black, and its confidence in the surest in the caption."""
    assert tile.image
    image = tile.image
    for detection in detections:
        image = overlay.with_box(image, detection.box, "black")
    verdict = f"detector {detections[0].confidence:.0%} sure" if detections else "nothing detected"
    return replace(tile, image=image, caption=f"{tile.caption}, {verdict}" if tile.caption else verdict)
