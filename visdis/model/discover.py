"""Discover: rank the candidates that text sources propose, and find others in what the results themselves show."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from visdis.model import clean
from visdis.model.arrays import Arrays, Floats, Rows
from visdis.model.meaning import Phrases, fit_of, likeness, likeness_in_meaning
from visdis.model.tree import Branch, grow
from visdis.model.weights import Features, Weights

_BETTER_NOUNS = 25  # that may fit a sense better than the keyword's phrases do. Most senses have one or none
_DAMPING = 10  # the usual 60 suits lists of a thousand; these hold dozens


@dataclass(frozen=True, eq=False)
class Pictures:
    """All of a keyword's pictures, and the few hundred of its results that the tree is grown from."""

    looks: Floats  # (pictures, d), of unit length
    seen: Rows
    meanings: Floats | None = None  # (pictures, e), with NaN where the image-text model has not seen the picture
    phrases: Phrases | None = None
    scores: Floats | None = None  # (seen, texts)
    captions: Floats | None = None  # (seen, phrases): which of the keyword's phrases each caption holds, of unit length

    @cached_property
    def fit(self) -> Arrays:
        """How well the keyword fits each seen result. Empty without meaning."""
        if self.meanings is None or self.phrases is None or self.scores is None:
            return {}
        own, nouns = np.hsplit(self.scores, [len(self.phrases.own)])
        fit = fit_of(own.max(axis=1, keepdims=True), nouns, self.meanings[self.seen] @ self.phrases.text[:, None])
        return {name: values[:, 0] for name, values in fit.items()}

    def _trusted(self, ranks: Floats) -> Floats:
        """Ranks count from that of the best-fitting twentieth of the results, and for less the higher that is.

        It is 0 unless the model hardly knows the word. So an unknown word's results are not all junk.
        """
        least = np.quantile(self.fit["rank"], 0.05)
        return np.asarray((ranks - least) / (1 + least))

    def is_named(self, places: Rows) -> bool:
        """Whether something that the keyword names fits these seen results as a whole, as it does not fit leftovers."""
        if self.phrases is None or self.scores is None:
            return True
        own, nouns = np.split(self.scores[places].mean(axis=0), [len(self.phrases.own)])
        return bool(self._trusted(np.log1p((nouns > own.max()).sum())) <= np.log(_BETTER_NOUNS))

    def measured(self, mean_picture: Floats) -> tuple[Arrays, Features]:
        """How alike the seen results are, and how well the keyword fits each."""
        alike, phrases, scores = likeness(self.looks[self.seen]), self.phrases, self.scores
        if self.meanings is None or phrases is None or scores is None:
            return alike, {}
        meanings = self.meanings[self.seen]
        alike["caption"] = 0 * alike["look"] if self.captions is None else self.captions @ self.captions.T
        fit = self.fit | {"rank": self._trusted(self.fit["rank"])}
        return alike | likeness_in_meaning(meanings, scores, phrases, mean_picture), fit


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


def tree_of(pictures: Pictures, weights: Weights) -> Branch | None:
    """The tree, in rows of `pictures.looks`."""
    tree = grow(*pictures.measured(weights.mean_picture), weights, pictures.is_named)
    return tree and tree.refilled(lambda leaf: pictures.seen[leaf.rows])


def leaf_of_each(pictures: Pictures, tree: Branch, weights: Weights) -> Rows:
    """For every picture, the place in `tree.leaves` of the leaf that it belongs to, or -1."""
    leaves = [leaf.rows for leaf in tree.leaves]
    return sort(pictures, leaves, leaves, weights)


def sort(pictures: Pictures, classes: Sequence[Rows], fixed: Sequence[Rows], weights: Weights) -> Rows:
    """Each picture's class, or -1. The first ones keep their `fixed` rows."""
    described = clean.describe(pictures.looks, pictures.meanings, classes, classes, pictures.phrases)
    odds = clean.log_odds(described, pictures.looks, pictures.meanings, weights)
    places = np.where(odds.max(axis=1) > 0, odds.argmax(axis=1), -1)
    for place, rows in enumerate(fixed):
        places[rows] = place
    return places
