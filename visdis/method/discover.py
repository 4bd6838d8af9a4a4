"""Discover: one ranking of the candidate queries that several sources propose."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

_DAMPING = 10  # the usual 60 suits lists of a thousand; these hold dozens


def fuse(rankings: Iterable[Iterable[str]]) -> Counter[str]:
    """Reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009)."""
    scores: Any = Counter()
    for ranking in rankings:
        scores.update({query: 1 / (_DAMPING + rank) for rank, query in enumerate(dict.fromkeys(ranking), start=1)})
    return scores
