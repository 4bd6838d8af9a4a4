"""The sliders' bands, and one setting beside another."""

from dataclasses import replace
from itertools import pairwise

import pytest

from tests.pipeline.results import run
from visdis.evaluation.ranges import steps, stretches
from visdis.evaluation.settings import relate
from visdis.pipeline.stages import Stages, analysis_inputs
from visdis.pipeline.workspace import make_request, open_pipeline


@pytest.mark.slow
def test_a_band_foretells_the_senses_along_each_stretch(tmp_path):
    pipeline, held = open_pipeline(tmp_path), {}
    request = make_request(pipeline, "wheel", alpha=0.5, top_n=12)
    for name in ("alpha", "beta", "top_n", "probes"):
        found = stretches(pipeline, pipeline.analyse(request), request, name, held)
        assert [value for stretch in found for value in stretch.values] == steps(name)
        assert len(found) > 1 or name != "alpha"
        assert all(new.regrouped or len(new.names) == len(old.names) for old, new in pairwise(found))
        for stretch in found:
            for value in {stretch.values[0], stretch.values[-1]}:
                bags = Stages(pipeline, request.but(**{name: value})).result.selection.bags
                assert {bag.name for bag in bags} == set(stretch.names)


def test_a_band_fetches_nothing(cache, web):
    pipeline = open_pipeline(cache, allow_private=True)
    result = run(pipeline, "commons", top_n=2)
    web.log.clear()
    found = stretches(pipeline, result.analysis, result.request, "top_n", {})
    assert [stretch.names for stretch in found] == [tuple(result.names), None]
    assert not web.log


def test_senses_come_go_merge_and_split(pipeline, shape):
    rings, grids, stripes = pipeline.run(shape).selection.bags
    both = replace(grids, pictures=grids.pictures + stripes.pictures)
    assert [each.kind for each in relate([rings, grids, stripes], [both])] == ["went", "merged"]
    assert [each.kind for each in relate([both], [rings, grids, stripes])] == ["split", "came"]
    assert [each.kind for each in relate([rings], [replace(rings, name="target")])] == ["renamed"]
    assert [each.kind for each in relate([grids, both], [grids, both])] == ["same", "same"]


def test_the_analysis_that_is_kept_for_a_high_n_is_the_one_that_a_run_computes(pipeline, shape):
    held = {}
    stretches(pipeline, pipeline.analyse(shape), shape, "top_n", held)
    inputs = analysis_inputs(shape.but(top_n=59))
    computed = pipeline.analyse(inputs)
    assert held[inputs].queries == computed.queries
    assert (held[inputs].evidence.rho == computed.evidence.rho).all()
