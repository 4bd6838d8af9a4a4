"""Localise with SGN, the saliency-guided network: a class map for each sense, and a box (the paper's equation 5)."""

import cv2
import numpy as np
from numpy.typing import NDArray

from visdis.model.arrays import Box, Floats, Rows
from visdis.model.features import Patches
from visdis.model.similarity import TYPICAL_QUANTILE, unit

WHOLE: Box = (0.0, 0.0, 1.0, 1.0)  # the box of the whole picture
# These two were chosen on the recorded and COCO sets.
_OBJECT_SHARE = 1 / 16  # the share of a picture's cells that SGN learns the object from
_SALIENT_SHARE = 1 / 32  # the share that joins the whole picture in an instance
# Chosen on COCO's boxes, where values near it do about as well.
MIN_MASK_LEVEL = 0.45  # the default box's least threshold, as a share of the map's peak. Otsu's alone lies too low
_BACKGROUND_SHARE = 1 / 2  # the least salient cells, which SGN learns the background from
_ROUNDS = 4  # in each of which the maps pick the object and the background anew
_MASK_SIDE = 64  # maps are enlarged to this before Otsu, so that a box can end inside a cell


def fit(patches: Patches, senses: Rows, *, against_senses: bool) -> Floats:
    """Return SGN's weights, scaled so that a typical picture of each sense peaks at 1 on that sense's map.

    Parameters
    ----------
    patches : Patches of n pictures
    senses : integer array of shape (n,)
    against_senses : bool
        Whether to set the senses against each other, as the paper does, and not against their backgrounds.

    Returns
    -------
    array of shape (senses, d)
    """
    weights = _against_senses(patches, senses) if against_senses else _against_background(patches, senses)
    heights = peaks(patches.maps(weights))
    typical_heights = []
    for sense in range(len(weights)):
        typical_heights.append(np.quantile(heights[senses == sense, sense], TYPICAL_QUANTILE))
    return (weights / np.array(typical_heights).clip(1e-3)[:, None]).astype(np.float32)


def instances(vectors: Floats, patches: Patches, maps: Floats, kind: str) -> Floats:
    """Return the instances that DMIL learns from. They are chosen without the label, so that training and use agree.

    Parameters
    ----------
    vectors : array of shape (n, d)
    patches : Patches of n pictures
    maps : array of shape (n, senses, cells)
    kind : {"salient", "box", "whole"}

    Returns
    -------
    array of shape (n, d), or (n, 2 d) for "salient"
    """
    if kind == "whole":
        return vectors
    if kind == "salient":  # the box alone loses the context, the picture alone a small object
        salient_cells = highest_cells(maps.max(axis=1), _SALIENT_SHARE)
        return unit(np.hstack([vectors, patches.pool(salient_cells)]))
    strongest_senses = maps.mean(axis=2).argmax(axis=1)
    strongest = maps[np.arange(len(maps)), strongest_senses]
    boxes = np.array([box_of(cells.reshape(patches.side, -1)) for cells in strongest])
    return patches.pool(cells_in(boxes, patches.side))


def _against_senses(patches: Patches, senses: Rows) -> Floats:
    """Return the weights of a softmax over the senses on globally pooled features."""
    from sklearn.linear_model import LogisticRegression

    pooled = patches.pool(np.ones(patches.mix.shape[:2], dtype=bool))
    if not senses.any():  # a softmax over one sense has nothing to learn
        return pooled.mean(axis=0, keepdims=True)
    weights = LogisticRegression(C=10, class_weight="balanced", max_iter=500).fit(pooled, senses).coef_
    if len(weights) == 1:  # for two classes, scikit-learn gives only the second's weights
        return np.vstack([-weights, weights])
    return weights


def _against_background(patches: Patches, senses: Rows) -> Floats:
    """Return weights that set each sense's object against its own background.

    Against other senses the sea tells a surfboard best, so the paper's map lights up the scene. Here the
    background starts as the picture's border; then each map picks the next round's object and background.
    """
    inside_border = np.zeros((patches.side, patches.side), dtype=bool)
    inside_border[1:-1, 1:-1] = True
    weights = []
    for sense in range(senses.max() + 1):
        own = patches[np.flatnonzero(senses == sense)]
        foreground = np.tile(inside_border.ravel(), (len(own), 1))
        background = ~foreground
        for _ in range(_ROUNDS):
            weight = unit(own.pool(foreground).mean(axis=0)) - unit(own.pool(background).mean(axis=0))
            maps = own.maps(weight[None])[:, 0]
            foreground = highest_cells(maps, _OBJECT_SHARE)
            background = highest_cells(-maps, _BACKGROUND_SHARE)
        weights.append(weight)
    return np.stack(weights)


def peaks(maps: Floats) -> Floats:
    """Return the mean of each map's most salient cells.

    Parameters
    ----------
    maps : array of shape (..., cells)

    Returns
    -------
    array of shape (...)
    """
    count = max(1, round(_SALIENT_SHARE * maps.shape[-1]))
    return np.sort(maps, axis=-1)[..., -count:].mean(axis=-1)


def highest_cells(maps: Floats, share: float) -> NDArray[np.bool_]:
    """Return the given share of each map's cells, from its highest down.

    Parameters
    ----------
    maps : array of shape (n, cells)
    share : float

    Returns
    -------
    boolean array of shape (n, cells)
    """
    count = max(1, round(share * maps.shape[1]))
    return maps >= np.partition(maps, -count, axis=1)[:, -count, None]


def otsu_mask(saliency: Floats, cut: float = 0) -> NDArray[np.uint8]:
    """Return where a square map passes Otsu's threshold. Evidence against the sense counts as none.

    Parameters
    ----------
    saliency : array of shape (side, side)
    cut : float
        The least threshold, as a share of the map's peak.

    Returns
    -------
    array of 0 and 1, of shape (64, 64)
    """
    enlarged = cv2.resize(saliency.astype(np.float32), (_MASK_SIDE, _MASK_SIDE)).clip(min=0)
    grey = (enlarged * (255 / max(enlarged.max(), 1e-9))).astype(np.uint8)
    otsu_threshold, _ = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)
    return (grey > max(otsu_threshold, 255 * cut)).astype(np.uint8)


def box_of(saliency: Floats, cut: float = 0) -> Box:
    """Return the box around the largest connected area of the mask, or the whole picture if nothing stands out.

    Parameters
    ----------
    saliency : array of shape (side, side)
    cut : float
        The least threshold, as a share of the map's peak.

    Returns
    -------
    Box
        x0, y0, x1, y1 as fractions of the picture.
    """
    count, _, areas, _ = cv2.connectedComponentsWithStats(otsu_mask(saliency, cut))
    if count < 2:
        return WHOLE
    largest = 1 + areas[1:, cv2.CC_STAT_AREA].argmax()  # component 0 is the background
    x, y, width, height = map(int, areas[largest, :4])
    return x / _MASK_SIDE, y / _MASK_SIDE, (x + width) / _MASK_SIDE, (y + height) / _MASK_SIDE


def cells_in(boxes: Floats, side: int) -> NDArray[np.bool_]:
    """Return the cells that each box touches.

    Parameters
    ----------
    boxes : array of shape (n, 4)
    side : int

    Returns
    -------
    boolean array of shape (n, side * side)
    """
    edges = np.arange(side) / side
    x0, y0, x1, y1 = boxes.T[..., None]
    across = (edges + 1 / side > x0) & (edges < x1)
    down = (edges + 1 / side > y0) & (edges < y1)
    return (down[:, :, None] & across[:, None, :]).reshape(len(boxes), side * side)
