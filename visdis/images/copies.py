"""The copy finder of runs, exports and audits: it shortlists pairs by features, and lays one on the other.

The constants were chosen on copies of the photos of docs/benchmarks.md.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from visdis.images.decode import decode
from visdis.model.arrays import Floats, Rows
from visdis.model.duplicates import on_plain, originals
from visdis.model.similarity import unit
from visdis.progress import Progress

_NEIGHBOURS, _LEAST_COSINE = 3, 0.6  # of a picture's shortlist. The nearest is on it at half that cosine
_LEAST_TURNED = 0.9  # correlation of thumbnails, one of them turned
_UPRIGHT_COSINE = 0.75  # only a turn changes features more. Without one, it is another subject before the same backdrop
_SIDE = 224  # pixels
_LEAST_MATCHES = 8  # corners that one shift, turn and scale must explain
_LEAST_SHARED = 0.35  # of either picture
_LEAST_CORRELATION = 0.6  # of their details, in three quarters of what they share, which leaves room for a watermark
_SAME_COLOUR, _GAINS = 6, np.linspace(1, 1.2, 11)[:, None, None]  # of 255, at one of these exposures
_FLAT_SHADES, _FLAT_SHARE = 4, 0.35  # in line art, so few shades fill this much of the figure. The rest is its edges
_CELLS, _SAME_CELL = 32, 30  # line art is compared at so many cells a side, which may differ by so much of 255
_PARTS = 6  # a side
_BLOCK = 512  # rows at once, so that there is never a table of all pairs
_MOST_VERDICTS = 200_000
# A run compares overlapping sets of pictures. The key is two ids, and whether their features are close.
_verdicts: dict[tuple[str, str, bool], bool] = {}


def copies_among(
    ids: Sequence[str], vectors: Floats, thumbnails: Floats, read: Callable[[str], bytes], progress: Progress
) -> Rows:
    """Return for each picture the first one that it is a copy of, or itself. A copy of a copy is a copy.

    Parameters
    ----------
    ids : sequence of str
        Hashes of the pictures' bytes.
    vectors : array of shape (pictures, d), of unit length
    thumbnails : array of shape (pictures, 256)
    read : callable
        Returns the bytes of the picture with an id.
    progress : Progress
    """
    view = lru_cache(maxsize=1024)(lambda at: _View.of(decode(read(ids[at]))))

    def are_copies(a: int, b: int) -> bool:
        a, b = sorted((a, b), key=ids.__getitem__)  # so that the order of the pictures changes no verdict
        cosine = float(vectors[a] @ vectors[b])
        verdict = _verdicts.get(key := (ids[a], ids[b], cosine >= _UPRIGHT_COSINE))
        if verdict is None:
            verdict = _verdicts[key] = _is_copy(view(a), view(b), cosine)
        return verdict

    if len(_verdicts) > _MOST_VERDICTS:
        _verdicts.clear()
    _, firsts, same = np.unique(ids, return_index=True, return_inverse=True)
    first = _joined(len(ids), [*enumerate(firsts[same]), *enumerate(originals(vectors, thumbnails))])
    unsettled = np.arange(len(ids))
    # A frame's nearest neighbours may all lie in one part of a long burst, so a group that grew is shortlisted again.
    while len(unsettled):
        pairs = sorted({(min(pair), max(pair)) for pair in _shortlist(vectors, thumbnails, first, unsettled)})
        groups = _joined(len(ids), pairs)
        pairs.sort(key=lambda pair: groups[pair[0]])  # so that a picture's corners are still at hand
        found = []
        for done, pair in enumerate(pairs):
            progress("Comparing look-alikes", done, len(pairs))
            if are_copies(*pair):
                found.append(pair)
        first = _joined(len(ids), [*enumerate(first), *found])
        unsettled = np.flatnonzero(np.isin(first, [first[a] for a, _ in found]))
    return first


def _joined(count: int, pairs: Sequence[tuple[int, int]]) -> Rows:
    graph = coo_array((np.ones(len(pairs)), tuple(np.array(pairs, np.intp).reshape(-1, 2).T)), shape=(count, count))
    groups = connected_components(graph, directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups]


def _shortlist(vectors: Floats, thumbnails: Floats, first: Rows, among: Rows) -> Iterator[tuple[int, int]]:
    """Pair each picture `among` with its nearest by features and, as a turn changes those, by turned thumbnails."""
    small = thumbnails.reshape(-1, 8, 2, 8, 2).mean(axis=(2, 4), dtype=np.float32)
    small -= small.mean(axis=(1, 2), keepdims=True)
    upright, *turned = (unit(np.rot90(small, turns, (1, 2)).reshape(len(small), -1)) for turns in range(3))
    for start in range(0, len(among), _BLOCK):
        part = among[start : start + _BLOCK]
        known = first[part, None] == first
        ways = [(vectors[part] @ vectors.T, [_LEAST_COSINE / 2, *[_LEAST_COSINE] * (_NEIGHBOURS - 1)])]
        for likeness, bars in (*ways, *((each[part] @ upright.T, [_LEAST_TURNED]) for each in turned)):
            likeness[known] = -1
            for least in bars:
                rows, best = np.arange(len(likeness)), likeness.argmax(axis=1)
                close = likeness[rows, best] > least
                yield from zip(part[close].tolist(), best[close].tolist(), strict=True)
                likeness[rows, best] = -1


@dataclass
class _View:
    colours: np.ndarray

    @staticmethod
    def of(image: Image.Image) -> "_View":
        scale = _SIDE / (image.width * image.height) ** 0.5
        width, height = (int(np.clip(scale * side, 32, 4 * _SIDE)) for side in image.size)
        return _View(np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)))

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.colours, cv2.COLOR_RGB2GRAY)

    @cached_property
    def has_plain_ground(self) -> bool:
        return bool(on_plain(self.grey[None].astype(np.float32))[0])

    @cached_property
    def is_line_art(self) -> bool:
        """Whether a few flat colours lie on a plain ground, as in an icon. A photo's shades are never flat."""
        if not self.has_plain_ground:
            return False
        grey = self.grey[::2, ::2].astype(np.intp)
        figure = grey[np.abs(grey - np.median(grey[0])) > 30]
        commonest = np.sort(np.bincount(figure))[-_FLAT_SHADES:]
        return bool(commonest.sum() > _FLAT_SHARE * len(figure))

    @cached_property
    def corners(self) -> tuple[Floats, np.ndarray]:
        """Their places and descriptions."""
        orb = cv2.ORB.create(300, nlevels=5, edgeThreshold=15, patchSize=21, fastThreshold=7)
        points, descriptions = orb.detectAndCompute(self.grey, None)
        return np.array([point.pt for point in points], np.float32), descriptions

    @cached_property
    def mirrored(self) -> "_View":
        return _View(np.ascontiguousarray(self.colours[:, ::-1]))


