"""Gathers the pictures of a sense that the user defines, by words or by examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from visdis.model.arrays import Floats, Rows
from visdis.model.clean import assign
from visdis.model.corpus import Corpus
from visdis.model.matches import MIN_RESULTS_PER_SENSE
from visdis.model.weights import Weights

_SURELY, _POSSIBLY = 10, 300  # nouns that may fit a picture better than the user's words do
_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Seed:
    examples: Rows  # which the user gave, and which stay
    rows: Rows  # those, and the pictures that surely show the words
    barred: Rows  # the pictures that plainly do not


def seed_of(examples: Rows, searched: Rows, meanings: Floats, words: Floats, nouns: Floats) -> Seed:
    """A picture shows the words if few nouns fit it better. If the source or all other pictures say so, more may.

    Parameters
    ----------
    examples, searched : arrays of rows
        The user's pictures, and what the source gives for the words.
    meanings : array of shape (pictures, e)
        With NaN where the image-text model has not seen the picture.
    words, nouns : arrays of shape (phrases, e) and (nouns, e)
    """
    seen = np.flatnonzero(~np.isnan(meanings[:, 0]))
    scores = (meanings[seen] @ words.T).max(axis=1)
    better = (meanings[seen] @ nouns.T > scores[:, None]).sum(axis=1)
    vouched = np.isin(seen, searched) | (scores >= np.sort(scores)[-MIN_RESULTS_PER_SENSE:].min())
    sure = seen[better < np.where(vouched, _POSSIBLY, _SURELY)]
    return Seed(examples, np.union1d(examples, sure), np.setdiff1d(seen[better >= _POSSIBLY], examples))


def gather(corpus: Corpus, seeds: Sequence[Seed], leaves: Sequence[Rows], weights: Weights) -> Rows:
    """For every picture, the place of the seed whose sense it belongs to, or -1.

    Each sense takes the pictures that fit it better than they fit any leaf, and tries again with those. A leaf that has
    lost half of its pictures was that sense, and competes no more.

    Parameters
    ----------
    corpus : Corpus
    seeds : sequence of Seed, none of them empty
    leaves : sequence of arrays of rows
    weights : Weights
    """
    senses = [seed.rows for seed in seeds]
    known = np.unique(np.concatenate([corpus.sample, *senses]))
    for _ in range(_ROUNDS):
        left = ((np.setdiff1d(leaf, np.concatenate(senses)), leaf) for leaf in leaves)
        rivals = [rest for rest, leaf in left if len(rest) >= max(MIN_RESULTS_PER_SENSE, len(leaf) / 2)]
        places = assign(corpus, senses + rivals, [seed.examples for seed in seeds], weights)
        for place, seed in enumerate(seeds):
            places[seed.barred[places[seed.barred] == place]] = -1
            if not (places[known] == place).any():  # it is too small to recognise anything
                places[seed.rows] = place
        senses = [rows if len(rows := known[places[known] == n]) else seed.rows for n, seed in enumerate(seeds)]
    return np.where(places < len(seeds), places, -1)
