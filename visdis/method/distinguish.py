"""Distinguish: how surely a linear SVM tells two queries apart (the paper's equations 2 and 3).

All pairs are solved together on slices of one Gram matrix. The model is scikit-learn's LinearSVC
(squared hinge, C = 1, balanced classes) with Platt's calibration; the tests hold the two together.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import expit

from visdis.method.arrays import Floats, Rows

DIFFERENT = 0.6  # the paper's alpha: from this rho on, two queries are taken to show different things
_LOOKS_AT_MOST = 0.55  # a step of the slider or two below that
_STEEPNESS = 2  # so that the top of the slider, 0.8, merges only meanings that are less than a third further apart
_WORK = 20_000_000  # (queries x pictures)^2, summed over splits: about a second
_MOST_SPLITS = 12  # more leave rho as it is, to two decimals
_BATCH = 1_000_000  # Gram entries solved at once: small enough to stay in the processor's cache


def chi(rho: Floats, alpha: float, beta: float) -> Floats:
    """Close to 1 for distinct queries, 0 at alpha, and steeply negative for synonyms.

    Parameters
    ----------
    rho : array of any shape
    alpha, beta : float

    Returns
    -------
    array of rho's shape
    """
    return 1 - np.exp(-beta * (rho - alpha))


def distinctness(rho: Floats, alpha: float, beta: float) -> Floats:
    """The matrix D: chi of each pair of queries, and 0 on the diagonal.

    Parameters
    ----------
    rho : array of shape (N, N)
    alpha, beta : float

    Returns
    -------
    array of shape (N, N)
    """
    return chi(rho, alpha, beta) * (1 - np.eye(len(rho)))


def halves(bags: Sequence[Rows], rng: np.random.Generator) -> list[tuple[Rows, Rows]]:
    """Each bag's training and test half. A picture in several bags is on one side in all of them.

    Parameters
    ----------
    bags : sequence of N arrays of rows
    rng : numpy.random.Generator

    Returns
    -------
    list of N pairs of arrays of rows
    """
    trains: dict[int, bool] = {}
    for bag in sorted(bags, key=len):  # small bags first, as they cannot afford a lopsided split
        wanted = (len(bag) + 1) // 2 - sum(trains.get(row, False) for row in bag)
        free = rng.permutation([row for row in bag if row not in trains])
        trains.update((row, place < wanted) for place, row in enumerate(free))
    sides = [np.array([trains[row] for row in bag], dtype=bool) for bag in bags]
    return [(bag[side], bag[~side]) for bag, side in zip(bags, sides, strict=True)]


def rho_matrix(vectors: Floats, bags: Sequence[Rows], seed: int) -> Floats:
    """For each pair of bags, the mean held-out probability of the right one; 0.5 where a bag is too small.

    One split of a small bag is mostly luck, so small problems are averaged over several.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length
    bags : sequence of N arrays of rows
    seed : int

    Returns
    -------
    array of shape (N, N)
    """
    rng = np.random.default_rng(seed)
    work = max(1, len(bags) * max(map(len, bags), default=0)) ** 2
    repeats = np.clip(_WORK // work, 1, _MOST_SPLITS)
    return np.mean([_rho_of_split(vectors, halves(bags, rng)) for _ in range(repeats)], axis=0)


def _rho_of_split(vectors: Floats, splits: Sequence[tuple[Rows, Rows]]) -> Floats:
    rho = np.full((len(splits), len(splits)), 0.5)
    usable = [i for i, (train, test) in enumerate(splits) if len(train) and len(test)]
    if len(usable) < 2:
        return rho
    train, train_weight = _padded([splits[i][0] for i in usable], vectors)
    test, test_weight = _padded([splits[i][1] for i in usable], vectors)
    pairs = np.array(list(combinations(range(len(usable)), 2)))
    size = max(1, _BATCH // (2 * train.shape[1]) ** 2)
    for start in range(0, len(pairs), size):
        batch = pairs[start : start + size]
        m, n = np.array(usable)[batch.T]
        rho[m, n] = rho[n, m] = _rho(train[batch], train_weight[batch], test[batch], test_weight[batch])
    return rho


def _padded(bags: Sequence[Rows], vectors: Floats) -> tuple[Floats, Floats]:
    """Bags as one array (bags, longest, d + 1), with a constant for the intercept, and weights that sum to 1."""
    points = np.zeros((len(bags), max(map(len, bags)), vectors.shape[1] + 1), dtype=np.float32)
    weights = np.zeros(points.shape[:2], dtype=np.float32)
    for i, bag in enumerate(bags):
        points[i, : len(bag)] = np.c_[vectors[bag], np.ones(len(bag))]
        weights[i, : len(bag)] = 1 / len(bag)
    return points, weights


def _rho(train: Floats, train_weight: Floats, test: Floats, test_weight: Floats) -> Floats:
    """rho for a batch of pairs. Points are (pairs, 2, size, d) and weights (pairs, 2, size)."""
    pairs, _, size, width = train.shape
    points, weight = train.reshape(pairs, -1, width), train_weight.reshape(pairs, -1)
    sign = np.repeat(np.array([1, -1], dtype=np.float32), size)
    half = (weight > 0).sum(axis=1, keepdims=True).astype(np.float32) / 2
    duals, held_out = _fit_svms(points @ points.swapaxes(1, 2), sign, weight * half)
    slope, offset = _fit_platt(held_out, sign * (half + 1) / (half + 2) + (sign < 0), weight)
    decisions = test.reshape(pairs, -1, width) @ (duals[:, None] @ points).swapaxes(1, 2)
    first = expit(slope * decisions[..., 0] + offset).reshape(test_weight.shape)
    return ((first[:, 0] * test_weight[:, 0]).sum(axis=1) + ((1 - first[:, 1]) * test_weight[:, 1]).sum(axis=1)) / 2


def _fit_svms(gram: Floats, sign: Floats, cost: Floats) -> tuple[Floats, Floats]:
    """Dual weights, and each point's leave-one-out decision, by Newton's method (Chapelle 2007).

    Each step is a ridge regression on the points inside the margin; the others get an endless ridge.
    """
    inside = cost > 0
    diagonal = np.arange(gram.shape[1])
    for _ in range(2):  # on unit vectors nearly every point is a support vector, so the set settles at once
        system = gram.copy()
        system[:, diagonal, diagonal] += np.where(inside, 0.5 / np.maximum(cost, 1e-6), 1e6)
        inverse = np.linalg.inv(system)
        duals = inverse @ sign
        inside = (cost > 0) & (sign * (gram @ duals[..., None])[..., 0] < 1)
    return duals, sign - duals / inverse[:, diagonal, diagonal]


def _fit_platt(decisions: Floats, targets: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The slope and offset (pairs, 1) of the sigmoid that turns decisions into probabilities."""
    design = np.stack([decisions, np.ones_like(decisions)], axis=1).astype(np.float64)
    line = np.zeros((len(decisions), 2, 1))
    for _ in range(8):
        fitted = expit((line * design).sum(axis=1))
        gradient = design @ (weight * (fitted - targets))[..., None]
        hessian = (design * (weight * fitted * (1 - fitted))[:, None]) @ design.swapaxes(1, 2)
        line -= np.linalg.solve(hessian + 1e-6 * np.eye(2), gradient)
    # Leaving one out makes synonyms look anti-correlated; a negative slope would turn that into skill.
    return line[:, 0].clip(min=0), line[:, 1] * (line[:, 0] > 0)


def rho_with_meaning(rho: Floats, distance: Floats) -> Floats:
    """rho for senses that are meanings. However well the SVM parts two looks of one thing, they stay below DIFFERENT.

    Parameters
    ----------
    rho : array of shape (N, N)
        From `rho_matrix`: 0.5 for chance.
    distance : array of shape (N, N)
        From `meaning.distances`: 1 where two meanings begin.

    Returns
    -------
    array of shape (N, N)
        Near 0 for synonyms, up to 0.55 for looks, and from DIFFERENT to 1 for different meanings.
    """
    return np.maximum(_LOOKS_AT_MOST * (2 * rho - 1), 1 - (1 - DIFFERENT) ** (distance**_STEEPNESS))


def either(rho: Floats, by_look: Floats) -> Floats:
    """The chance that meaning or look tells two queries apart, if the two are independent.

    Parameters
    ----------
    rho, by_look : arrays of shape (N, N)
        From `rho_with_meaning` and from `rho_matrix`.
    """
    return 1 - (1 - rho) * (1 - (2 * by_look - 1).clip(min=0))
