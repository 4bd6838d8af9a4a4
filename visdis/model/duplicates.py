"""Near duplicates: resized, recompressed, grey, mirrored, lightly cropped or marked copies, and frames of a burst.

This is the quick first pass of the copy finder, which is `copies_among` in images/copies.py.

Features alone would join two photos of one piano, and tiny grey copies alone two dark rooms. So each may differ only
as far as the other agrees. The constants were chosen on copies of the photos of docs/benchmarks.md.
"""

from itertools import product

import numpy as np

from visdis.model.arrays import Floats, Rows

_MOST_UNLIKE = 0.001  # (1 - cosine) (1 - correlation). A typical copy has 0.0002, and two products on white 0.0015
_LEAST_COSINE, _LEAST_CORRELATION = 0.83, 0.5
_SAME_CELLS = 0.985  # the correlation, with no shift, from which two things on plain ground are one
_GAINED = 25  # times, by which aligning two thumbnails may shrink their difference
_NEIGHBOURS = 8  # earlier pictures that one is aligned with, at most
_SIDE, _WINDOW = 16, 12  # cells of a thumbnail, and of the part of it that is compared
_MARGINS = np.linspace(0, 0.16, 5)  # of that part, of which the middle one stands for no crop
_BLOCK = 512  # rows at once, so that there is never a table of all pairs


def originals(vectors: Floats, thumbnails: Floats) -> Rows:
    """For each picture, the first one that it is a near duplicate of, or itself.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length
    thumbnails : array of shape (pictures, 256)

    Returns
    -------
    array of rows, of shape (pictures,)
    """
    first, grey = np.arange(len(vectors)), thumbnails.reshape(-1, _SIDE, _SIDE).astype(np.float32)
    for start in range(0, len(vectors), _BLOCK):
        cosines = vectors[start : start + _BLOCK] @ vectors[: start + _BLOCK].T
        cosines[:, start:][np.triu_indices(len(cosines))] = 0
        later, earlier = _nearest(cosines)
        if not len(later):
            continue
        unlike, later = 1 - cosines[later, earlier], later + start
        same = _are_copies(grey[later], grey[earlier], unlike)
        for copy, original in sorted(zip(later[same], earlier[same], strict=True)):
            if first[copy] == copy:
                first[copy] = first[original]
    return first


def _nearest(cosines: Floats) -> tuple[Rows, Rows]:
    rows = np.flatnonzero(cosines.max(axis=1) > _LEAST_COSINE)
    count = min(_NEIGHBOURS, cosines.shape[1])
    later, earlier = np.repeat(rows, count), np.argpartition(cosines[rows], -count, axis=1)[:, -count:].ravel()
    close = cosines[later, earlier] > _LEAST_COSINE
    return later[close], earlier[close]


def _are_copies(a: Floats, b: Floats, unlike: Floats) -> np.ndarray:
    middle = _patterns(_MIDDLE @ a @ _MIDDLE.T)
    plain, mirrored = ((middle * _patterns(_MIDDLE @ each @ _MIDDLE.T)).sum(axis=1) for each in (b, b[..., ::-1]))
    b, correlation = np.where((mirrored > plain)[:, None, None], b[..., ::-1], b), np.maximum(plain, mirrored)
    plain_ground, may_gain = on_plain(a) & on_plain(b), unlike * (1 - correlation) < _GAINED * _MOST_UNLIKE
    near = np.flatnonzero(may_gain & (correlation > _LEAST_CORRELATION) & ~plain_ground)
    correlation[near] = np.maximum(_aligned(a[near], b[near]), _aligned(b[near], a[near]))
    cell_for_cell = (_patterns(a) * _patterns(b)).sum(axis=1) > _SAME_CELLS
    close = (unlike * (1 - correlation) < _MOST_UNLIKE) & (correlation > _LEAST_CORRELATION)
    return np.where(plain_ground, cell_for_cell, close)


def on_plain(grey: Floats) -> np.ndarray:
    """Whether most of the border has one shade. Any two icons or products on white pass for crops of each other."""
    border = np.concatenate([grey[:, 0], grey[:, -1], grey[:, 1:-1, 0], grey[:, 1:-1, -1]], axis=1)
    return (np.abs(border - np.median(border, axis=1, keepdims=True)) <= 4).mean(axis=1) > 0.5


def _aligned(a: Floats, b: Floats) -> Floats:
    """The best correlation of a's middle with a window on b, sought down, across, and down again."""
    target, window = _MIDDLE @ a @ _MIDDLE.T, np.broadcast_to(_MIDDLE, (len(a), _WINDOW, _SIDE))
    for _ in range(3):
        views = _WINDOWS.reshape(-1, _SIDE) @ (b @ window.swapaxes(1, 2))
        views = _patterns(views.reshape(len(a), len(_WINDOWS), _WINDOW, _WINDOW))
        correlations = (views @ _patterns(target)[..., None])[..., 0]
        window, target, b = _WINDOWS[correlations.argmax(axis=1)], target.swapaxes(1, 2), b.swapaxes(1, 2)
    return correlations.max(axis=1)


def _patterns(cells: Floats) -> Floats:
    """Flat, and free of brightness and contrast."""
    flat = cells.reshape(*cells.shape[:-2], cells.shape[-1] ** 2)
    flat = flat - flat.mean(axis=-1, keepdims=True)
    lengths = np.sqrt(np.einsum("...c,...c", flat, flat))[..., None]
    return np.divide(flat, np.where(lengths > 1, lengths, np.inf), out=flat)  # one shade has no pattern


def _window(before: float, after: float) -> Floats:
    """Weights (_WINDOW, _SIDE) that sample a row between two margins, slightly blurred."""
    places = (before + (np.arange(_WINDOW) + 0.5) / _WINDOW * (1 - before - after)) * _SIDE - 0.5
    weights = np.exp(-((places[:, None] - np.arange(_SIDE)) ** 2) / (2 * 0.6**2))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


_WINDOWS = np.array([_window(*margins) for margins in product(_MARGINS, repeat=2)])
_MIDDLE = _WINDOWS[len(_WINDOWS) // 2]
