"""Merges the candidates of several sources by reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from visdis.model import Candidate
from visdis.sources.words import canonical

_DAMPING = 10  # the usual 60 suits lists of a thousand; these hold dozens


def merge(keyword: str, lists: Sequence[Sequence[Candidate]]) -> list[Candidate]:
    """One ranked list without the keyword, in which a query's first spelling stands for its variants.

    Counts of different origins cannot be compared, so a count becomes a score from the query's ranks.
    A single list keeps its order and its counts.
    """
    left_out = {canonical(keyword), ""}
    lists = [candidates for candidates in lists if candidates]
    merged: dict[str, Candidate] = {}
    scores: defaultdict[str, float] = defaultdict(float)
    for candidates in lists:
        ranks: dict[str, int] = {}
        for candidate in candidates:
            if (form := canonical(candidate.query)) not in left_out:
                first = merged.get(form, candidate)
                merged[form] = replace(first, origins=tuple(dict.fromkeys(first.origins + candidate.origins)))
                ranks.setdefault(form, len(ranks) + 1)
        for form, rank in ranks.items():
            scores[form] += 1 / (_DAMPING + rank)
    if len(lists) == 1:
        return list(merged.values())
    return [replace(merged[form], count=scores[form]) for form in sorted(merged, key=lambda form: -scores[form])]
