from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.model.clouds import examples, seeds
from visdis.model.distinguish import distinctness
from visdis.model.solve import relax


def problem(seed, size, alpha=0.6, beta=30):
    """Queries that fall into a few senses, with rho in the ranges that photos give."""
    rng = np.random.default_rng(seed)
    senses = rng.integers(0, size // 2 + 1, size)
    synonyms, others = rng.uniform(0.48, 0.58, (size, size)), rng.uniform(0.6, 0.93, (size, size))
    rho = np.triu(np.where(senses[:, None] == senses, synonyms, others), k=1)
    return rng.uniform(0, 1, size), distinctness(rho + rho.T, alpha, beta)


def objective(choices, relevance, d):
    return choices @ relevance + ((choices @ d) * choices).sum(axis=-1)


def test_the_relaxation_comes_near_what_brute_force_finds():
    shares = []
    for seed, size in product(range(4), range(2, 13)):
        relevance, d = problem(seed, size)
        best = objective(np.array(list(product((0.0, 1.0), repeat=size))), relevance, d).max()
        shares.append(objective(1.0 * (relax(relevance, d) >= 0.5), relevance, d) / best)
    assert np.median(shares) > 0.95


@examples(40)
@given(seeds, st.integers(1, 14), st.floats(0.2, 0.8), st.floats(10, 50))
def test_the_relaxation_ends_higher_than_it_starts(seed, size, alpha, beta):
    relevance, d = problem(seed, size, alpha, beta)
    relevance[0] = 1
    d = d.clip(min=-1)  # the solver then caps no penalty, and climbs this very objective
    start = objective(np.full(size, 0.5), relevance, d)
    assert objective(relax(relevance, d), relevance, d) > start


def test_the_relaxation_keeps_a_distinct_query_and_the_more_relevant_of_two_synonyms():
    rho = np.array([[0, 0.5, 0.9], [0.5, 0, 0.9], [0.9, 0.9, 0]])
    weights = relax(np.array([0.3, 0.9, 0.5]), distinctness(rho, 0.6, 30))
    np.testing.assert_allclose(weights, [0, 1, 1], atol=0.02)


def test_threads_get_the_answers_to_their_own_problems():
    problems = [problem(seed, 10) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda each: relax(*each), problems))
    assert np.array_equal(together, [relax(*each) for each in problems])
