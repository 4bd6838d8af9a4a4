"""What the sliders do to a keyword of the sample, and what they must not do."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visdis.evaluation.accuracy import aca
from visdis.model.select import QueryStatus
from visdis.pipeline import ANALYSIS, Stages
from visdis.pipeline.corrections.edits import anchored, splitting
from visdis.pipeline.steps.select import select
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.types import Correction, Edit

SLIDERS = st.fixed_dictionaries(
    {"alpha": st.floats(0.2, 0.8), "beta": st.floats(10, 50), "lam": st.floats(0.1, 20), "gamma": st.floats(0.05, 0.95)}
)


@pytest.fixture(scope="module")
def ball(tmp_path_factory):
    pipeline = open_pipeline(tmp_path_factory.mktemp("sample"))
    return Stages(pipeline, make_request(pipeline, "ball"))


@pytest.fixture(scope="module")
def tree(ball):
    """Its senses lie closer together than the balls."""
    return Stages(ball.pipeline, make_request(ball.pipeline, "tree"))


def senses(stages, **values):
    request = stages.request.but(**values)
    analysis = stages.pipeline.analyse(request) if values.keys() & set(ANALYSIS) else stages.analysis
    return {frozenset(bag.queries) for bag in select(analysis, request).bags}


def corrected(ball, correction, sliders):
    stored = correction if correction.anchors else anchored(ball.selection, correction)
    return select(ball.analysis, replace(ball.request.but(**sliders), corrections=(stored,)))


def test_the_defaults_tell_the_kinds_of_ball_apart(ball):
    assert {"tennis ball", "soccer ball", "bowling ball", "cricket ball"} <= set(ball.result.names)
    assert aca(ball.result).value > 0.8


def test_a_higher_alpha_merges_and_a_lower_one_parts(ball, tree):
    assert len(senses(ball, alpha=0.8)) < len(senses(ball))
    assert len(senses(tree)) < len(senses(tree, alpha=0.3))


def test_beta_sways_the_pairs_near_alpha(tree):
    alphas = [fork.rho + 0.002 for fork in tree.analysis.evidence.tree.walk() if 0.2 < fork.rho < 0.79]
    assert any(senses(tree, alpha=alpha, beta=10) != senses(tree, alpha=alpha, beta=50) for alpha in alphas)


@pytest.mark.parametrize("values", [{"top_n": 2}, {"top_n": 5, "probes": 1}], ids=["N", "I(tq)"])
def test_matching_changes_the_senses(tree, values):
    assert senses(tree, **values) != senses(tree, top_n=5)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(SLIDERS)
def test_every_sense_has_a_row_and_no_reasons_contradict(ball, sliders):
    selection = select(ball.analysis, ball.request.but(**sliders))
    heads = [place for place, decision in enumerate(selection.decisions) if decision.status == QueryStatus.SENSE]
    assert len(heads) == len(selection.bags)
    assert sorted(reason for reason in selection.reasons if reason.startswith("selected")) == sorted(
        f"selected as the sense {b.name}" for b in selection.bags
    )
    assert all(
        f"same as {q.text}," not in reason for q, reason in zip(ball.analysis.top, selection.reasons, strict=True)
    )
    assert all(decision.rival in (None, *heads) for decision in selection.decisions)
    assert not any(character.isdigit() for bag in selection.bags for character in bag.name)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(SLIDERS)
def test_a_correction_follows_its_sense(ball, sliders):
    tennis, soccer = (next(b for b in ball.selection.bags if b.name == f"{n} ball") for n in ("tennis", "soccer"))

    def homes(correction, queries):
        """The senses that hold these queries after the correction, or None while it waits."""
        selection = corrected(ball, correction, sliders)
        return {b.name for b in selection.bags if set(b.queries) & set(queries)} if selection.applied else None

    present = any(set(b.queries) & set(tennis.queries) for b in select(ball.analysis, ball.request.but(**sliders)).bags)
    assert homes(Correction(Edit.DROP_SENSE, tennis.name), tennis.queries) == (set() if present else None)
    assert homes(Correction(Edit.RENAME, tennis.name, "mine"), tennis.queries) == ({"mine"} if present else None)
    merged = homes(Correction(Edit.MERGE, soccer.name, tennis.name), tennis.queries + soccer.queries)
    assert merged is None or len(merged) == 1


@settings(derandomize=True, max_examples=10, deadline=None)
@given(SLIDERS)
def test_a_look_that_was_made_a_sense_stays_one(ball, sliders):
    look = next(bag for bag in ball.selection.bags if bag.looks).looks[1]
    selection = corrected(ball, splitting(ball.analysis, look.name, look.queries), sliders)
    assert set(look.queries) in [set(bag.queries) for bag in selection.bags]


def test_a_query_that_finds_a_small_part_of_a_sense_does_not_name_it(ball):
    for bag in ball.selection.bags:
        if bag.name in bag.searched:
            [query] = (query for query in ball.analysis.top if query.text == bag.name)
            assert len(query.pictures) > len(bag.pictures) / 3
