"""SGN and DMIL as two linear heads on frozen features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from visdis.method import dmil, saliency
from visdis.method.features import Patches
from visdis.method.similarity import Floats, Rows, unit
from visdis.params import Params


@dataclass(frozen=True)
class Reading:
    """What SGN and DMIL see in n pictures."""

    maps: Floats  # (n, senses, side, side)
    logits: Floats  # (n, senses)


def fit(vectors: Floats, patches: Patches, bags: Sequence[Rows], params: Params) -> dict[str, Floats]:
    """Train SGN, then DMIL on SGN's instances. The bags go in as they are, noise and all."""
    rows = np.concatenate(bags)
    senses = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
    vectors, patches = vectors[rows], patches[rows]
    fit_sgn = saliency.fit_mended if params.saliency == "mended" else saliency.fit_literal
    sgn = saliency.calibrated(fit_sgn(patches, senses), patches, senses)
    instances = _instances(vectors, patches, patches.maps(sgn), params)
    weights, curve = dmil.fit(instances, senses, **params.pick("pooling", "rate", "epochs", "seed"))
    return {"sgn": sgn, "dmil": weights, "curve": curve}


def read(weights: dict[str, Floats], vectors: Floats, patches: Patches, params: Params) -> Reading:
    maps = patches.maps(weights["sgn"])
    logits = _instances(vectors, patches, maps, params) @ weights["dmil"].T
    return Reading(maps.reshape(*logits.shape, patches.side, patches.side), logits)


def _instances(vectors: Floats, patches: Patches, maps: Floats, params: Params) -> Floats:
    """What DMIL is shown. It is chosen without the label, so that training and use agree."""
    if params.instance == "whole":
        return vectors
    if params.instance == "salient":  # the box alone loses the context, the picture alone a small object
        return unit(np.c_[vectors, patches.pool(saliency.hottest(maps.max(axis=1), saliency.SALIENT))])
    strongest = maps[np.arange(len(maps)), maps.mean(axis=2).argmax(axis=1)]
    boxes = np.array([saliency.box_of(cells.reshape(patches.side, -1)) for cells in strongest])
    return patches.pool(saliency.cells_in(boxes, patches.side))
