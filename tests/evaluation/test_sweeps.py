from collections import Counter
from itertools import product

import pytest

from visdis.evaluation.accuracy import aca
from visdis.evaluation.sweeps import GRIDS, sweep
from visdis.pipeline import Pipeline
from visdis.pipeline.workspace import make_request


@pytest.fixture
def labelled(pipeline, table):
    return make_request(pipeline, "shape", table, labels=table.with_name("labels.csv"), epochs=10)


@pytest.fixture
def calls(monkeypatch):
    """How often the pipeline analyses and trains."""
    counts = Counter()

    def count(name, method):
        monkeypatch.setattr(Pipeline, name, lambda *args: counts.update([name]) or method(*args))

    for name in ("analyse", "trial"):
        count(name, getattr(Pipeline, name))
    return counts


def test_a_point_is_what_a_run_with_its_setting_gives(pipeline, labelled, calls):
    request = labelled.but(selection="literal", meaning="off")
    points = sweep(pipeline, request, ["alpha", "beta"])
    assert [tuple(point.setting.values()) for point in points] == list(product(GRIDS["alpha"], GRIDS["beta"]))
    assert calls["analyse"] == 1 < calls["trial"] < len(points) / 2
    for point in points[::12]:
        result = pipeline.run(request.but(**point.setting))
        assert (point.senses, point.accuracy) == (len(result.senses), aca(result).value)


def test_a_analysis_is_made_once_and_every_rate_is_trained(pipeline, labelled, calls):
    sweep(pipeline, labelled, ["rate", "top_n"])
    assert calls == {"analyse": len(GRIDS["top_n"]), "trial": len(GRIDS["rate"])}


def test_with_nothing_to_tell_apart_there_is_no_figure(pipeline, table):
    points = sweep(pipeline, make_request(pipeline, "shape", table, senses=["ring shape"]), ["gamma"])
    assert {(point.senses, point.accuracy) for point in points} == {(1, None)}
