"""How surely a linear SVM tells two sets of pictures apart, which is the paper's ρ.

Many pairs are solved at once. The model is scikit-learn's LinearSVC
(squared hinge, C = 1, balanced classes) with Platt's calibration; the tests hold the two together, and
benchmarks/svms.py shows how much slower scikit-learn is for the hundreds of pairs of one keyword.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np
from scipy.special import expit

from visdis.model.arrays import Floats, Rows

Pair = tuple[int, int]

_PICTURES_OVER_SPLITS = 280  # a pair is split until this many have been used, which steadies ρ to about 0.01
_PADDING = 4  # halves are padded to a multiple of this, so that many pairs have one shape
_MAX_SPLITS = 12  # more leave ρ as it is, to two decimals
_MAX_BATCH_COORDINATES = 500_000  # solved at once: small enough to stay in the processor's cache


def halves(bags: Sequence[Rows], rng: np.random.Generator) -> list[tuple[Rows, Rows]]:
    """Return each bag's training and test half. A picture in several bags is on one side in all of them.

    Parameters
    ----------
    bags : sequence of N arrays of rows
    rng : numpy.random.Generator

    Returns
    -------
    list of N pairs of arrays of rows
    """
    is_training: dict[int, bool] = {}  # by row
    for bag in sorted(bags, key=len):  # small bags first, as they cannot afford a lopsided split
        rows = bag.tolist()
        already_training = sum(is_training.get(row, False) for row in rows)
        still_needed = (len(rows) + 1) // 2 - already_training
        undecided = [row for row in rows if row not in is_training]
        for number, row in enumerate(rng.permutation(undecided).tolist()):
            is_training[row] = number < still_needed
    splits = []
    for bag in bags:
        in_training = np.array([is_training[row] for row in bag.tolist()], dtype=bool)
        splits.append((bag[in_training], bag[~in_training]))
    return splits


def rho_matrix(vectors: Floats, bags: Sequence[Rows], seed: int) -> Floats:
    """Return, for each pair of bags, the mean held-out probability of the right one. It is 0.5 if a bag is too small.

    One split of a small bag is mostly luck, so a small pair is averaged over several. A pair's value depends on no
    other bag, so raising N changes none.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length
    bags : sequence of N arrays of rows
    seed : int

    Returns
    -------
    array of shape (N, N)
    """
    pairs = {(m, n): (bags[m], bags[n]) for m, n in combinations(range(len(bags)), 2)}
    rho = np.full((len(bags), len(bags)), 0.5)
    for (m, n), value in _solve(vectors, pairs, seed).items():
        rho[m, n] = rho[n, m] = value
    return rho


def separator(first: Floats, second: Floats) -> Floats:
    """Fit the same SVM on all of two sets, and return the weights and the offset of the log odds for the first.

    It is calibrated by leaving each picture out in turn, so that ten pictures count as much as a hundred.

    Parameters
    ----------
    first, second : arrays of shape (n, d) and (m, d)

    Returns
    -------
    array of shape (d + 1,)
    """
    points = np.pad(np.vstack([first, second]), ((0, 0), (0, 1)), constant_values=1)  # a constant for the intercept
    sizes = [len(first), len(second)]
    sign = np.repeat([1.0, -1.0], sizes)
    weight = 1 / np.repeat(sizes, sizes)[None]  # the solvers take a batch, which here holds one problem
    half = len(points) / 2
    duals, held_out = _fit_svms((points @ points.T)[None], sign, weight * half)
    slope, offset = _fit_platt(held_out, _platt_targets(sign, half), weight)
    coefficients = slope[0] * (duals[0] @ points)
    coefficients[-1] += offset.item()
    return np.asarray(coefficients)


def _solve(vectors: Floats, pairs: Mapping[Pair, tuple[Rows, Rows]], seed: int) -> dict[Pair, float]:
    """Return each pair's mean ρ over its splits. Splits of one shape are solved in a batch."""
    points = np.column_stack([vectors, np.ones(len(vectors))]).astype(np.float32)  # with a constant for the intercept
    by_shape = defaultdict(list)
    for pair, bags in pairs.items():
        for split in _splits_in_rows(*bags, seed):
            by_shape[split.shape].append((pair, split))
    values = defaultdict(list)
    for shape, problems in by_shape.items():
        batch_size = max(1, _MAX_BATCH_COORDINATES // (2 * shape[-1] * points.shape[1]))
        for start in range(0, len(problems), batch_size):
            batch_pairs, splits = zip(*problems[start : start + batch_size], strict=True)
            rows = np.stack(splits, axis=1)  # (2 halves, pairs, 2 bags, size)
            is_picture = (rows >= 0).astype(np.float32)  # and not padding
            train, test = points[rows]
            train_weight, test_weight = is_picture / is_picture.sum(axis=-1, keepdims=True)
            batch_values = _rho(train * is_picture[0, ..., None], train_weight, test, test_weight)
            for pair, value in zip(batch_pairs, batch_values, strict=True):
                values[pair].append(value)
    return {pair: float(np.mean(pair_values)) for pair, pair_values in values.items()}


def _splits_in_rows(first: Rows, second: Rows, seed: int) -> list[Rows]:
    """Return two bags' splits. Their pictures are renumbered, so that pairs of one size share a cached split."""
    rows = list(dict.fromkeys([*first.tolist(), *second.tolist()]))
    numbers = {row: number for number, row in enumerate(rows)}
    first_numbers = tuple(numbers[row] for row in first.tolist())
    second_numbers = tuple(numbers[row] for row in second.tolist())
    splits = _splits(first_numbers, second_numbers, seed)
    rows_with_padding = np.array([*rows, -1])
    return [rows_with_padding[split] for split in splits]


@lru_cache(maxsize=4096)
def _splits(first: tuple[int, ...], second: tuple[int, ...], seed: int) -> list[Rows]:
    """Return a pair's splits, each of shape (2 halves, 2 bags, size) and padded with -1."""
    rng = np.random.default_rng(seed)
    count = np.clip(_PICTURES_OVER_SPLITS // max(len(first) + len(second), 1), 1, _MAX_SPLITS)
    splits = []
    for _ in range(count):
        (first_train, first_test), (second_train, second_test) = halves([np.array(first), np.array(second)], rng)
        parts = [first_train, second_train, first_test, second_test]
        sizes = [len(part) for part in parts]
        if min(sizes) == 0:
            continue
        split = np.full((4, math.ceil(max(sizes) / _PADDING) * _PADDING), -1)
        for row, part in zip(split, parts, strict=True):
            row[: len(part)] = part
        splits.append(split.reshape(2, 2, -1))
    return splits


def _rho(train: Floats, train_weight: Floats, test: Floats, test_weight: Floats) -> Floats:
    """Return ρ for a batch of pairs. Points are (pairs, 2, size, d) and weights (pairs, 2, size)."""
    pairs, _, size, width = train.shape
    points, weight = train.reshape(pairs, -1, width), train_weight.reshape(pairs, -1)
    sign = np.repeat(np.array([1, -1], dtype=np.float32), size)
    half = (weight > 0).sum(axis=1, keepdims=True).astype(np.float32) / 2
    duals, held_out = _fit_svms(points @ points.swapaxes(1, 2), sign, weight * half)
    slope, offset = _fit_platt(held_out, _platt_targets(sign, half), weight)
    decisions = test.reshape(pairs, -1, width) @ (duals[:, None] @ points).swapaxes(1, 2)
    probability_of_first = expit(slope * decisions[..., 0] + offset).reshape(test_weight.shape)
    right_on_first = (probability_of_first[:, 0] * test_weight[:, 0]).sum(axis=1)
    right_on_second = ((1 - probability_of_first[:, 1]) * test_weight[:, 1]).sum(axis=1)
    return (right_on_first + right_on_second) / 2


def _fit_svms(gram: Floats, sign: Floats, cost: Floats) -> tuple[Floats, Floats]:
    """Return the dual weights and each point's leave-one-out decision, by Newton's method (Chapelle 2007).

    Each step is a kernel ridge regression on the points inside the margin. A huge ridge shuts the others out.
    `gram` has shape (pairs, n, n), `sign` (n,), and `cost` (pairs, n), with 0 for padding.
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


def _platt_targets(sign: Floats, class_size: Floats | float) -> Floats:
    """Return Platt's smoothed labels: (n + 1) / (n + 2) for the first class, and 1 / (n + 2) for the second."""
    return sign * (class_size + 1) / (class_size + 2) + (sign < 0)


def _fit_platt(decisions: Floats, targets: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Return the slope and offset (pairs, 1) of the sigmoid that turns decisions into probabilities."""
    design = np.stack([decisions, np.ones_like(decisions)], axis=1).astype(np.float64)
    line = np.zeros((len(decisions), 2, 1))
    for _ in range(8):  # steps of Newton's method
        fitted = expit((line * design).sum(axis=1))
        gradient = design @ (weight * (fitted - targets))[..., None]
        hessian = (design * (weight * fitted * (1 - fitted))[:, None]) @ design.swapaxes(1, 2)
        line -= np.linalg.solve(hessian + 1e-6 * np.eye(2), gradient)
    # Leaving one out makes synonyms look anti-correlated; a negative slope would turn that into skill.
    slope, offset = line[:, 0], line[:, 1]
    return slope.clip(min=0), offset * (slope > 0)
