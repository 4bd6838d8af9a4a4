from itertools import product

import pytest

from visdis.evaluation.accuracy import aca
from visdis.evaluation.sweeps import GRIDS, sweep
from visdis.pipeline.workspace import make_request


@pytest.fixture
def labelled(pipeline, table):
    return make_request(pipeline, "shape", table, labels=table.with_name("labels.csv"), epochs=10)


def assert_as_a_run(pipeline, request, points):
    for point in points:
        result = pipeline.run(request.but(**point.setting))
        assert (point.senses, point.accuracy) == (len(result.senses), aca(result).value)


@pytest.mark.slow
def test_a_point_is_what_a_run_with_its_setting_gives(pipeline, labelled):
    request = labelled.but(selection="literal", meaning="off")
    points = sweep(pipeline, request, ["alpha", "beta"])
    assert [tuple(point.setting.values()) for point in points] == list(product(GRIDS["alpha"], GRIDS["beta"]))
    assert 1 < len({id(point.assessed) for point in points}) < len(points) / 2  # equal senses share one training
    assert_as_a_run(pipeline, request, points[::12])


def test_each_learning_rate_gets_a_classifier_of_its_own(pipeline, labelled):
    points = sweep(pipeline, labelled, ["rate", "top_n"])
    scores = {tuple(answer.prediction.score for answer in point.assessed.answers) for point in points}
    assert len(scores) == len(GRIDS["rate"])
    assert_as_a_run(pipeline, labelled, [points[0], points[-1]])


def test_with_nothing_to_tell_apart_there_is_no_figure(pipeline, table):
    points = sweep(pipeline, make_request(pipeline, "shape", table, senses=["ring shape"]), ["gamma"])
    assert {(point.senses, point.accuracy) for point in points} == {(1, None)}
