"""What the sliders do to a keyword of the sample, and what they must not do."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visdis.evaluation.accuracy import aca
from visdis.model.matches import QueryStatus
from visdis.pipeline.corrections.edits import anchored, splitting
from visdis.pipeline.stages import ANALYSIS, Stages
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
    assert {"crystal ball", "soccer ball", "bowling ball"} <= set(ball.result.names)
    assert aca(ball.result).value > 0.8


def test_a_higher_alpha_merges_and_a_lower_one_parts(ball, tree):
    assert len(senses(ball, alpha=0.8)) < len(senses(ball))
    assert len(senses(tree)) < len(senses(tree, alpha=0.3))


def test_beta_sways_the_pairs_near_alpha(ball):
    heights = [float(rho) for rho in np.unique(ball.analysis.evidence.rho) if 0.2 < rho < 0.79]
    alphas = [height + margin for height in heights for margin in (0.0005, 0.002)]
    assert any(senses(ball, alpha=alpha, beta=10) != senses(ball, alpha=alpha, beta=50) for alpha in alphas)


@pytest.mark.parametrize("values", [{"top_n": 2}, {"top_n": 5, "probes": 1}], ids=["N", "I(tq)"])
def test_matching_changes_the_senses(tree, values):
    assert senses(tree, **values) != senses(tree, top_n=5)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(SLIDERS)
def test_every_sense_has_a_row_and_no_reasons_contradict(ball, sliders):
    selection = select(ball.analysis, ball.request.but(**sliders))
    heads = [outcome for outcome in selection.outcomes if outcome.status == QueryStatus.SENSE]
    assert sorted(head.reason for head in heads) == sorted(f"selected as the sense {b.name}" for b in selection.bags)
    assert all(f"same as {outcome.query.text}," not in outcome.reason for outcome in selection.outcomes)
    for bag in selection.bags:
        assert {outcome.query.text for outcome in selection.outcomes if outcome.sense == bag.name} == set(bag.queries)
    assert not any(character.isdigit() for bag in selection.bags for character in bag.name)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(SLIDERS)
def test_a_correction_follows_its_sense(ball, sliders):
    bowling, soccer = (next(b for b in ball.selection.bags if b.name == f"{n} ball") for n in ("bowling", "soccer"))

    def homes(correction, queries):
        """The senses that hold these queries after the correction, or None while it waits."""
        selection = corrected(ball, correction, sliders)
        return {b.name for b in selection.bags if set(b.queries) & set(queries)} if selection.applied else None

    present = any(
        set(b.queries) & set(bowling.queries) for b in select(ball.analysis, ball.request.but(**sliders)).bags
    )
    assert homes(Correction(Edit.DROP_SENSE, bowling.name), bowling.queries) == (set() if present else None)
    assert homes(Correction(Edit.RENAME, bowling.name, "mine"), bowling.queries) == ({"mine"} if present else None)
    merged = homes(Correction(Edit.MERGE, soccer.name, bowling.name), bowling.queries + soccer.queries)
    assert merged is None or len(merged) == 1


@settings(derandomize=True, max_examples=10, deadline=None)
@given(SLIDERS)
def test_a_look_that_was_made_a_sense_stays_one(ball, sliders):
    look = next(bag for bag in ball.selection.bags if bag.subclusters).subclusters[1]
    selection = corrected(ball, splitting(ball.analysis, look.name, look.queries), sliders)
    assert set(look.queries) in [set(bag.queries) for bag in selection.bags]
