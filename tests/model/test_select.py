"""The programme, on made-up θ and ρ."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.model.clouds import examples, seeds
from visdis.model.distinguish import distinctness
from visdis.model.matches import QueryStatus
from visdis.model.select import Evidence, relevance_above_minimum, select_as_in_paper, select_exactly
from visdis.params import Params


def evidence(theta, rho, least=3):
    return Evidence(np.array(theta, float), np.array(rho), 100, least, np.full(np.shape(rho), np.nan))


def statuses(decisions):
    return [decision.status for decision in decisions]


@examples(60)
@given(seeds, st.integers(1, 9), st.floats(0.2, 0.8), st.floats(10, 50), st.floats(0.1, 20))
def test_the_solver_finds_what_brute_force_does(seed, size, alpha, beta, lam):
    rng = np.random.default_rng(seed)
    rho = np.triu(rng.normal(alpha, rng.choice([0.01, 0.3]), (size, size)).clip(0, 1), k=1)
    given = evidence(rng.integers(0, 40, size), rho + rho.T, least=5)
    relevance, penalties = lam * relevance_above_minimum(given), distinctness(given.rho, alpha, beta).clip(max=0)

    def objective(choices):
        return choices @ relevance + ((choices @ penalties) * choices).sum(axis=-1)

    decisions = select_exactly(given, Params(alpha=alpha, beta=beta, lam=lam))
    chosen = np.array([status == QueryStatus.SENSE for status in statuses(decisions)], float)
    assert objective(chosen) >= objective(np.array(list(product((0.0, 1.0), repeat=size)))).max() - 1e-4


def test_of_two_synonyms_the_one_with_the_higher_theta_is_the_sense():
    given = evidence([10, 60, 30], [[0, 0.5, 0.9], [0.5, 0, 0.9], [0.9, 0.9, 0]])
    for select, lost in ((select_exactly, QueryStatus.ALIAS), (select_as_in_paper, QueryStatus.SYNONYM)):
        decisions = select(given, Params())
        assert statuses(decisions) == [lost, QueryStatus.SENSE, QueryStatus.SENSE] and decisions[0].head == 1


def test_a_distinct_query_with_too_few_results_is_rare():
    given = evidence([60, 5, 4], 1 - np.eye(3), least=5)
    assert statuses(select_exactly(given, Params())) == [QueryStatus.SENSE, QueryStatus.SENSE, QueryStatus.RARE]


def test_beta_decides_a_pair_just_under_alpha():
    given = evidence([50, 40], [[0, 0.59], [0.59, 0]])
    assert statuses(select_exactly(given, Params(beta=10))) == [QueryStatus.SENSE, QueryStatus.SENSE]
    assert statuses(select_exactly(given, Params(beta=50))) == [QueryStatus.SENSE, QueryStatus.ALIAS]
