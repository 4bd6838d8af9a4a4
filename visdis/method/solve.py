"""The quadratic programme behind selection: maximise relevance'g + g'Dg over g in {0, 1}^N (equation 4)."""

import threading
import warnings
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visdis.method.arrays import Floats

Mask = NDArray[np.bool_]

_STEPS = 12  # a cap on the convex-concave procedure, which stops earlier once the weights settle
_ENUMERATED = 14  # queries, whose every subset is tried in a few milliseconds
_solver = threading.Lock()  # a compiled problem holds its parameters, so threads take turns


def best_choice(relevance: Floats, d: Floats, gamma: float) -> Mask:
    """Solves each connected part of D by itself: exactly if it is small, and else by relaxing and polishing.

    Parameters
    ----------
    relevance : array of shape (N,)
    d : symmetric array of shape (N, N)
    gamma : float
        Where the relaxed weights are cut.

    Returns
    -------
    boolean array of shape (N,)
    """
    linked = (d != 0) | np.eye(len(d), dtype=bool)
    while ((wider := linked @ linked) != linked).any():
        linked = wider
    chosen = np.zeros(len(d), dtype=bool)
    for first in set(linked.argmax(axis=1)):
        part = np.flatnonzero(linked[first])
        gains, pairs = relevance[part], d[np.ix_(part, part)]
        if len(part) > _ENUMERATED:
            chosen[part] = polish(relax(gains, pairs) >= gamma, gains, pairs)
        else:
            subsets = _subsets(len(part))
            chosen[part] = subsets[(subsets @ gains + ((subsets @ pairs) * subsets).sum(axis=1)).argmax()]
    return chosen


@lru_cache(maxsize=_ENUMERATED)
def _subsets(size: int) -> Floats:
    return (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(float)


def relax(relevance: Floats, d: Floats) -> Floats:
    """Weights in [0, 1] that locally maximise the objective.

    D is indefinite, so cvxpy cannot take the relaxation as written. Write D = P - M with both positive
    semidefinite, replace g'Pg by its tangent, solve the concave rest, and repeat (the convex-concave procedure).

    Parameters
    ----------
    relevance : array of shape (N,)
    d : symmetric array of shape (N, N)

    Returns
    -------
    array of shape (N,)
    """
    # No pair is worth keeping at a penalty above all that one query can earn: capping it there keeps the optimum.
    d = np.maximum(d, -(relevance.max() + 2 * d.clip(min=0).sum(axis=1).max()))
    values, axes = np.linalg.eigh(d)
    convex = (axes * values.clip(min=0)) @ axes.T
    weights = np.full(len(relevance), 0.5)
    with _solver, warnings.catch_warnings(action="ignore"):  # an inexact step is still a step uphill
        problem, g, slope, root = _concave_problem(len(relevance))
        root.value = (axes * np.sqrt((-values).clip(min=0))).T
        for _ in range(_STEPS):
            slope.value = relevance + 2 * convex @ weights
            problem.solve(solver="OSQP", warm_start=False)
            before, weights = weights, g.value.clip(0, 1)
            if np.abs(weights - before).max() < 1e-2:
                break
    return weights


@lru_cache(maxsize=64)
def _concave_problem(size: int) -> tuple[Any, Any, Any, Any]:
    import cvxpy as cp

    g, slope, root = cp.Variable(size, bounds=[0, 1]), cp.Parameter(size), cp.Parameter((size, size))
    return cp.Problem(cp.Maximize(slope @ g - cp.sum_squares(root @ g))), g, slope, root


def objective(chosen: Mask, relevance: Floats, d: Floats) -> float:
    """What a choice of queries is worth.

    Parameters
    ----------
    chosen : boolean array of shape (N,)
    relevance : array of shape (N,)
    d : symmetric array of shape (N, N)
    """
    return float(relevance @ chosen + chosen @ d @ chosen)


def polish(chosen: Mask, relevance: Floats, d: Floats) -> Mask:
    """Local search: force each query in or out, let the others settle, and keep what improves the objective.

    Parameters
    ----------
    chosen : boolean array of shape (N,)
    relevance : array of shape (N,)
    d : symmetric array of shape (N, N)

    Returns
    -------
    boolean array of shape (N,)
    """
    best = _settle(chosen, relevance, d)
    while True:
        trials = [_settle(best ^ (np.arange(len(best)) == i), relevance, d, pinned=i) for i in range(len(best))]
        challenger = max(trials, key=lambda trial: objective(trial, relevance, d))
        if objective(challenger, relevance, d) <= objective(best, relevance, d) + 1e-9:
            return best
        best = _settle(challenger, relevance, d)


def _settle(chosen: Mask, relevance: Floats, d: Floats, pinned: int | None = None) -> Mask:
    """Flip the query that gains most until none gains."""
    chosen = chosen.copy()
    while True:
        gains = np.where(chosen, -1, 1) * (relevance + 2 * d @ chosen)
        if pinned is not None:
            gains[pinned] = 0
        if gains.max() <= 1e-9:
            return chosen
        chosen[gains.argmax()] ^= True
