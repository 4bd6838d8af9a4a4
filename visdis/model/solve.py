"""The quadratic programme behind selection: maximise relevance'g + g'Dg over g in {0, 1}^N (equation 4)."""

import threading
import warnings
from functools import lru_cache
from typing import Any

import numpy as np

from visdis.model.arrays import Floats, Mask

_MAX_STEPS = 12  # of the convex-concave procedure, which stops earlier once the weights settle
_TOLERANCE = 1e-2  # the weights have settled once none changes by this much
_TIE_BREAK = 1e-6  # of two equal queries, the earlier one is chosen on every machine
_solver = threading.Lock()  # a compiled problem holds its parameters, so threads take turns


def best_subset(relevance: Floats, penalties: Floats) -> Mask:
    """Return the binary g that maximises relevance'g - g' penalties g, exactly.

    Parameters
    ----------
    relevance : array of shape (N,)
    penalties : symmetric array of shape (N, N), with no negative value
    """
    chosen = np.zeros(len(relevance), bool)
    worthwhile = np.flatnonzero(relevance > 0)
    if len(worthwhile):
        gains = relevance[worthwhile]
        # A pair never pays more than all that one query earns. Capping it there keeps the optimum, spares the solver
        # numbers such as e^30, and makes most values of α the same problem.
        costs = (2 * penalties[np.ix_(worthwhile, worthwhile)]).clip(max=2 * gains.max())
        chosen[worthwhile] = _solve_exactly(tuple(gains), tuple(map(tuple, costs)))  # as tuples, for the cache
    return chosen


@lru_cache(maxsize=256)
def _solve_exactly(gains: tuple[float, ...], costs: tuple[tuple[float, ...], ...]) -> Mask:
    """Solve the programme as a mixed-integer linear one, with a variable for each product of two entries of g."""
    import cvxpy as cp

    first, second = np.nonzero(np.triu(costs, 1))
    g = cp.Variable(len(gains), boolean=True)
    objective = (np.array(gains) - _TIE_BREAK * np.arange(len(gains))) @ g
    if len(first):
        both_chosen = cp.pos(g[first] + g[second] - 1)
        objective -= np.array(costs)[first, second] @ both_chosen
    with _solver:
        cp.Problem(cp.Maximize(objective / _TIE_BREAK)).solve(solver="HIGHS", mip_rel_gap=0)
    return np.asarray(g.value > 0.5)


def relax(relevance: Floats, d: Floats) -> Floats:
    """Return weights in [0, 1] that locally maximise the objective.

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
    max_earnings = relevance.max() + 2 * d.clip(min=0).sum(axis=1).max()
    d = np.maximum(d, -max_earnings)
    eigenvalues, eigenvectors = np.linalg.eigh(d)
    p = (eigenvectors * eigenvalues.clip(min=0)) @ eigenvectors.T
    weights = np.full(len(relevance), 0.5)
    with _solver, warnings.catch_warnings(action="ignore"):  # an inexact step is still a step uphill
        problem, g, slope, root_of_m = _concave_problem(len(relevance))
        root_of_m.value = (eigenvectors * np.sqrt((-eigenvalues).clip(min=0))).T
        for _ in range(_MAX_STEPS):
            slope.value = relevance + 2 * p @ weights
            problem.solve(solver="OSQP", warm_start=False)
            before, weights = weights, g.value.clip(0, 1)
            if np.abs(weights - before).max() < _TOLERANCE:
                break
    return weights


@lru_cache(maxsize=64)
def _concave_problem(size: int) -> tuple[Any, Any, Any, Any]:
    """Return the problem max slope'g - |root g|², with its variable and its two parameters. cvxpy compiles it once."""
    import cvxpy as cp

    g = cp.Variable(size, bounds=[0, 1])
    slope = cp.Parameter(size)
    root = cp.Parameter((size, size))
    return cp.Problem(cp.Maximize(slope @ g - cp.sum_squares(root @ g))), g, slope, root
