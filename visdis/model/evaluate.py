"""Evaluate: ACA, the average classification accuracy over the true senses."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from visdis.model.arrays import Rows

MIN_PICTURES_PER_LABEL = 3  # with fewer, one mistake leaves the rest without a majority
_DRAWS = 4000  # from each label's posterior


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
    labels = sorted(set(truths))
    vote_by_picture = {}
    for original, sense, truth in zip(originals, senses, truths, strict=True):
        vote_by_picture[original] = sense, truth
    votes = Counter(vote_by_picture.values())

    # Fold k holds the k-th picture of every label. Held out alone, a picture would tip an even vote against its label.
    fold_by_picture = {}
    pictures_so_far: Counter[str] = Counter()
    votes_by_fold: dict[int, Counter[tuple[str | None, str]]] = defaultdict(Counter)
    for original, (sense, truth) in vote_by_picture.items():
        fold = pictures_so_far[truth]
        pictures_so_far[truth] += 1
        fold_by_picture[original] = fold
        votes_by_fold[fold][sense, truth] += 1

    given = []
    for sense, original in zip(senses, originals, strict=True):
        held_out = votes_by_fold[fold_by_picture[original]]
        other_votes = {label: votes[sense, label] - held_out[sense, label] for label in labels}
        best = max(labels, key=other_votes.__getitem__)
        given.append(best if sense is not None and other_votes[best] else None)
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
    draws = np.random.default_rng(0).beta(right + 0.5, total - right + 0.5, (_DRAWS, len(right)))
    low, high = np.quantile(draws.mean(axis=1), [0.025, 0.975])
    return float(low), float(high)
