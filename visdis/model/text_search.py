"""Searches pictures for a phrase by SigLIP's scores alone."""

import numpy as np

from visdis.model.arrays import Floats, Rows

# SigLIP's scores are low even for a true match, and lower for a bare keyword, which is vague.
MIN_SCORE = 3.93
_MIN_SCORE_IF_VAGUE = 1.93
_MAX_BELOW_BEST = 8.0  # look-alikes clear that floor too, but lie far below the query's best match


def best_matches(scores: Floats, *, vague: bool) -> Rows:
    """Return the pictures that show a phrase, the best first, from each one's log odds for it.

    A vague phrase is meant to find several different things.
    """
    least = _MIN_SCORE_IF_VAGUE if vague else max(MIN_SCORE, scores.max() - _MAX_BELOW_BEST)
    order = np.argsort(-scores, kind="stable")
    return order[scores[order] >= least]
