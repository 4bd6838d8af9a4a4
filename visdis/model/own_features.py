"""Audits by features that the user brings. The fitted weights hold for visdis's own embeddings only."""

import numpy as np

from visdis.model.arrays import Floats
from visdis.model.audit import Verdicts

# Closeness is the cosine with a class's centre, scaled so that a typical member has 1.
_MIN_CLOSENESS = 0.25  # to the nearest class, below which a picture is in none
_MIN_LEAD = 0.2  # in closeness, by which another class must win a picture that is like its own
_LIKE_OWN_CLASS = 0.5  # below this closeness the lead that is asked for shrinks, to a quarter at least


def judge_by_closeness(own: Floats, other: Floats) -> Verdicts:
    """Decide from each picture's closeness to its own class and to the nearest other. Both have shape (n,)."""
    min_lead = _MIN_LEAD * (own / _LIKE_OWN_CLASS).clip(0.25, 1)
    mislabelled = (other >= _MIN_CLOSENESS) & (other - own >= min_lead)
    best = np.maximum(own, other)
    sureness = np.where(mislabelled, other - own, 1 - best)
    return Verdicts(score=own, mislabelled=mislabelled, outlier=best < _MIN_CLOSENESS, sureness=sureness)
