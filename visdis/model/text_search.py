"""Searches embedded pictures for a text query, with the everyday nouns as its rivals.

SigLIP's score for a true match varies widely with the word and with the size of the object. Its rank among the scores
of all nouns for the same picture varies far less, and does not depend on what else the library holds.

A good rank is not enough, as "pretzel" ranks well for a doughnut. So the things that are most like a query, its
look-alikes, must not fit clearly better. Other nouns may, since "street" fits any picture of a distant bicycle.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest

import numpy as np

from visdis.model.arrays import Floats, Mask, Rows
from visdis.model.junk import MAX_BETTER_NOUNS, MAX_BETTER_NOUNS_ONCE_SHOWN
from visdis.model.matches import MIN_RESULTS_PER_SENSE, no_rows
from visdis.model.similarity import mean_of_nearest, unit

_MAX_MATCHES = 1000  # of one query, so that the costly ranks are computed for as many pictures in any library
_MAX_SEEDS = 50
_MAX_BETTER_NOUNS_IF_STRICT = 2
_LOOK_ALIKES = 50  # of a query
_MAX_LEAD = 1.0  # log odds by which a look-alike may fit a picture better than the query does
_MAX_LEAD_OVER_SEEDS = 3.0  # or by which it may exceed its mean lead among the seeds
_MAX_CHANCE_SHARE = 1 / 300  # of a library's pictures, that seem to show a description of something absent
_MAX_BELOW_SEEDS = 6.0  # log odds. Pictures further below the weakest seed are not worth ranking
_SEED_QUANTILE = 0.1  # of the seeds' likeness to each other, which another picture must reach
_MIN_SHARE_OF_ONE_SEARCH = 1 / 3
_MIN_COSINE_OF_ONE_SUBJECT = 0.25  # a mixed library has about 0.1, and a search for one thing 0.3 to 0.7
_MAX_SAMPLED_PICTURES = 300
_PICTURES_PER_BLOCK = 4096  # that are converted to float32 at once


@dataclass(frozen=True, eq=False)
class LibraryQuery:
    """What a library is searched for."""

    descriptions: Floats  # (descriptions, e). A picture's score is that of the one that fits it best
    is_proper_name: bool = False  # of a person, a brand or a title, which a description does not single out


@dataclass(frozen=True, eq=False)
class _ScoredQuery:
    scores: Floats  # (pictures,)
    order: Rows  # the pictures, by falling score
    best_scores: Floats  # (pictures,), of any query that is searched along with it
    look_alikes: Floats  # (nouns, e)
    max_better_nouns: int
    is_proper_name: bool


@dataclass(frozen=True, eq=False)
class Library:
    """SigLIP's embeddings of some pictures, and what it takes to judge a query's score for one."""

    pictures: Floats  # (n, e), of unit length
    rivals: Floats  # (nouns, e): the everyday nouns, except those that are kinds of the keyword
    is_comparable: Mask  # (nouns,): whether it names something that could be mistaken for the keyword
    mean_picture: Floats

    def search(self, queries: Sequence[LibraryQuery], typed: Floats, *, strict: bool = False) -> list[Rows]:
        """Return the pictures that show each query, the best first.

        Parameters
        ----------
        queries : sequence of LibraryQuery
        typed : array of shape (e,)
            The embedding of the words that the user asked for, which the queries spell out.
        strict : bool
            For many queries of which few are likely to be there, as some would find seeds by chance.
        """
        if not queries:
            return []
        max_better_nouns = _MAX_BETTER_NOUNS_IF_STRICT if strict else MAX_BETTER_NOUNS
        all_scores = self._scores(queries)
        best_scores = all_scores.max(axis=1)
        rankings = []
        for query, scores in zip(queries, all_scores.T, strict=True):
            order = np.argsort(-scores, kind="stable")
            look_alikes = self._look_alikes(query.descriptions)
            scored = _ScoredQuery(scores, order, best_scores, look_alikes, max_better_nouns, query.is_proper_name)
            rankings.append(self._matches(scored, typed))
        return rankings

    def is_one_search(self, queries: Sequence[LibraryQuery]) -> bool:
        """Return whether so many pictures fit some query that all are best taken as results, as a scraper's are."""
        sample = self._sample()
        scores = (sample @ np.vstack([query.descriptions for query in queries]).T).max(axis=1)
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

    def _look_alikes(self, descriptions: Floats) -> Floats:
        """Return the embeddings of the comparable nouns that are nearest to any description of a query."""
        cosines = (self._comparable_directions @ unit(descriptions - self._mean_noun).T).max(axis=1)
        nearest = np.argsort(-cosines, kind="stable")[:_LOOK_ALIKES]
        rows = np.flatnonzero(self.is_comparable)[nearest]
        return np.asarray(self.rivals[rows])

    @cached_property
    def _mean_noun(self) -> Floats:
        return np.asarray(self.rivals.mean(axis=0))

    @cached_property
    def _comparable_directions(self) -> Floats:
        return unit(self.rivals[self.is_comparable] - self._mean_noun)

    def _plainly_showing(self, query: _ScoredQuery, rows: Rows) -> Rows:
        """Return those of some pictures that plainly show a query."""
        pictures, scores = self._rows(rows), query.scores[rows]
        ranks_well = self._better_nouns(pictures, scores) <= query.max_better_nouns
        is_distinct = (_leads(query.look_alikes, pictures, scores) <= _MAX_LEAD).all(axis=1)
        # "Bear market" fits any bear, but the query for the animal fits it better.
        is_own = query.best_scores[rows] - scores <= _MAX_LEAD
        return np.asarray(rows[ranks_well & is_distinct & is_own])

    def _matches(self, query: _ScoredQuery, typed: Floats) -> Rows:
        """Return the seeds, which are those of a query's best pictures that plainly show it, and what is like them.

        Some pictures fit any long description, and the more so in a large library: a few frisbee players pass for
        "hammer throw". So more pictures must show it than chance gives, or else the typed words must fit them too.
        Numbers prove nothing for a proper name, as any number of skateboarders fit "Hawk (skateboarder)".
        """
        seeds = self._plainly_showing(query, query.order[:_MAX_SEEDS])
        if len(seeds) < MIN_RESULTS_PER_SENSE:
            return no_rows()
        matches = self._grown(query, seeds)
        if not query.is_proper_name and self._is_beyond_chance(query):
            return matches
        mean_seed = self._rows(seeds).mean(axis=0, keepdims=True)
        [better_nouns] = self._better_nouns(mean_seed, mean_seed @ typed)
        if better_nouns > MAX_BETTER_NOUNS:
            return no_rows()
        pictures = self._rows(matches)
        return np.asarray(matches[self._better_nouns(pictures, pictures @ typed) <= MAX_BETTER_NOUNS_ONCE_SHOWN])

    def _is_beyond_chance(self, query: _ScoredQuery) -> bool:
        by_chance = int(_MAX_CHANCE_SHARE * len(self.pictures))
        best = query.order[: max(_MAX_SEEDS, 2 * by_chance)]
        return len(self._plainly_showing(query, best)) > by_chance

    def _grown(self, query: _ScoredQuery, seeds: Rows) -> Rows:
        """Return the seeds, with the other pictures that rank at the very top, or that rank well and are like them."""
        scores = query.scores
        order = query.order[:_MAX_MATCHES]
        order = order[scores[order] >= scores[seeds].min() - _MAX_BELOW_SEEDS]
        pictures = self._rows(order)
        is_seed = np.isin(order, seeds)

        likeness = self._likeness(pictures, is_seed)
        is_alike = likeness >= np.quantile(likeness[is_seed], _SEED_QUANTILE)
        max_better_nouns = np.where(is_alike, MAX_BETTER_NOUNS_ONCE_SHOWN, _MAX_BETTER_NOUNS_IF_STRICT)
        ranks_well = self._better_nouns(pictures, scores[order]) <= max_better_nouns

        # The seeds tell a synonym from a different thing: "skate" fits skateboards, but "ski" fits no snowboard.
        leads = _leads(query.look_alikes, pictures, scores[order])
        max_leads = np.maximum(leads[is_seed].mean(axis=0) + _MAX_LEAD_OVER_SEEDS, _MAX_LEAD)
        is_distinct = (leads <= max_leads).all(axis=1)
        return np.asarray(order[is_seed | (ranks_well & is_distinct)])

    def _likeness(self, pictures: Floats, is_seed: Mask) -> Floats:
        """Return each picture's mean cosine with the nearest seeds other than itself."""
        directions = unit(pictures - self.mean_picture)
        is_other = ~np.eye(len(pictures), dtype=bool)[:, is_seed]
        return mean_of_nearest(directions @ directions[is_seed].T, is_other)

    def _scores(self, queries: Sequence[LibraryQuery]) -> Floats:
        """Return each picture's score for the description of each query that fits it best."""
        by_query = [query.descriptions for query in queries]
        descriptions = np.vstack(by_query).T
        starts = np.cumsum([0, *map(len, by_query[:-1])])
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


def _leads(nouns: Floats, pictures: Floats, scores: Floats) -> Floats:
    """Return by how much each noun fits each picture better than a query with these scores. Shape (pictures, nouns)."""
    return np.asarray(pictures @ nouns.T - scores[:, None])


def in_turns(rankings: Sequence[Rows]) -> list[int]:
    """Return one ranking to which several contribute in turns, so that cutting it short loses none of them."""
    rows = chain.from_iterable(zip_longest(*(ranking.tolist() for ranking in rankings)))
    return [row for row in dict.fromkeys(rows) if row is not None]
