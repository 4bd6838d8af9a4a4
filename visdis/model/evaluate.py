"""Evaluate: ACA, the average classification accuracy over the true senses."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import count

import numpy as np

from visdis.model.arrays import Rows

MIN_PICTURES_PER_LABEL = 3  # pictures of a label: with fewer, one mistake leaves the rest without a majority


def labels_by_vote(
    truths: Sequence[str], senses: Sequence[str | None], originals: Sequence[Hashable]
) -> list[str | None]:
    """Return the label that each picture's sense stands for, as the other pictures of that sense say.

    A name cannot tie "fruit bat" to the label "animal", and a picture that voted for itself would always be right.

    Parameters
    ----------
    truths, senses : sequences of length n
        Each picture's label, and the sense that it was sorted into.
    originals : sequence of length n
        Equal for near duplicates, which have one vote and do not vote on each other.

    Returns
    -------
    list of length n
        None where no other picture has that sense.
    """
    voters = dict(zip(originals, zip(senses, truths, strict=True), strict=True))
    votes, labels = Counter(voters.values()), sorted(set(truths))
    # One picture of every label sits out together. Alone, it would tip an even vote against its own label.
    turns = {label: count() for label in labels}
    fold = {original: next(turns[truth]) for original, (_, truth) in voters.items()}
    held_out = Counter((fold[original], *vote) for original, vote in voters.items())
    given = []
    for sense, original in zip(senses, originals, strict=True):
        others = {label: votes[sense, label] - held_out[fold[original], sense, label] for label in labels}
        best = max(labels, key=others.__getitem__)
        given.append(best if sense is not None and others[best] else None)
    return given


def interval(right: Rows, total: Rows) -> tuple[float, float]:
    """Return the 95% interval of ACA, from each label's Jeffreys posterior.

    Parameters
    ----------
    right, total : integer arrays of shape (labels,)

    Returns
    -------
    low, high : float
    """
    draws = np.random.default_rng(0).beta(right + 0.5, total - right + 0.5, (4000, len(right)))
    low, high = np.quantile(draws.mean(axis=1), [0.025, 0.975])
    return float(low), float(high)
