"""The sliders' bands, and one setting beside another."""

from dataclasses import replace

from tests.pipeline.results import run
from visdis.evaluation.ranges import matching_ranges, selection_ranges, steps
from visdis.evaluation.settings import relate
from visdis.pipeline import Stages
from visdis.pipeline.workspace import make_request, open_pipeline


def test_a_band_foretells_the_senses_at_both_ends_of_each_stretch(tmp_path):
    pipeline = open_pipeline(tmp_path)
    request = make_request(pipeline, "wheel")
    ranges = selection_ranges(pipeline.analyse(request), request) | matching_ranges(pipeline, request)
    assert len(ranges["alpha"]) > 1
    for name, stretches in ranges.items():
        assert [value for stretch in stretches for value in stretch.values] == steps(name)
        for stretch in stretches:
            for value in {stretch.values[0], stretch.values[-1]}:
                assert len(Stages(pipeline, request.but(**{name: value})).selection.bags) == stretch.senses


def test_a_band_fetches_nothing(cache, web):
    pipeline = open_pipeline(cache, allow_private=True)
    request = run(pipeline, "commons", top_n=2).request
    web.log.clear()
    assert [stretch.senses for stretch in matching_ranges(pipeline, request)["top_n"]] == [3, None]
    assert not web.log


def test_senses_come_go_merge_and_split(pipeline, shape):
    rings, grids, stripes = pipeline.run(shape).selection.bags
    both = replace(grids, pictures=grids.pictures + stripes.pictures)
    assert [each.kind for each in relate([rings, grids, stripes], [both])] == ["went", "merged"]
    assert [each.kind for each in relate([both], [rings, grids, stripes])] == ["came", "split"]
    assert [each.kind for each in relate([rings], [replace(rings, name="target")])] == ["same"]
