from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.method.clouds import examples, seeds
from visdis.method.distinguish import distinctness
from visdis.method.solve import best_choice, objective, polish, relax


def problem(seed, size, alpha=0.6, beta=30):
    """Queries that fall into a few senses, with rho in the ranges that photos give."""
    rng = np.random.default_rng(seed)
    senses = rng.integers(0, size // 2 + 1, size)
    synonyms, others = rng.uniform(0.48, 0.58, (size, size)), rng.uniform(0.6, 0.93, (size, size))
    rho = np.triu(np.where(senses[:, None] == senses, synonyms, others), k=1)
    return rng.uniform(0, 1, size), distinctness(rho + rho.T, alpha, beta)


def brute_force(relevance, d):
    choices = np.array(list(product((0.0, 1.0), repeat=len(relevance))))
    return (choices @ relevance + ((choices @ d) * choices).sum(axis=1)).max()


@pytest.mark.parametrize("ceiling", [np.inf, 0], ids=["literal", "only fines"])
def test_the_solver_reaches_what_brute_force_finds(ceiling):
    shares = []
    for seed, size in product(range(4), range(1, 15)):
        relevance, d = problem(seed, size)
        d = d.clip(max=ceiling)
        shares.append(
            objective(polish(relax(relevance, d) >= 0.5, relevance, d), relevance, d) / brute_force(relevance, d)
        )
    assert min(shares) > 0.9
    assert np.isclose(shares, 1).mean() > 0.9


@examples(40)
@given(seeds, st.integers(1, 14), st.floats(0.2, 0.8), st.floats(10, 50))
def test_weights_stay_in_range_and_polishing_never_loses(seed, size, alpha, beta):
    relevance, d = problem(seed, size, alpha, beta)
    weights = relax(relevance, d)
    assert ((weights >= 0) & (weights <= 1)).all()
    assert objective(polish(weights >= 0.5, relevance, d), relevance, d) >= objective(weights >= 0.5, relevance, d)


@examples(40)
@given(seeds, st.integers(1, 14), st.floats(0.2, 0.8))
def test_penalties_alone_are_solved_exactly(seed, size, alpha):
    relevance, d = problem(seed, size, alpha)
    d = d.clip(max=0)
    assert objective(best_choice(relevance, d, 0.5), relevance, d) == pytest.approx(brute_force(relevance, d))


def test_a_large_part_is_relaxed():
    d = np.eye(20) - 1
    assert np.flatnonzero(best_choice(np.linspace(0.1, 1, 20), d, 0.5)).tolist() == [19]


def test_threads_get_the_answers_to_their_own_problems():
    problems = [problem(seed, 10) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda each: relax(*each), problems))
    assert np.array_equal(together, [relax(*each) for each in problems])
