"""Searches embedded pictures for a text query, with the everyday nouns as its rivals.

SigLIP's score for a true match varies widely with the word and with the size of the object. Its rank among the scores
of all nouns for the same picture varies far less, and does not depend on what else the library holds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from visdis.model.arrays import Floats, Rows
from visdis.model.junk import MAX_BETTER_NOUNS, MAX_BETTER_NOUNS_ONCE_SHOWN
from visdis.model.matches import MIN_RESULTS_PER_SENSE, no_rows
from visdis.model.similarity import unit

MIN_SCORE = 3.93  # of a true match. SigLIP's scores are low even then

_MAX_MATCHES = 1000  # of one query, so that the costly ranks are computed for as many pictures in any library
_MAX_SEEDS = 50
_MAX_BETTER_NOUNS_IF_ALIKE = 3 * MAX_BETTER_NOUNS_ONCE_SHOWN  # for a picture that is as like the seeds as they are
_MAX_BETTER_NOUNS_IF_STRICT = 2
_MAX_BELOW_SEEDS = 6.0  # log odds. Pictures further below the weakest seed are not worth ranking
_SEED_QUANTILE = 0.25  # of the seeds' likeness to each other, which another picture must reach
_MIN_SHARE_OF_ONE_SEARCH = 1 / 3
_MIN_COSINE_OF_ONE_SUBJECT = 0.25  # a mixed library has about 0.1, and a search for one thing 0.3 to 0.7
_MAX_SAMPLED_PICTURES = 300
_PICTURES_PER_BLOCK = 4096  # that are converted to float32 at once


@dataclass(frozen=True, eq=False)
class Library:
    """SigLIP's embeddings of some pictures, and what it takes to judge a query's score for one."""

    pictures: Floats  # (n, e), of unit length
    rivals: Floats  # (nouns, e): the everyday nouns, except those that are kinds of the keyword
    mean_picture: Floats

    def search(self, queries: Sequence[Floats], *, strict: bool = False) -> list[Rows]:
        """Return the pictures that show each query, the best first. A query is one embedding for each description.

        `strict` is for many queries of which few are likely to be there, as some would find seeds by chance.
        """
        if not queries:
            return []
        max_better_nouns = _MAX_BETTER_NOUNS_IF_STRICT if strict else MAX_BETTER_NOUNS
        return [self._matches(scores, max_better_nouns) for scores in self._scores(queries).T]

    def is_one_search(self, queries: Sequence[Floats]) -> bool:
        """Return whether so many pictures fit some query that all are best taken as results, as a scraper's are."""
        sample = self._sample()
        scores = (sample @ np.vstack(queries).T).max(axis=1)
        fits = self._better_nouns(sample, scores) <= MAX_BETTER_NOUNS_ONCE_SHOWN
        # A few dozen results can be mostly junk by chance, so the share must be clearly lower for a library.
        least = _MIN_SHARE_OF_ONE_SEARCH
        standard_error = np.sqrt(least * (1 - least) / len(self.pictures))
        return bool(fits.mean() >= least - 2 * standard_error)

    def has_one_subject(self) -> bool:
        """Return whether the pictures are as alike as those of one search, whatever they show."""
        directions = unit(self._sample() - self.mean_picture)
        cosines = (directions @ directions.T)[np.triu_indices(len(directions), 1)]
        return bool(len(cosines) == 0 or cosines.mean() >= _MIN_COSINE_OF_ONE_SUBJECT)

    def _matches(self, scores: Floats, max_better_nouns: int) -> Rows:
        """Return the seeds, which plainly show a query, and the pictures that fit it less well but are like them."""
        order = np.argsort(-scores, kind="stable")[:_MAX_MATCHES]
        best = order[:_MAX_SEEDS]
        seeds = best[self._better_nouns(self._rows(best), scores[best]) <= max_better_nouns]
        if len(seeds) < MIN_RESULTS_PER_SENSE:
            return no_rows()
        order = order[scores[order] >= scores[seeds].min() - _MAX_BELOW_SEEDS]
        pictures = self._rows(order)
        better_nouns = self._better_nouns(pictures, scores[order])
        directions = unit(pictures - self.mean_picture)
        is_seed = np.isin(order, seeds)
        # A seed is compared with the other seeds alone, so that its likeness is on the scale of any other picture's.
        cosines = directions @ directions[is_seed].sum(axis=0)
        likeness = (cosines - is_seed) / (len(seeds) - is_seed)
        is_alike = likeness >= np.quantile(likeness[is_seed], _SEED_QUANTILE)
        is_plain = better_nouns <= max_better_nouns
        return np.asarray(order[is_plain | (is_alike & (better_nouns <= _MAX_BETTER_NOUNS_IF_ALIKE))])

    def _scores(self, queries: Sequence[Floats]) -> Floats:
        """Return each picture's score for the description of each query that fits it best."""
        descriptions = np.vstack(queries).T
        starts = np.cumsum([0, *map(len, queries[:-1])])
        blocks = []
        for start in range(0, len(self.pictures), _PICTURES_PER_BLOCK):
            scores = self._rows(slice(start, start + _PICTURES_PER_BLOCK)) @ descriptions
            blocks.append(np.maximum.reduceat(scores, starts, axis=1))
        return np.vstack(blocks)

    def _better_nouns(self, pictures: Floats, scores: Floats) -> Rows:
        return np.asarray((pictures @ self.rivals.T > scores[:, None]).sum(axis=1))

    def _sample(self) -> Floats:
        count = len(self.pictures)
        return self._rows(np.linspace(0, count - 1, min(count, _MAX_SAMPLED_PICTURES)).astype(int))

    def _rows(self, rows: Rows | slice) -> Floats:
        return self.pictures[rows].astype(np.float32)


def in_turns(rankings: Sequence[Rows]) -> list[int]:
    """Return one ranking to which several contribute in turns, so that cutting it short loses none of them."""
    rows = chain.from_iterable(zip_longest(*(ranking.tolist() for ranking in rankings)))
    return [row for row in dict.fromkeys(rows) if row is not None]
