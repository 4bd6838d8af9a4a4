"""Match: how often a query's pictures turn up in the keyword's results (the paper's equation 1)."""

import numpy as np
from numpy.typing import NDArray

from visdis.model.arrays import Floats, Rows
from visdis.model.similarity import affinity, membership, separation

FEWEST = 3  # hits: a query with fewer has theta 0 and never goes on, as no SVM could be trained and tested on it
_SAME_LOOK = 0.25  # separation between a query and the results that show it. In the recorded set it is near 0


def matches(vectors: Floats, probes: Rows, results: Rows, threshold: float) -> NDArray[np.bool_]:
    """Which results each probe picture matches. No picture matches itself.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length
    probes, results : arrays of rows
    threshold : float
        The cosine at which two pictures match.

    Returns
    -------
    boolean array of shape (probes, results)
    """
    return (vectors[probes] @ vectors[results].T >= threshold) & (probes[:, None] != results)


def theta(vectors: Floats, probes: Rows, results: Rows, threshold: float) -> int:
    """The matches summed over the probes, or 0 if the probes are unlike each other.

    One matching pair is enough to count as alike: asking for more zeroes senses that vary in looks.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length
    probes : array of rows
        The query's top I(tq) pictures.
    results : array of rows
    threshold : float
        The cosine at which two pictures match.
    """
    if len(probes) > 1 and not matches(vectors, probes, probes, threshold).any():
        return 0
    return int(matches(vectors, probes, results, threshold).sum())


# SigLIP's scores are low even for a true match, and lower for a bare keyword, which is vague.
LEAST_SCORE, _LEAST_IF_VAGUE = 3.93, 1.93
_MOST_BELOW_BEST = 8.0  # look-alikes clear that floor too, but lie far below the query's best match


def best_matches(scores: Floats, *, vague: bool) -> Rows:
    """The pictures that show a phrase, the best first. A vague phrase is meant to find several different things.

    Parameters
    ----------
    scores : array of shape (pictures,)
        The image-text model's log odds for the phrase.
    vague : bool

    Returns
    -------
    array of rows
    """
    least = _LEAST_IF_VAGUE if vague else max(LEAST_SCORE, scores.max() - _MOST_BELOW_BEST)
    order = np.argsort(-scores, kind="stable")
    return order[scores[order] >= least]


def is_shown(vectors: Floats, bag: Rows, results: Rows, threshold: float) -> bool:
    """Whether the results show what a query does. A neighbouring thing does not count, however close.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length
    bag, results : arrays of rows
    threshold : float
        The cosine at which two pictures match.
    """
    closeness = affinity(vectors, bag)
    own, showing = (rows[closeness[rows] >= membership(closeness[bag], threshold)] for rows in (bag, results))
    return min(len(own), len(showing)) >= FEWEST and bool(separation(vectors, [own, showing])[0, 1] <= _SAME_LOOK)
