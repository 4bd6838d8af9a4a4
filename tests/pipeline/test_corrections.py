import shutil

import pytest

from tests.pipeline.results import SHAPES, kinds_kept, members, run, status
from tests.shapes import png
from visdis.evaluation.accuracy import aca
from visdis.model.matches import QueryStatus
from visdis.pipeline.steps.evaluate import folds
from visdis.types import Correction, Edit, picture_id

MOVED = {"alpha": 0.65, "pictures": 50, "seed": 1, "epochs": 30}


def id_of(kind, number):
    return picture_id(png(kind, number))


@pytest.fixture(params=[pytest.param({}, id="as is"), pytest.param(MOVED, id="sliders moved", marks=pytest.mark.slow)])
def correct(request, pipeline, shape):
    """Stores corrections and runs with them. Afterwards, undoing them all must bring the first result back."""
    moved = shape.but(**request.param)

    def run_with(*corrections):
        pipeline.store.history.correct(shape.source, shape.keyword, [Correction(*each) for each in corrections])
        return pipeline.run(pipeline.corrected(moved))

    before = run_with()
    yield run_with
    for correction in pipeline.corrected(shape).corrections:
        pipeline.store.history.undo(correction)
    assert run_with().as_json() == before.as_json()


def test_rename_reaches_a_sense_by_its_alias_and_keeps_names_unique(correct):
    result = correct((Edit.RENAME, "round shape", "target"), (Edit.RENAME, "grid shape", "target"))
    assert result.names == ["target", *SHAPES[1:]]
    assert result.results[0].sense == "target"


def test_merge(correct):
    result = correct((Edit.MERGE, "grid shape", "stripe shape"))
    assert result.names == ["stripe shape", "ring shape"]
    assert kinds_kept(result)["stripe shape"] == {"stripe", "grid"}
    assert len(result.senses[0].kept) == 2 * (12 + 8)
    assert (result.senses[0].aliases, status(result, "grid shape")) == (("grid shape",), QueryStatus.ALIAS)


def test_drop_a_sense_and_then_all(correct):
    result = correct((Edit.DROP_SENSE, "grid shape"))
    assert (result.names, status(result, "grid shape")) == (["ring shape", "stripe shape"], QueryStatus.DROPPED)
    assert correct(*((Edit.DROP_SENSE, name) for name in SHAPES)).senses == ()


def test_force(correct):
    assert kinds_kept(correct((Edit.FORCE, "dot shape")))["dot shape"] == {"dot"}
    assert len(correct((Edit.FORCE, "no such shape")).senses) == 4


def test_keep_move_and_drop_pictures(correct):
    before = correct()
    result = correct(
        (Edit.PLACE, id_of("junk", 10), "ring shape"),
        (Edit.PLACE, id_of("stripe", 40), "stripe shape"),
        (Edit.PLACE, id_of("junk", 0), "grid shape"),
        (Edit.DROP_PICTURE, id_of("ring", 10)),
        (Edit.DROP_PICTURE, id_of("ring", 0)),
    )
    rings = members(result, "ring shape")
    assert (rings["junk-10"].kept, rings["junk-10"].reason) == (True, "you kept it")
    assert (rings["ring-10"].kept, rings["ring-10"].reason) == (False, "you dropped it")
    assert "stripe-40" not in rings and members(result, "stripe shape")["stripe-40"].kept
    sorted_into = {prediction.picture.id: prediction.sense for prediction in result.results}
    assert (sorted_into[id_of("junk", 0)], sorted_into[id_of("ring", 0)]) == ("grid shape", None)
    assert (result.classifier.weights["dmil"] != before.classifier.weights["dmil"]).any()
    assert members(correct((Edit.PLACE, id_of("ring", 10), "ring shape")), "ring shape")["ring-10"].kept


def test_labels_give_an_aca_that_other_corrections_cannot_flatter(correct):
    result = correct(*((Edit.LABEL, id_of(kind, n), kind) for kind in ("ring", "grid") for n in range(4)))
    assert aca(result).counts == {"grid": (4, 4), "ring": (4, 4)}
    result = correct((Edit.PLACE, id_of("ring", 0), "grid shape"))
    assert members(result, "grid shape")["ring-0"].kept
    assert aca(result).value == 1


def test_labelling_every_result_leaves_the_senses_and_is_cross_validated(correct):
    before = correct()
    result = correct(*((Edit.LABEL, each.picture.id, each.sense or "junk") for each in before.results))
    assert result.senses == before.senses and len(result.tests) == len(before.results)
    assert all(aca(result).counts[name] == (8, 8) for name in SHAPES)
    index = result.analysis.index
    for bags, tests in folds(index, result.selection.bags, result.analysis.tests):
        assert tests and not {*index.rows(tests)} & {row for bag in bags for row in index.rows(bag.pictures)}


def test_a_correction_waits_until_its_sense_is_back(pipeline, shape):
    pipeline.store.history.correct(shape.source, shape.keyword, [Correction(Edit.RENAME, "dot shape", "spots")])
    assert pipeline.run(pipeline.corrected(shape)).names == SHAPES
    assert "spots" in pipeline.run(pipeline.corrected(shape).but(selection="literal")).names


def test_a_forced_query_is_fetched_beyond_the_top_n(pipeline, shape):
    pipeline.store.history.correct(shape.source, shape.keyword, [Correction(Edit.FORCE, "dot shape")])
    assert "dot shape" in pipeline.run(pipeline.corrected(shape).but(top_n=2)).names


def test_corrections_and_old_searches_follow_a_moved_folder(pipeline, own_table):
    before = run(pipeline, own_table)
    pipeline.store.history.correct(before.request.source, "shape", [Correction(Edit.RENAME, "ring shape", "target")])
    after = run(pipeline, shutil.move(own_table.parent, own_table.parent.with_name("moved")) / own_table.name)
    assert "target" in after.names
    sources = {snapshot.id: snapshot.source for snapshot in pipeline.store.searches.snapshots("shape")}
    assert sources[before.analysis.snapshot.id] == after.request.source


def test_corrections_follow_an_archive_that_is_uploaded_under_another_name(pipeline, own_table):
    own_table.with_name("later.csv").unlink()

    def upload(name):
        return shutil.make_archive(pipeline.store.uploads / name / name, "zip", own_table.parent)

    before = run(pipeline, upload("shape"))
    pipeline.store.history.correct(before.request.source, "shape", [Correction(Edit.RENAME, "ring shape", "target")])
    assert "target" in run(pipeline, upload("shape (1)")).names
