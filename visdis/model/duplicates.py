"""Near duplicates: resized, recompressed, grey, mirrored, lightly cropped or marked copies, and frames of a burst.

This is the quick first pass of the copy finder, which is `copies_among` in images/copies.py.

Embeddings alone would join two photos of one piano, and grey thumbnails alone two dark rooms. So the product of the two
distances must be small. The constants were chosen on copies of the photos of docs/benchmarks.md.
"""

from itertools import product

import numpy as np

from visdis.model.arrays import Floats, Rows

_MAX_DIFFERENCE = 0.001  # (1 - cosine) (1 - correlation). A typical copy has 0.0002, two products on white 0.0015
_MIN_COSINE = 0.83
_MIN_CORRELATION = 0.5
_MIN_PLAIN_CORRELATION = 0.985  # with no shift, for two things on a plain background
_MAX_GAIN_BY_ALIGNING = 25  # the factor by which aligning two thumbnails may shrink their difference
_MAX_NEIGHBOURS = 8  # earlier pictures that one is aligned with
_MAX_SHADE_SPREAD = 4  # grey levels by which a cell of a plain border may differ from the border's median
_SIDE = 16  # cells along a side of a thumbnail
_WINDOW = 12  # cells along a side of the window that is resampled from it and compared
_MARGINS = np.linspace(0, 0.16, 5)  # that are tried on each side of the window. The middle one stands for no crop
_BLUR = 0.6  # the standard deviation of the resampling, in cells
_BATCH_SIZE = 512  # rows at once, so that there is never a table of all pairs


def originals(vectors: Floats, thumbnails: Floats) -> Rows:
    """Return, for each picture, the first one that it is a near duplicate of, or itself.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length
    thumbnails : array of shape (pictures, 256)

    Returns
    -------
    array of rows, of shape (pictures,)
    """
    first = np.arange(len(vectors))
    grey = thumbnails.reshape(-1, _SIDE, _SIDE).astype(np.float32)
    for start in range(0, len(vectors), _BATCH_SIZE):
        cosines = vectors[start : start + _BATCH_SIZE] @ vectors[: start + _BATCH_SIZE].T
        cosines[:, start:][np.triu_indices(len(cosines))] = 0  # a picture is compared only with earlier ones
        later, earlier = _nearest(cosines)
        if not len(later):
            continue
        cosine_distances = 1 - cosines[later, earlier]
        later = later + start
        same = _are_copies(grey[later], grey[earlier], cosine_distances)
        for copy, original in sorted(zip(later[same], earlier[same], strict=True)):
            if first[copy] == copy:
                first[copy] = first[original]
    return first


def _nearest(cosines: Floats) -> tuple[Rows, Rows]:
    """Return the rows and the columns of the pairs that are close enough to compare."""
    rows = np.flatnonzero(cosines.max(axis=1) > _MIN_COSINE)
    count = min(_MAX_NEIGHBOURS, cosines.shape[1])
    later = np.repeat(rows, count)
    earlier = np.argpartition(cosines[rows], -count, axis=1)[:, -count:].ravel()
    close = cosines[later, earlier] > _MIN_COSINE
    return later[close], earlier[close]


def _are_copies(first: Floats, second: Floats, cosine_distances: Floats) -> np.ndarray:
    """Return whether each pair of thumbnails shows one picture, given how far apart their embeddings are."""
    middle = _normalised(_MIDDLE @ first @ _MIDDLE.T)
    mirror_image = second[..., ::-1]
    upright = (middle * _normalised(_MIDDLE @ second @ _MIDDLE.T)).sum(axis=1)
    mirrored = (middle * _normalised(_MIDDLE @ mirror_image @ _MIDDLE.T)).sum(axis=1)
    second = np.where((mirrored > upright)[:, None, None], mirror_image, second)
    correlation = np.maximum(upright, mirrored)

    # Aligning is slow, so it is tried only where it could decide.
    plain_background = has_plain_background(first) & has_plain_background(second)
    may_pass = cosine_distances * (1 - correlation) < _MAX_GAIN_BY_ALIGNING * _MAX_DIFFERENCE
    near = np.flatnonzero(may_pass & (correlation > _MIN_CORRELATION) & ~plain_background)
    correlation[near] = np.maximum(_aligned(first[near], second[near]), _aligned(second[near], first[near]))

    is_same_cell_for_cell = (_normalised(first) * _normalised(second)).sum(axis=1) > _MIN_PLAIN_CORRELATION
    is_close = (cosine_distances * (1 - correlation) < _MAX_DIFFERENCE) & (correlation > _MIN_CORRELATION)
    return np.where(plain_background, is_same_cell_for_cell, is_close)


def has_plain_background(grey: Floats) -> np.ndarray:
    """Return whether most of each border has one shade. Two icons on white can pass for crops of each other."""
    border = np.concatenate([grey[:, 0], grey[:, -1], grey[:, 1:-1, 0], grey[:, 1:-1, -1]], axis=1)
    has_median_shade = np.abs(border - np.median(border, axis=1, keepdims=True)) <= _MAX_SHADE_SPREAD
    return has_median_shade.mean(axis=1) > 0.5


def _aligned(a: Floats, b: Floats) -> Floats:
    """Return the best correlation of the middle of each thumbnail in `a` with any window on its partner in `b`.

    This is coordinate ascent. Each round tries every vertical window while the horizontal one is fixed, and then
    transposes both thumbnails, so that the next round tries the other axis.
    """
    target = _MIDDLE @ a @ _MIDDLE.T
    window = np.broadcast_to(_MIDDLE, (len(a), _WINDOW, _SIDE))
    for _ in range(3):
        views = _WINDOWS.reshape(-1, _SIDE) @ (b @ window.swapaxes(1, 2))
        views = _normalised(views.reshape(len(a), len(_WINDOWS), _WINDOW, _WINDOW))
        correlations = (views @ _normalised(target)[..., None])[..., 0]
        window = _WINDOWS[correlations.argmax(axis=1)]
        target, b = target.swapaxes(1, 2), b.swapaxes(1, 2)
    return correlations.max(axis=1)


def _normalised(cells: Floats) -> Floats:
    """Return thumbnails flattened, with zero mean and unit length."""
    flat = cells.reshape(*cells.shape[:-2], cells.shape[-1] ** 2)
    flat = flat - flat.mean(axis=-1, keepdims=True)
    lengths = np.sqrt(np.einsum("...c,...c", flat, flat))[..., None]
    return np.divide(flat, np.where(lengths > 1, lengths, np.inf), out=flat)  # one shade has no pattern


def _window(before: float, after: float) -> Floats:
    """Return weights (_WINDOW, _SIDE) that sample a row between two margins, slightly blurred."""
    cell_centres = (np.arange(_WINDOW) + 0.5) / _WINDOW
    positions = (before + cell_centres * (1 - before - after)) * _SIDE - 0.5
    weights = np.exp(-((positions[:, None] - np.arange(_SIDE)) ** 2) / (2 * _BLUR**2))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


# A window is a matrix W that crops and resamples one axis, so W @ thumbnail @ W.T does so to both.
_WINDOWS = np.array([_window(*margins) for margins in product(_MARGINS, repeat=2)])
_MIDDLE = _WINDOWS[len(_WINDOWS) // 2]
