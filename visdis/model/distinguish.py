"""Distinguish: ρ, the probability that two queries show different senses, and D = χ(ρ) (equations 2 and 3)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from visdis.model import svm
from visdis.model.arrays import Arrays, Floats, Rows
from visdis.model.corpus import Corpus
from visdis.model.matches import MIN_PICTURES_PER_QUERY, MIN_RESULTS_PER_SENSE, Match
from visdis.model.weights import Weights
from visdis.params import Params

PAPER_ALPHA = 0.6  # the paper's α: from this ρ on, two queries are taken to show different things


def chi(rho: Floats, alpha: float, beta: float) -> Floats:
    """Return χ(ρ), which is close to 1 for distinct queries, 0 at α, and steeply negative for synonyms."""
    return 1 - np.exp(-beta * (rho - alpha))


def distinctness(rho: Floats, alpha: float, beta: float) -> Floats:
    """Return the matrix D, of shape (N, N): χ of each pair of queries, and 0 on the diagonal."""
    return np.where(np.eye(len(rho), dtype=bool), 0, chi(rho, alpha, beta))


def rho_by_svm(corpus: Corpus, matches: Sequence[Match], params: Params, weights: Weights) -> Floats:
    """Return the paper's ρ, of shape (N, N): how well a linear SVM tells two queries' pictures apart."""
    return svm.rho_matrix(corpus.visual, [match.found for match in matches], params.seed)


def rho_by_regression(corpus: Corpus, matches: Sequence[Match], params: Params, weights: Weights) -> Floats:
    """Return the calibrated ρ, of shape (N, N), from the results that each query matched.

    A handful of pictures says little, so the two most alike queries are pooled before the next comparison, as in
    agglomerative clustering. Two queries' ρ is the height at which they join in that dendrogram.
    """
    # The user's queries may match too few results to compare. Nothing then says that one is a synonym of another.
    compared = []
    for index, match in enumerate(matches):
        if not match.exclusion and len(match.matched) >= MIN_RESULTS_PER_SENSE:
            compared.append(index)
    heights = np.zeros((len(compared), len(compared)))
    for first, second, features in merges(corpus, [matches[index] for index in compared], weights):
        height = expit(weights.log_odds("different", features))
        # A cluster that holds two different senses is not one sense, so no merge is lower than an earlier one.
        height = max(height, heights[np.ix_(first, first)].max(), heights[np.ix_(second, second)].max())
        heights[np.ix_(first, second)] = height
        heights[np.ix_(second, first)] = height
    rho = 1 - np.eye(len(matches))
    rho[np.ix_(compared, compared)] = heights
    return rho


def distinct_beyond_n(
    corpus: Corpus, matches: Sequence[Match], compared: Sequence[int], params: Params, weights: Weights
) -> list[int]:
    """Return the candidates that N cut, though they won results that differ from every compared candidate's."""
    winners = [index for index, match in enumerate(matches) if len(match.won) and not match.exclusion]
    cut = [index for index in winners if index not in compared]
    if not cut:
        return []
    rho = rho_by_regression(corpus, [matches[index] for index in (*compared, *cut)], params, weights)
    rho_to_compared = rho[len(compared) :, : len(compared)].min(axis=1, initial=1)
    return [index for index, least in zip(cut, rho_to_compared, strict=True) if least >= PAPER_ALPHA]


def merges(corpus: Corpus, matches: Sequence[Match], weights: Weights) -> list[tuple[list[int], list[int], Arrays]]:
    """Return the steps of average linkage over candidates: the two clusters that join, and their features."""
    if len(matches) < 2:
        return []
    same_sense = weights.log_odds("same", corpus.similarities)
    clusters = [[index] for index in range(len(matches))]
    positions = [match.matched for match in matches]
    is_searched = np.array([_has_own_pictures(corpus, match) for match in matches])
    steps = []
    while len(clusters) > 1:
        # The mean log odds between each two clusters is one product, with a row of weights for each cluster.
        averaging = np.zeros((len(clusters), len(corpus.sample)))
        for row, members in zip(averaging, positions, strict=True):
            row[members] = 1 / len(members)
        linkage = averaging @ same_sense @ averaging.T
        linkage[np.tril_indices(len(clusters))] = -np.inf
        kept, absorbed = np.unravel_index(linkage.argmax(), linkage.shape)
        both_searched = bool(is_searched[clusters[kept]].any() and is_searched[clusters[absorbed]].any())
        features = pair_features(corpus, positions[kept], positions[absorbed], both_searched=both_searched)
        steps.append((clusters[kept], clusters[absorbed], features))
        clusters[kept] = clusters[kept] + clusters.pop(absorbed)
        positions[kept] = np.union1d(positions[kept], positions.pop(absorbed))
    return steps


def _has_own_pictures(corpus: Corpus, match: Match) -> bool:
    """Return whether a candidate won results, and a search for it also found pictures beyond the results."""
    return bool(len(match.won)) and len(np.setdiff1d(match.found, corpus.results)) >= MIN_PICTURES_PER_QUERY


def pair_features(corpus: Corpus, first: Rows, second: Rows, *, both_searched: bool = False) -> Arrays:
    """Return the features of the "different" regression for two sets of positions.

    For each kind of similarity they hold its mean between the sets, and its "gap" to the mean within them.
    `both_searched` says that each was won by a query for which the source has pictures of its own.
    """
    features = {"size": np.log(len(first) * len(second)), "both searched": np.array(float(both_searched))}
    for name, cosines in corpus.similarities.items():
        between = _mean_cosine(cosines, first, second)
        within = (_mean_cosine(cosines, first, first) + _mean_cosine(cosines, second, second)) / 2
        features[name] = between
        features[f"{name} gap"] = within - between
    for name, probabilities in corpus.distributions.items():
        products = probabilities[first].mean(axis=0) * probabilities[second].mean(axis=0)
        features[f"{name} overlap"] = np.sqrt(products).sum()  # the Bhattacharyya coefficient
    return features


def _mean_cosine(cosines: Floats, first: Rows, second: Rows) -> Floats:
    """Return the mean over the pairs of two different pictures, one from each set."""
    return np.asarray(cosines[np.ix_(first, second)].mean(where=first[:, None] != second))
