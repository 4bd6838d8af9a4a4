"""Measures how alike pictures are, on a scale that the run's own pictures set."""

from collections.abc import Sequence

import numpy as np

from visdis.model.arrays import Floats, Mask, Rows

_MIN_UNRELATED_SHARE = 0.2  # of all pairs of pictures, that is taken to show different things
TYPICAL_QUANTILE = 0.75  # the quantile that stands for a typical member: the middle of the central half
_MIN_RELATIVE_AFFINITY = 0.7  # to a typical member's. Motorbikes have about 0.4 for a bag of bicycles
_NEIGHBOURS = 3
_MIN_CORE_SIZE = 3  # pictures that a bag's centre is the mean of
_CENTRE_ROUNDS = 6  # in each of which the centre picks its most central half anew
_MAX_SAMPLE = 1000  # pictures enough to estimate a quantile of their pairs


def unit(vectors: Floats) -> Floats:
    """Return the vectors along the last axis, scaled to length 1."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def common_part(vectors: Floats) -> Floats:
    """Return what all these unit vectors share, such as the white page behind every icon.

    It is as much of their mean as must go for unrelated pictures to have cosine 0. Photos lose almost nothing.
    Taking the whole mean would erase a sense that dominates the results.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length

    Returns
    -------
    array of shape (d,)
    """
    vectors = vectors[:_MAX_SAMPLE]
    mean = vectors.mean(axis=0)
    pairs = np.triu_indices(len(vectors), k=1)
    for share in np.linspace(0, 0.95, 20, dtype=np.float32):
        rest = unit(vectors - share * mean)
        if len(vectors) < 3 or np.quantile((rest @ rest.T)[pairs], _MIN_UNRELATED_SHARE) <= 0:
            break
    return share * mean


def neighbour_similarity(vectors: Floats) -> float:
    """Return the median cosine between a picture and its nearest neighbour.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length
    """
    if len(vectors) < 2:
        return 1.0
    cosines = vectors[:_MAX_SAMPLE] @ vectors[:_MAX_SAMPLE].T
    np.fill_diagonal(cosines, -1)
    return max(float(np.median(cosines.max(axis=1))), 0.1)


def mean_of_nearest(cosines: Floats, allowed: Mask) -> Floats:
    """Return each row's mean over its three highest allowed cosines, or over all if it has fewer, or 0 if it has none.

    Parameters
    ----------
    cosines, allowed : arrays of shape (n, m)
    """
    highest = np.sort(np.where(allowed, cosines, -np.inf), axis=1)[:, -_NEIGHBOURS:]
    counts = np.isfinite(highest).sum(axis=1)
    return np.nan_to_num(highest, neginf=0).sum(axis=1) / counts.clip(min=1)


def centre(bag: Floats) -> tuple[Floats, Floats]:
    """Return the centre of a noisy bag: the mean of its most central half, which its outliers do not reach.

    Parameters
    ----------
    bag : array of shape (n, d), of unit length

    Returns
    -------
    centre : array of shape (d,)
    cosines : array of shape (n,)
        Each member's cosine to the centre of the others.
    """
    core_size = min(len(bag), max(_MIN_CORE_SIZE, len(bag) // 2))
    in_core = np.ones(len(bag), dtype=bool)
    for _ in range(_CENTRE_ROUNDS):
        total = bag[in_core].sum(axis=0)
        centres_of_others = unit(total - bag * in_core[:, None])
        cosines = (bag * centres_of_others).sum(axis=1)
        in_core = cosines >= np.sort(cosines)[-core_size]
    return unit(total), cosines


def affinity(vectors: Floats, bag: Rows) -> Floats:
    """Return every picture's cosine to a bag's centre. A member is compared with the centre of the others.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length
    bag : array of rows

    Returns
    -------
    array of shape (pictures,)
    """
    middle, own = centre(vectors[bag])
    cosines = vectors @ middle
    cosines[bag] = own
    return cosines


def membership_threshold(members: Floats, threshold: float) -> float:
    """Return the affinity from which a picture could be one of a bag, given the affinities of its members.

    Parameters
    ----------
    members : array of shape (n,)
    threshold : float
        The cosine at which two pictures match.
    """
    return max(threshold, _MIN_RELATIVE_AFFINITY * float(np.quantile(members, TYPICAL_QUANTILE)))


def separation(vectors: Floats, sets: Sequence[Rows]) -> Floats:
    """Return how different each pair of sets of pictures is.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length
    sets : sequence of n arrays of rows

    Returns
    -------
    array of shape (n, n)
        0 where two sets are as like each other as each is like itself, and 1 where they have nothing in common.
    """
    means = np.array([vectors[rows].mean(axis=0) for rows in sets])
    sizes = np.array([len(rows) for rows in sets])
    between = means @ means.T
    # The mean cosine between two different members. A set of one has none, so it gets a middling value.
    within = (sizes * between.diagonal() - 1) / (sizes - 1).clip(min=1)
    within = np.where(sizes > 1, within, 0.5).clip(min=0.05)
    return (1 - between / np.sqrt(np.outer(within, within))).clip(0, 1)
