from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.model.clouds import JUNK, Clouds, examples, seeds
from visdis.model.select import QueryStatus, select_literal, select_mended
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


def statuses(decisions):
    return [decision.status for decision in decisions]


def senses_of(decisions):
    return [place for place, status in enumerate(statuses(decisions)) if status == QueryStatus.SENSE]


@examples(8)
@given(seeds)
def test_mended_selection_gives_each_kind_of_query_its_status(seed):
    choice = select_mended(Clouds(seed).evidence(RESULTS, *QUERIES.values()), Params())
    found = dict(zip(QUERIES, statuses(choice), strict=True))
    assert found.pop("mixture") in (QueryStatus.MIXED, QueryStatus.SCATTERED)
    assert list(found.values()) == [
        QueryStatus.SENSE,
        QueryStatus.ALIAS,
        QueryStatus.SENSE,
        QueryStatus.SENSE,
        QueryStatus.SCATTERED,
        QueryStatus.RARE,
        QueryStatus.FEW,
    ]
    assert choice[1].rival == 0


def test_literal_selection_takes_whatever_is_distinct():
    evidence = Clouds().evidence(
        RESULTS, *(QUERIES[name] for name in ("first", "second", "junk", "absent")), on_tree=False
    )
    assert senses_of(select_literal(evidence, Params())) == [0, 1, 2, 3]
    assert senses_of(select_mended(evidence, Params())) == [0, 1]


def test_literal_selection_keeps_the_synonym_with_the_higher_theta():
    evidence = replace(
        Clouds().evidence(RESULTS, {0: 40}, {0: 40}, {1: 40}, on_tree=False), theta=np.array([10.0, 90, 50])
    )
    choice = select_literal(evidence, Params())
    assert (statuses(choice), choice[0].rival) == ([QueryStatus.SYNONYM, QueryStatus.SENSE, QueryStatus.SENSE], 1)


@pytest.mark.parametrize(("share", "senses"), [(0.05, [0, 1, 2]), (0.25, [0, 1])])
def test_a_sense_must_hold_its_share_of_the_results(share, senses):
    evidence = Clouds().evidence(RESULTS, {0: 30}, {1: 30}, {2: 30})
    assert senses_of(select_mended(evidence, Params(min_share=share))) == senses


mixes = st.dictionaries(st.sampled_from([0, 1, 2, JUNK]), st.integers(1, 12), min_size=1)


@examples(40)
@given(seeds, st.just({}) | mixes, st.lists(mixes, max_size=6), st.floats(0.2, 0.8))
def test_any_queries_get_a_status_and_give_way_only_to_a_sense(seed, results, bags, alpha):
    evidence = Clouds(seed).evidence(results, *bags)
    for select in (select_literal, select_mended):
        choice = select(evidence, Params(alpha=alpha))
        assert len(choice) == len(bags)
        for query, decision in enumerate(choice):
            assert (decision.rival is not None) == (decision.status in (QueryStatus.ALIAS, QueryStatus.SYNONYM))
            if decision.rival is not None:
                assert decision.rival in senses_of(choice) and evidence.rho[query, decision.rival] < alpha


@examples(8)
@given(seeds)
def test_a_mixture_is_no_sense_even_if_its_pictures_need_not_be_alike(seed):
    evidence = Clouds(seed, noise=0.6).evidence(RESULTS, {0: 30}, {1: 30}, {2: 30}, QUERIES["mixture"])
    assert statuses(select_mended(evidence, Params(coherence="off"))) == [
        QueryStatus.SENSE,
        QueryStatus.SENSE,
        QueryStatus.SENSE,
        QueryStatus.MIXED,
    ]


@examples(8)
@given(seeds, st.floats(0.2, 0.8))
def test_two_synonyms_are_never_mixtures_of_each_other(seed, alpha):
    evidence = Clouds(seed).evidence(RESULTS, QUERIES["first"], QUERIES["its synonym"], QUERIES["second"])
    assert QueryStatus.MIXED not in statuses(select_mended(evidence, Params(alpha=alpha)))


def test_a_query_whose_top_pictures_match_nothing_is_no_sense():
    evidence = replace(Clouds().evidence(RESULTS, {0: 30}, {1: 30}), theta=np.array([40.0, 0]))
    assert statuses(select_mended(evidence, Params())) == [QueryStatus.SENSE, QueryStatus.UNMATCHED]
