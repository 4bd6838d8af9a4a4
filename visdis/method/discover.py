"""Discover: rank the candidates that text sources propose, and find others in what the results themselves show.

The constants were chosen on the scraped, recorded and COCO sets of docs/benchmarks.md.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from visdis.method.arrays import Floats, Rows
from visdis.method.meaning import Phrases, distances, meaning_scores
from visdis.method.similarity import affinity, separation

_DAMPING = 10  # the usual 60 suits lists of a thousand; these hold dozens
FEWEST = 3  # results that show one thing: two may be chance
_CONSIDERED = 0.05  # a picture is set aside if this share of all nouns fits it better than anything the keyword names
_NEARLY = 3.5  # log odds. "Tiger" lies 5 below "leopard" on leopards, and "jaguar" 3 below "convertible" on its cars
_PLAINLY_MEANT = 0.15  # of the results: a search that returns so many of a thing means it, whatever the dictionary says
_LOOK_WEIGHT = 10.0  # log odds for a whole unit of cosine, which gives looks and words a like spread
_LOOKS = 3  # of one meaning at most, which is what a page has room for
_OTHER_LOOK = 0.55  # separation. Spotted and black jaguars have 0.8, and jaguars sitting and walking 0.2


def fuse(rankings: Iterable[Iterable[str]]) -> Counter[str]:
    """Reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009).

    Parameters
    ----------
    rankings : iterable of iterables of str
        Each source's queries, the best first.

    Returns
    -------
    Counter
        Each query's score.
    """
    scores: Any = Counter()
    for ranking in rankings:
        scores.update({query: 1 / (_DAMPING + rank) for rank, query in enumerate(dict.fromkeys(ranking), start=1)})
    return scores


def group_by_meaning(phrases: Phrases, scores: Floats, vectors: Floats) -> list[Rows]:
    """Each picture votes for a meaning, and the nearest groups merge until all mean different things.

    Parameters
    ----------
    phrases : Phrases
    scores : array of shape (pictures, phrases)
    vectors : array of shape (pictures, d), of unit length

    Returns
    -------
    list of arrays of rows
        The largest first. Pictures that the keyword cannot name, and groups of under FEWEST, are in none.
    """
    considered = np.flatnonzero(
        (scores > scores[:, phrases.related].max(axis=1, keepdims=True)).mean(axis=1) < _CONSIDERED
    )
    if len(considered) < FEWEST:
        return []
    votes = meaning_scores(phrases, scores[considered]).argmax(axis=1)
    groups = [considered[votes == vote] for vote in np.unique(votes)]

    profiles = [scores[rows].mean(axis=0) for rows in groups]

    def measure() -> Floats:
        return distances(phrases, np.array(profiles), vectors, groups)

    # A large group has a vague meaning that is near to everything, so its parts' mean distance must allow a merge too.
    of_parts = measure()
    while len(groups) > 1:
        apart = np.maximum(measure(), of_parts)
        apart[np.tril_indices(len(groups))] = np.inf
        if apart.min() >= 1:
            break
        pair = first, second = divmod(int(apart.argmin()), len(groups))
        of_parts[first] = of_parts[:, first] = np.average(of_parts[list(pair)], 0, [len(groups[each]) for each in pair])
        of_parts = np.delete(np.delete(of_parts, second, 0), second, 1)
        groups[first] = np.union1d(groups[first], groups.pop(second))
        del profiles[second]
        profiles[first] = scores[groups[first]].mean(axis=0)
    groups = _regrouped(phrases, scores, vectors, [rows for rows in groups if len(rows) >= FEWEST])
    return sorted((rows for rows in groups if len(rows) >= FEWEST), key=len, reverse=True)


def _regrouped(phrases: Phrases, scores: Floats, vectors: Floats, groups: list[Rows]) -> list[Rows]:
    """A picture that an early merge swept along goes to the group that it means and resembles most."""
    if not groups:
        return []
    rows = np.sort(np.concatenate(groups))
    meant = meaning_scores(phrases, np.array([scores[group].mean(axis=0) for group in groups])).argmax(axis=1)
    resembled = np.array([affinity(vectors, group, core=1)[rows] for group in groups]).T
    best = (meaning_scores(phrases, scores[rows])[:, meant] + _LOOK_WEIGHT * resembled).argmax(axis=1)
    return [rows[best == number] for number in range(len(groups))]


def can_name(phrases: Phrases, scores: Floats, share: float) -> bool:
    """Whether the keyword names a group, as it does not name the tigers among results for "jaguar".

    It does if one of its phrases fits most of the pictures nearly as well as their own best nouns. For a large group
    any noun will do but a setting: a street with a bike in it is no kind of bike.

    Parameters
    ----------
    phrases : Phrases
    scores : array of shape (the group's pictures, phrases)
    share : float
        The group's share of the results.
    """
    things = np.setdiff1d(phrases.specific, phrases.settings)
    names = np.union1d(phrases.related, things) if share >= _PLAINLY_MEANT else phrases.related
    name = names[scores[:, names].mean(axis=0).argmax()]
    return bool(np.median(scores[:, phrases.nouns].max(axis=1) - scores[:, name]) <= _NEARLY)


def split_into_looks(vectors: Floats, group: Rows) -> list[Rows]:
    """The parts of one meaning that look clearly different.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length
    group : array of rows

    Returns
    -------
    list of arrays of rows
        All of `group`, with the main look first.
    """
    clusters = fcluster(linkage(vectors[group], "ward"), 2 * _LOOKS, "maxclust")
    looks = sorted((group[clusters == number] for number in np.unique(clusters)), key=len, reverse=True)
    while len(looks) > 1:
        apart = separation(vectors, looks)
        apart[:, [len(look) < FEWEST for look in looks]] -= 1  # too small to stand, so each joins its nearest
        apart[np.tril_indices(len(looks))] = np.inf
        if apart.min() >= _OTHER_LOOK and len(looks) <= _LOOKS:
            break
        first, second = divmod(int(apart.argmin()), len(looks))
        looks[first] = np.union1d(looks[first], looks.pop(second))
        looks.sort(key=len, reverse=True)
    return looks
