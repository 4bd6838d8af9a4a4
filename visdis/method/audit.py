"""Which pictures of a labelled set belong to another class, or to none.

A class is one or more senses, each with the robust centre that cleaning uses. The constants were chosen on the
recorded and scraped sets of docs/benchmarks.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from visdis.method import clean, discover
from visdis.method.arrays import Floats, Rows
from visdis.method.meaning import Phrases
from visdis.method.similarity import centre

FEWEST = 5  # pictures of a class, to say what it looks like
_NEAR = 4  # senses of its own class, and as many of others, that a picture is compared with
_FITS = 0.5  # the least score of a member, as in cleaning
_CLEARLY = 0.2  # by which another class must score higher. Look-alike classes differ by less
_DOUBTFUL = 0.7  # closeness, below which looks alone cannot vouch for a picture
_CHUNK = 4096


@dataclass(frozen=True)
class Nearest:
    """For n pictures, the senses nearest to each: first those of its own class, and then those of others."""

    senses: Rows  # (n, 2 _NEAR)
    closeness: Floats  # (n, 2 _NEAR), with -inf where there are not so many


@dataclass(frozen=True)
class Verdicts:
    """Each has shape (n,)."""

    own: Rows  # the best sense of its class
    other: Rows  # and of any other
    score: Floats  # for the first
    mislabelled: NDArray[np.bool_]
    outlier: NDArray[np.bool_]
    sureness: Floats


def is_hidden_sense(phrases: Phrases, scores: Floats, share: float, closeness: Floats, labels: Floats) -> bool:
    """Whether a class's lesser group is another meaning of its label, and no heap of wrong pictures.

    If the group looks like another class, its own label must fit it better than that class's does.

    Parameters
    ----------
    phrases : Phrases
        Those of the label.
    scores : array of shape (the group's pictures, phrases)
    share : float
        Of the class.
    closeness, labels : arrays of shape (the group's pictures, other classes)
        How close each picture is to each class, and how well that class's label fits it.
    """
    rivals = labels.mean(axis=0)[np.median(closeness, axis=0) >= _FITS / 2]
    if len(rivals) and rivals.max() > scores[:, 0].mean():
        return False
    return discover.can_name(phrases, scores, share)


def nearest_senses(vectors: Floats, senses: Sequence[Rows], labels: Rows, owners: Rows) -> Nearest:
    """A member does not help to make the centre that it is compared with.

    Parameters
    ----------
    vectors : array of shape (n, d), of unit length
    senses : sequence of arrays of rows
    labels : integer array of shape (n,)
    owners : integer array of shape (senses,)
        Each sense's label.
    """
    centres = clean.fit_centres(vectors, senses)
    member_of, as_member = np.full(len(vectors), -1), np.zeros(len(vectors), np.float32)
    for number, rows in enumerate(senses):
        member_of[rows], as_member[rows] = number, centre(vectors[rows])[1] * np.linalg.norm(centres[number])
    places, values = [], []
    for start in range(0, len(vectors), _CHUNK):
        part = slice(start, start + _CHUNK)
        closeness = np.where(
            member_of[part, None] == np.arange(len(senses)),
            as_member[part, None],
            clean.closeness(vectors[part], centres),
        )
        own = labels[part, None] == owners
        sides = [
            np.pad(np.where(side, closeness, -np.inf), ((0, 0), (0, _NEAR)), constant_values=-np.inf)
            for side in (own, ~own)
        ]
        best = [np.argsort(-side, axis=1, kind="stable")[:, :_NEAR] for side in sides]
        places.append(np.hstack(best).clip(max=len(senses) - 1))
        values.append(np.hstack([np.take_along_axis(side, at, axis=1) for side, at in zip(sides, best, strict=True)]))
    return Nearest(np.concatenate(places), np.concatenate(values))


def doubtful(near: Nearest) -> NDArray[np.bool_]:
    """The pictures for which it is worth asking what they show."""
    return near.closeness[:, 0] < np.maximum(_DOUBTFUL, near.closeness[:, _NEAR])


def judge(near: Nearest, misfits: Floats | None) -> Verdicts:
    """Scores each picture as cleaning does, and sets its own class against the best of the others.

    Parameters
    ----------
    near : Nearest
    misfits : array of the shape of `near.senses`, optional
        NaN where a picture's meaning is not known.
    """
    scores = near.closeness if misfits is None else clean.with_meaning(near.closeness, near.closeness, misfits)[1]
    rows = np.arange(len(scores))
    best_own, best_other = scores[:, :_NEAR].argmax(axis=1), _NEAR + scores[:, _NEAR:].argmax(axis=1)
    own, other = scores[rows, best_own].clip(min=0), scores[rows, best_other].clip(min=0)
    fits = _FITS if misfits is not None else _FITS / 2  # looks alone drop too many unusual members
    # The less a picture looks like its own class, the less another has to win by.
    margin = _CLEARLY * (near.closeness[rows, best_own] / _FITS).clip(0.25, 1)
    mislabelled = (other >= fits) & (other - own >= margin)
    outlier = ~mislabelled & (own < fits) & (other < fits)
    sureness = np.where(mislabelled, other - own, 1 - np.maximum(own, other))
    return Verdicts(near.senses[rows, best_own], near.senses[rows, best_other], own, mislabelled, outlier, sureness)
