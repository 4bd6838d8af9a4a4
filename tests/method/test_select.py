from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.method.clouds import JUNK, Clouds, examples, seeds
from visdis.method.groups import find_groups
from visdis.method.select import QueryStatus, select_literal, select_mended
from visdis.params import Params

RESULTS = {0: 50, 1: 30, 2: 20, JUNK: 15}
QUERIES = {
    "first": {0: 36, JUNK: 4},
    "its synonym": {0: 27, JUNK: 3},
    "second": {1: 36, JUNK: 4},
    "third": {2: 36, JUNK: 4},
    "mixture": {0: 14, 1: 13, 2: 13},
    "junk": {JUNK: 40},
    "absent": {3: 40},
    "tiny": {4: 3},
}


@examples(8)
@given(seeds)
def test_mended_selection_gives_each_kind_of_query_its_status(seed):
    choice = select_mended(Clouds(seed).evidence(RESULTS, *QUERIES.values()), Params())
    statuses = dict(zip(QUERIES, choice.statuses, strict=True))
    assert statuses.pop("mixture") in (QueryStatus.MIXED, QueryStatus.SCATTERED)
    assert list(statuses.values()) == [
        QueryStatus.SENSE,
        QueryStatus.ALIAS,
        QueryStatus.SENSE,
        QueryStatus.SENSE,
        QueryStatus.SCATTERED,
        QueryStatus.RARE,
        QueryStatus.FEW,
    ]
    assert choice.rivals[1] == 0


def test_literal_selection_takes_whatever_is_distinct():
    evidence = Clouds().evidence(RESULTS, *(QUERIES[name] for name in ("first", "second", "junk", "absent")))
    assert select_literal(evidence, Params()).with_status(QueryStatus.SENSE) == [0, 1, 2, 3]
    assert select_mended(evidence, Params()).with_status(QueryStatus.SENSE) == [0, 1]


def test_literal_selection_keeps_the_synonym_with_the_higher_theta():
    evidence = replace(Clouds().evidence(RESULTS, {0: 40}, {0: 40}, {1: 40}), theta=np.array([10.0, 90, 50]))
    choice = select_literal(evidence, Params())
    assert (choice.statuses, choice.rivals) == ([QueryStatus.SYNONYM, QueryStatus.SENSE, QueryStatus.SENSE], {0: 1})


@pytest.mark.parametrize(("share", "senses"), [(0.05, [0, 1, 2]), (0.2, [0, 1]), (0.3, [0])])
def test_a_sense_must_hold_its_share_of_the_results(share, senses):
    evidence = Clouds().evidence(RESULTS, {0: 30}, {1: 30}, {2: 30})
    assert select_mended(evidence, Params(min_share=share)).with_status(QueryStatus.SENSE) == senses


mixes = st.dictionaries(st.sampled_from([0, 1, 2, JUNK]), st.integers(1, 12), min_size=1)


@examples(40)
@given(seeds, st.just({}) | mixes, st.lists(mixes, max_size=6), st.floats(0.2, 0.8))
def test_any_queries_get_a_status_and_give_way_only_to_a_sense(seed, results, bags, alpha):
    evidence = Clouds(seed).evidence(results, *bags)
    for select in (select_literal, select_mended):
        choice = select(evidence, Params(alpha=alpha))
        assert len(choice.statuses) == np.isfinite(choice.weights).sum() == len(bags)
        for query in choice.with_status(QueryStatus.ALIAS) + choice.with_status(QueryStatus.SYNONYM):
            assert choice.statuses[choice.rivals[query]] == QueryStatus.SENSE


@examples(8)
@given(seeds)
def test_results_that_no_query_explains_become_a_group(seed):
    clouds = Clouds(seed)
    explained, unexplained, junk, bag = map(clouds.draw, ({0: 40}, {1: 30}, {JUNK: 30}, {0: 30}))
    [group] = find_groups(clouds.vectors, np.r_[explained, unexplained, junk], [bag], 0.3, least=5)
    assert set(group) == set(unexplained)


@examples(8)
@given(seeds)
def test_junk_a_handful_and_a_part_of_a_sense_are_no_group(seed):
    clouds = Clouds(seed)
    results, bag = clouds.draw({0: 80, 1: 6, JUNK: 60}), clouds.draw({0: 30})
    assert find_groups(clouds.vectors, results, [bag], 0.3, least=2) == []


@examples(8)
@given(seeds)
def test_what_junk_queries_return_more_often_than_the_keyword_is_no_group(seed):
    clouds = Clouds(seed)
    results, bag = clouds.draw({0: 60, 1: 20, JUNK: 20}), clouds.draw({0: 30})
    filled, unfilled = ([clouds.draw({1: count, JUNK: 18}) for _ in range(3)] for count in (12, 2))
    groups = [find_groups(clouds.vectors, results, [bag], 0.3, 5, junk) for junk in (filled, filled[:2], unfilled)]
    assert list(map(len, groups)) == [0, 1, 1]


@examples(8)
@given(seeds)
def test_a_mixture_that_passes_for_the_synonym_of_each_ingredient_is_no_sense(seed):
    evidence = Clouds(seed, noise=0.6).evidence(RESULTS, {0: 30}, {1: 30}, {2: 30}, QUERIES["mixture"])
    evidence.rho[3, :3] = evidence.rho[:3, 3] = Params.alpha - 0.05
    assert select_mended(evidence, Params()).statuses == [
        QueryStatus.SENSE,
        QueryStatus.SENSE,
        QueryStatus.SENSE,
        QueryStatus.MIXED,
    ]