def _is_copy(a: _View, b: _View, cosine: float) -> bool:
    if a.is_line_art and b.is_line_art:  # any two drawings of a circle can be laid on each other
        return _same_cells(a, b)
    plain = a.has_plain_ground and b.has_plain_ground
    return any(
        (cosine >= _UPRIGHT_COSINE or abs(np.arctan2(motion[1, 0], motion[0, 0])) > np.radians(5))
        and _agreement(a, other, motion) >= _LEAST_CORRELATION
        and (not plain or _same_colours(a, other, motion))
        for other, motion in _motions(a, b)
    )


def _same_cells(a: _View, b: _View) -> bool:
    """Return whether `b` is `a`, cell for cell, as it is or after quarter turns."""
    ours, theirs = (cv2.resize(each.grey, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA) for each in (a, b))
    differences = (cv2.absdiff(np.rot90(ours, turns), theirs) for turns in range(4))
    return any(difference.max() <= _SAME_CELL for difference in differences)


def _motions(a: _View, b: _View) -> Iterator[tuple[_View, np.ndarray]]:
    if np.allclose(a.grey.shape, b.grey.shape, atol=1):  # a watermark can outshine all other corners
        yield b, np.eye(2, 3)
    yield from ((other, motion) for other in (b, b.mirrored) if (motion := _motion(a, other)) is not None)


def _motion(a: _View, b: _View) -> np.ndarray | None:
    """The shift, turn and scale that lay `a` on `b`."""
    (ours, described), (theirs, others) = a.corners, b.corners
    if min(len(ours), len(theirs)) < _LEAST_MATCHES:
        return None
    nearest = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(described, others, 2)
    matches = {best.trainIdx: best.queryIdx for best, second in nearest if best.distance < 0.75 * second.distance}
    if len(matches) < _LEAST_MATCHES:
        return None
    motion, fitting = cv2.estimateAffinePartial2D(ours[list(matches.values())], theirs[list(matches)], maxIters=200)
    return motion if fitting.sum() >= _LEAST_MATCHES else None


def _agreement(a: _View, b: _View, motion: np.ndarray) -> float:
    """With `a` laid on `b`, the lower quartile of the correlations of their details, part by part."""
    size, scale = b.grey.shape[::-1], float(np.hypot(*motion[0, :2]))
    covered = cv2.warpAffine(np.ones_like(a.grey), motion, size)
    if covered.sum() < _LEAST_SHARED * max(b.grey.size, scale**2 * a.grey.size):
        return 0
    laid = np.where(covered, cv2.warpAffine(a.grey, motion, size, borderMode=cv2.BORDER_REPLICATE), b.grey)
    inside = cv2.erode(covered, np.ones((9, 9), np.uint8))
    ours, theirs = (inside * _details(grey) for grey in (laid, b.grey))
    both, first, second = (
        cv2.resize(product, (_PARTS, _PARTS), interpolation=cv2.INTER_AREA)
        for product in (ours * theirs, ours**2, theirs**2)
    )
    detailed = np.maximum(first, second) > 2
    return float(np.quantile((both / np.sqrt(first * second + 1e-3))[detailed], 0.25)) if detailed.any() else 0


def _same_colours(a: _View, b: _View, motion: np.ndarray) -> bool:
    """Of the ground, and of what lies on it. Two icons or products may have one outline."""
    size = b.grey.shape[::-1]
    covered = cv2.warpAffine(np.ones_like(a.grey), motion, size) > 0
    ours, theirs = (colours[covered][::7] for colours in (cv2.warpAffine(a.colours, motion, size), b.colours))
    thing = np.abs(ours - np.median(ours, axis=0)).max(axis=1) > 30
    changes = np.r_[(_GAINS * ours).clip(max=255) - theirs, (_GAINS * theirs).clip(max=255) - ours]
    typical = np.hstack([np.median(changes[:, part], axis=1) for part in (thing, ~thing) if part.any()])
    return bool(np.abs(typical).max(axis=1).min() <= _SAME_COLOUR)


def _details(grey: np.ndarray) -> np.ndarray:
    shades = grey.astype(np.float32)
    return cv2.GaussianBlur(shades, (0, 0), 1.2) - cv2.GaussianBlur(shades, (0, 0), 4)
