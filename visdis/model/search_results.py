"""Checks the pictures that the source returned for a query against the keyword's own results."""

from collections.abc import Sequence

import numpy as np

from visdis.model import clean
from visdis.model.arrays import Floats, Rows
from visdis.model.corpus import Corpus
from visdis.model.matches import MIN_PICTURES_PER_QUERY, Match
from visdis.model.similarity import affinity, centre, membership_threshold, separation
from visdis.model.weights import Weights

_MAX_SEPARATION = 0.25  # between a query's pictures and the results that show the same. A neighbouring thing has more


def agrees_with_results(corpus: Corpus, found: Rows, positions: Rows) -> bool:
    """Return whether most of a query's pictures show one thing, and some sampled results show that very thing."""
    if len(found) < MIN_PICTURES_PER_QUERY:
        return False
    _, centrality = centre(corpus.visual[found])
    if np.mean(centrality > corpus.threshold) < 0.5:  # the query's pictures have no one subject
        return False
    closeness = affinity(corpus.visual, found)
    min_closeness = membership_threshold(closeness[found], corpus.threshold)
    typical_found = found[closeness[found] >= min_closeness]
    results = corpus.sample[positions]
    typical_results = results[closeness[results] >= min_closeness]
    if min(len(typical_found), len(typical_results)) < MIN_PICTURES_PER_QUERY:
        return False
    return bool(separation(corpus.visual, [typical_found, typical_results])[0, 1] <= _MAX_SEPARATION)


def nearest_candidates(
    corpus: Corpus, matches: Sequence[Match], weights: Weights, rivals: Sequence[Match] = ()
) -> Rows:
    """Return, for every picture, the index of the candidate whose results it belongs with, or -1.

    This assigns the results that SigLIP did not embed, and the pictures that the source returned for each query.
    A picture that belongs with one of the `rivals` gets -1.
    """
    winners = [index for index, match in enumerate(matches) if len(match.won)]
    if not winners:
        return np.full(len(corpus.visual), -1)
    classes = [matches[index].won for index in winners]
    labels = clean.assign(corpus, classes + [rival.won for rival in rivals], classes, weights)
    candidate_of_class = np.array(winners + [-1] * len(rivals))
    return np.where(labels >= 0, candidate_of_class[labels], -1)


def found_shares(corpus: Corpus, matches: Sequence[Match], nearest: Rows) -> Floats:
    """Return the share of each query's own pictures that belongs with each candidate's results. Shape (N, N).

    The row of a query that was searched among the results alone is NaN. That of a query whose pictures show only a
    neighbouring thing, as calculators are beside computer keyboards, is 0. The pictures that an added sense has taken
    from a query are not counted.
    """
    shares = np.full((len(matches), len(matches)), np.nan)
    assigned = np.flatnonzero(nearest[corpus.sample] >= 0)
    is_taken = np.isin(nearest, [index for index, match in enumerate(matches) if match.added is not None])
    for index, match in enumerate(matches):
        found = match.found[~is_taken[match.found]]
        if len(found) < MIN_PICTURES_PER_QUERY:
            continue
        labels = nearest[found]
        shares[index] = np.bincount(labels[labels >= 0], minlength=len(matches)) / len(labels)
        if not agrees_with_results(corpus, match.found, assigned):
            shares[index] = 0
    return shares
