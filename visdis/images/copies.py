"""Finds the near-duplicates among pictures, for runs, exports and audits.

Embeddings and thumbnails give a shortlist of pairs, and `alignment` checks each pair pixel by pixel. The constants of
both modules were chosen on copies of the photos of docs/benchmarks.md.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from cachetools import LRUCache, cached
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from visdis.images.alignment import ScaledPicture, is_copy
from visdis.images.decode import decode
from visdis.model.arrays import Floats, Rows
from visdis.model.duplicates import originals
from visdis.model.similarity import unit
from visdis.progress import Progress

Pair = tuple[int, int]  # the indices of two pictures

# A picture's three nearest neighbours by embedding are shortlisted if their cosines exceed these.
_MIN_NEIGHBOUR_COSINES = (0.3, 0.6, 0.6)
_MIN_ROTATED_CORRELATION = 0.9  # of two thumbnails, one of which is rotated
# Only rotation lowers a copy's cosine below this. An upright match below it is another subject on the same backdrop.
_MIN_UPRIGHT_COSINE = 0.75
_ROWS_PER_BLOCK = 512  # so that the similarities of all pairs are never in memory at once
_MAX_CACHED_PICTURES = 1024
_MAX_CACHED_COMPARISONS = 200_000


def copies_among(
    ids: Sequence[str], vectors: Floats, thumbnails: Floats, read: Callable[[str], bytes], progress: Progress
) -> Rows:
    """Return for each picture the index of the first one that it is a copy of, or its own. A copy of a copy counts.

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

    @lru_cache(_MAX_CACHED_PICTURES)
    def load(picture_id: str) -> ScaledPicture:
        return ScaledPicture.from_image(decode(read(picture_id)))

    def are_copies(pair: Pair) -> bool:
        a, b = sorted(pair, key=lambda index: ids[index])  # so that the result does not depend on the pictures' order
        must_be_rotated = float(vectors[a] @ vectors[b]) < _MIN_UPRIGHT_COSINE
        return _compare(load, ids[a], ids[b], must_be_rotated)

    count = len(ids)
    _, first_occurrences, id_numbers = np.unique(ids, return_index=True, return_inverse=True)
    same_bytes = list(enumerate(first_occurrences[id_numbers]))
    same_features = list(enumerate(originals(vectors, thumbnails)))
    groups = _connect(count, same_bytes + same_features)

    # In a long burst of frames, all of a frame's nearest neighbours may lie in one part of the burst. So the pictures
    # of a group that has grown are shortlisted again.
    pending = np.arange(count)
    while len(pending):
        pairs = _shortlist(vectors, thumbnails, groups, pending)
        confirmed = []
        for done, pair in enumerate(pairs):
            progress("Comparing look-alikes", done, len(pairs))
            if are_copies(pair):
                confirmed.append(pair)
        groups = _connect(count, [*enumerate(groups), *confirmed])
        grown_groups = [groups[a] for a, _ in confirmed]
        pending = np.flatnonzero(np.isin(groups, grown_groups))
    return groups


# A run compares overlapping sets of pictures. An id is a hash of the bytes, so `load` is no part of the key.
@cached(LRUCache(_MAX_CACHED_COMPARISONS), key=lambda load, *arguments: arguments, lock=threading.Lock())
def _compare(load: Callable[[str], ScaledPicture], id_a: str, id_b: str, must_be_rotated: bool) -> bool:
    return is_copy(load(id_a), load(id_b), must_be_rotated=must_be_rotated)


def _connect(count: int, pairs: Sequence[Pair]) -> Rows:
    """Return for each picture the lowest index in its connected component, where the pairs are the graph's edges."""
    starts, ends = np.array(pairs, np.intp).reshape(-1, 2).T
    graph = coo_array((np.ones(len(pairs)), (starts, ends)), shape=(count, count))
    _, components = connected_components(graph, directed=False)
    _, first_members = np.unique(components, return_index=True)
    return first_members[components]


def _shortlist(vectors: Floats, thumbnails: Floats, groups: Rows, pending: Rows) -> list[Pair]:
    """Return the pairs of a pending picture and a similar one from another group.

    Similar means close by embedding or, since rotation changes an embedding, close by rotated thumbnail.
    """
    upright, *rotations = _rotated_thumbnails(thumbnails)
    pairs: set[Pair] = set()
    for start in range(0, len(pending), _ROWS_PER_BLOCK):
        block = pending[start : start + _ROWS_PER_BLOCK]
        same_group = groups[block, None] == groups
        cosines = vectors[block] @ vectors.T
        pairs.update(_nearest_pairs(block, cosines, same_group, _MIN_NEIGHBOUR_COSINES))
        for rotated in rotations:
            correlations = rotated[block] @ upright.T
            pairs.update(_nearest_pairs(block, correlations, same_group, [_MIN_ROTATED_CORRELATION]))
    # Pairs that share pictures are kept together, so that those pictures' keypoints are still cached.
    components = _connect(len(groups), list(pairs))
    return sorted(pairs, key=lambda pair: (components[pair[0]], pair))


def _rotated_thumbnails(thumbnails: Floats) -> list[Floats]:
    """Return the thumbnails at 8 by 8 pixels as centred unit vectors, rotated by 0, 90 and 180 degrees.

    A rotation by 270 degrees is found from the other picture of the pair.
    """
    small = thumbnails.reshape(-1, 8, 2, 8, 2).mean(axis=(2, 4), dtype=np.float32)
    small -= small.mean(axis=(1, 2), keepdims=True)
    rotations = []
    for quarter_turns in range(3):
        rotated = np.rot90(small, quarter_turns, axes=(1, 2))
        rotations.append(unit(rotated.reshape(len(small), -1)))
    return rotations


def _nearest_pairs(
    block: Rows, similarities: Floats, excluded: np.ndarray, thresholds: Sequence[float]
) -> Iterator[Pair]:
    """Pair each picture of `block` with its k-th nearest neighbour, if their similarity exceeds the k-th threshold.

    `similarities` has shape (len(block), pictures), and is overwritten.
    """
    similarities[excluded] = -1
    rows = np.arange(len(block))
    for threshold in thresholds:
        nearest = similarities.argmax(axis=1)
        is_close = similarities[rows, nearest] > threshold
        for a, b in zip(block[is_close].tolist(), nearest[is_close].tolist(), strict=True):
            yield min(a, b), max(a, b)
        similarities[rows, nearest] = -1
