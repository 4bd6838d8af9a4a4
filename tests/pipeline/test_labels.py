"""Labels give the same true ACA, whether they come from a file or from the app."""

from dataclasses import replace

import pytest

from tests.pipeline.results import run
from tests.shapes import kind_of, searches, write_results, write_table
from visdis.evaluation import baselines
from visdis.evaluation.accuracy import aca
from visdis.evaluation.setup import ExperimentSetup
from visdis.pipeline.corrections.edits import renaming
from visdis.pipeline.workspace import make_request
from visdis.types import Correction, Edit


def labelling(predictions):
    return tuple(Correction(Edit.LABEL, each.picture.id, each.sense) for each in predictions if each.sense)


@pytest.fixture
def only_results(tmp_path):
    """A source in which the keyword's own results are all that a sense can learn from."""
    return write_results(tmp_path / "results.csv", {"shape": searches()["shape"]})


def test_a_file_that_labels_every_result_changes_no_sense(pipeline, only_results):
    before = run(pipeline, only_results)
    files = [each.picture.hit.file for each in before.results if each.sense]
    labels = write_table(only_results.with_name("all.csv"), ("file", "sense"), [(f, kind_of(f)) for f in files])
    after = run(pipeline, only_results, labels=labels)
    assert len(before.senses) == 3 and after.senses == before.senses
    assert aca(after).counts == {"grid": (8, 8), "ring": (8, 8), "stripe": (8, 8)}


def test_labels_follow_a_sense_that_is_renamed_between_two_rounds(pipeline, shape):
    first = pipeline.run(shape)
    log = (*labelling(first.results[:12]), renaming(first.selection, "ring shape", "target"))
    renamed = pipeline.run(replace(shape, corrections=log))
    result = pipeline.run(replace(shape, corrections=log + labelling(renamed.results[12:])))
    assert aca(result).counts == {"grid shape": (8, 8), "stripe shape": (8, 8), "target": (8, 8)}


def test_an_experiment_cross_validates_when_every_result_is_labelled(pipeline, only_results):
    request = make_request(pipeline, "shape", only_results)
    request = replace(request, corrections=labelling(pipeline.run(request).results))
    setup = ExperimentSetup.of(pipeline, request)
    assert setup.train(request).value == 1
    assert setup.score(baselines.linear_svm(setup.analysis, setup.bags, 0)).value == 1
