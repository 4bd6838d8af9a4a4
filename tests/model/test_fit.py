"""The whole model, on vectors with known senses."""

from dataclasses import replace
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.model.clouds import JUNK, Clouds, examples, seeds
from visdis.model.fit import AS_IN_THE_PAPER, IMPROVED, fit
from visdis.model.matches import QueryStatus
from visdis.model.weights import fitted
from visdis.params import Params

RESULTS = {0: 50, 1: 30, 2: 20, JUNK: 15}
FIRST, SYNONYM, SECOND, THIRD = {0: 36, JUNK: 4}, {0: 27, JUNK: 3}, {1: 36, JUNK: 4}, {2: 36, JUNK: 4}
mixes = st.dictionaries(st.sampled_from([0, 1, 2, JUNK]), st.integers(1, 12), min_size=1)


def fitted_to(corpus, method=IMPROVED, **values):
    """Return the fields of the fit, with the decisions that follow from it."""
    params = Params(**values)
    found = fit(corpus, params, method, fitted())
    return SimpleNamespace(**vars(found), decisions=method.decide(found.evidence, params))


def outcomes(found):
    """Return each candidate's status, and the candidate that heads its sense."""
    listed = [(match.exclusion or QueryStatus.BEYOND_N, None) for match in found.matches]
    for index, decision in zip(found.compared, found.decisions, strict=True):
        listed[index] = decision.status, None if decision.head is None else found.compared[decision.head]
    return listed


def heads(found):
    return [index for index, (status, _) in enumerate(outcomes(found)) if status == QueryStatus.SENSE]


@examples(8)
@given(seeds)
def test_each_kind_of_query_gets_its_outcome(seed):
    corpus = Clouds(seed).corpus(RESULTS, {0: 40}, {0: 30}, SECOND, THIRD, {3: 40}, {4: 2})
    found = fitted_to(corpus)
    first, synonym, second, third, absent, tiny = outcomes(found)[:6]
    assert len(heads(found)) == 3
    assert {first[0], synonym[0]} == {QueryStatus.SENSE, QueryStatus.ALIAS} and first[1] == synonym[1]
    assert [second, third] == [(QueryStatus.SENSE, 2), (QueryStatus.SENSE, 3)]
    assert [absent, tiny] == [(QueryStatus.UNMATCHED, None), (QueryStatus.FEW, None)]


@examples(8)
@given(seeds)
def test_a_query_that_mixes_senses_adds_no_picture(seed):
    corpus = Clouds(seed, noise=0.6).corpus(RESULTS, FIRST, SECOND, THIRD, {0: 14, 1: 13, 2: 13})
    found = fitted_to(corpus)
    assert [index for index, each in zip(found.compared, found.decisions, strict=True) if each.adds_found] == [0, 1, 2]


def test_the_paper_selects_whatever_is_distinct_and_the_improved_method_what_the_results_show():
    corpus = Clouds().corpus({0: 50, 1: 30, JUNK: 15}, FIRST, SECOND, {JUNK: 40}, {3: 40})
    assert heads(fitted_to(corpus, AS_IN_THE_PAPER)) == [0, 1, 2, 3]
    assert heads(fitted_to(corpus)) == [0, 1]


def test_a_sense_that_n_cuts_off_is_reported_and_a_synonym_is_not():
    corpus = Clouds().corpus(RESULTS, FIRST, SECOND, THIRD)
    found = fitted_to(corpus, top_n=2)
    assert found.cut_off == [2] and set(found.nearest[found.matches[2].won]) == {-1}
    with_synonym = fitted_to(Clouds().corpus({0: 40, 1: 50}, {0: 40}, {0: 30}, SECOND), top_n=2)
    assert with_synonym.cut_off == [] and all(len(match.won) for match in with_synonym.matches[:3])


def test_results_that_no_query_describes_are_a_candidate():
    corpus = Clouds().corpus({0: 40, 1: 20}, FIRST)
    found = fitted_to(corpus)
    _, group = (found.matches[index] for index in heads(found))
    assert group.query is None and set(group.won) <= set(range(40, 60)) and group.theta > 15
    assert heads(fitted_to(corpus, groups="off")) == [0]


def test_n_limits_groups_and_queries_alike():
    corpus = Clouds().corpus({0: 20, 1: 40, 2: 30}, FIRST)
    found = fitted_to(corpus, top_n=2)
    assert [found.matches[index].query for index in found.compared] == [None, None]
    assert outcomes(found)[0] == (QueryStatus.BEYOND_N, None)


def test_a_required_query_is_compared_whatever_its_theta():
    corpus = Clouds().corpus(RESULTS, FIRST, SECOND, THIRD, {3: 40})
    corpus = replace(corpus, queries=(*corpus.queries[:3], replace(corpus.queries[3], required=True)))
    found = fitted_to(corpus, top_n=2)
    assert found.compared == [0, 1, 3] and found.evidence.rho[2].tolist() == [1, 1, 0]


@pytest.mark.parametrize(("share", "senses"), [(0.05, 3), (0.25, 2)])
def test_a_sense_must_hold_its_share_of_the_results(share, senses):
    assert len(heads(fitted_to(Clouds().corpus(RESULTS, FIRST, SECOND, THIRD), min_share=share))) == senses


@examples(40)
@given(seeds, st.just({}) | mixes, st.lists(mixes, max_size=6), st.floats(0.2, 0.8))
def test_any_query_gets_an_outcome_and_gives_way_only_to_a_similar_sense(seed, results, bags, alpha):
    corpus = Clouds(seed).corpus(results, *bags)
    for method in (AS_IN_THE_PAPER, IMPROVED):
        found = fitted_to(corpus, method, alpha=alpha)
        assert [match.query for match in found.matches[: len(bags)]] == list(range(len(bags)))
        for query, decision in enumerate(found.decisions):
            if decision.head not in (None, query):
                assert found.decisions[decision.head].status == QueryStatus.SENSE
                assert found.evidence.rho[query, decision.head] < alpha


@examples(15)
@given(seeds, st.floats(0.5, 2.5))
def test_rho_is_the_height_at_which_two_candidates_join(seed, noise):
    rho = fitted_to(Clouds(seed, noise).corpus(RESULTS, FIRST, SYNONYM, SECOND, THIRD), top_n=8).evidence.rho
    assert ((rho >= 0) & (rho <= 1) & (rho == rho.T)).all()
    assert all(rho[a, c] <= max(rho[a, b], rho[b, c]) for a, b, c in permutations(range(len(rho)), 3))


def test_pictures_beyond_the_sample_go_to_the_candidate_that_they_are_like():
    corpus = Clouds().corpus({0: 40, 1: 40}, FIRST, SECOND)
    found = fitted_to(replace(corpus, sample=corpus.results[::2]))
    candidates = np.array(found.compared)[found.nearest[corpus.results[1::2]]]
    assert candidates.tolist() == [0] * 20 + [1] * 20
