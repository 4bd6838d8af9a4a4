"""Evaluate: ACA, the average classification accuracy over the true senses."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from visdis.method.arrays import Rows


def tie(truths: Sequence[str], senses: Sequence[str | None], originals: Sequence[Hashable]) -> list[str | None]:
    """The label that each picture's sense stands for, as learned from the other half of the pictures.

    Names cannot tie "fruit bat" to the label "animal". Pictures with the same `originals` value share a half.
    """
    seen: Counter[str] = Counter()
    half: dict[Hashable, int] = {}
    for i in np.random.default_rng(0).permutation(len(truths)):
        if originals[i] not in half:
            half[originals[i]] = seen[truths[i]] % 2
            seen[truths[i]] += 1
    votes: defaultdict[tuple[int, str | None], Counter[str]] = defaultdict(Counter)
    for truth, sense, original in zip(truths, senses, originals, strict=True):
        if sense is not None:
            votes[half[original], sense][truth] += 1
    others = (votes[1 - half[original], sense] for sense, original in zip(senses, originals, strict=True))
    return [max(sorted(vote), key=vote.__getitem__, default=None) for vote in others]


def interval(right: Rows, total: Rows) -> tuple[float, float]:
    """The 95% interval of ACA."""
    draws = np.random.default_rng(0).beta(right + 0.5, total - right + 0.5, (4000, len(right)))
    low, high = np.quantile(draws.mean(axis=1), [0.025, 0.975])
    return float(low), float(high)
