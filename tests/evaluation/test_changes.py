import shutil
from dataclasses import replace

import pytest

from tests.shapes import kind_of, searches, write_results
from visdis.errors import VisdisError
from visdis.evaluation.changes import compare
from visdis.pipeline.workspace import make_request
from visdis.types import Correction, Edit


@pytest.fixture
def old(shape_result):
    return shape_result


@pytest.fixture
def run(pipeline, table, tmp_path):
    """Runs "shape" on other searches."""
    folder = shutil.copytree(table.parent, tmp_path / "other")

    def run_on(found, **options):
        return pipeline.run(make_request(pipeline, "shape", write_results(folder / "other.csv", found), **options))

    return run_on


def kinds(changes):
    return [{kind_of(s.kept[0].picture.hit.file) for s in (*change.old, *change.new)} for change in changes]


def test_one_sense_leaves_and_another_arrives(pipeline, table, old):
    new = pipeline.run(make_request(pipeline, "shape", table.with_name("later.csv")))
    changes = compare(old, new)
    assert (kinds(changes.left), kinds(changes.arrived)) == ([{"grid"}], [{"dot"}])
    assert sorted(map(sorted, kinds(changes.steady))) == [["ring"], ["stripe"]]
    assert (changes.left[0].old_share, changes.left[0].new_share) == (old.share("grid shape"), 0)
    assert compare(new, old).as_json()["arrived"] == ["grid shape"]


@pytest.mark.slow
def test_names_do_not_count(old, run):
    found = searches(("ring", "stripe", "dot"))
    found["band shape"] = [("stripe", n) for n in range(60, 72)]  # other pictures too
    del found["stripe shape"]
    found["grid shape"] = found.pop("dot shape")
    # The senses are given, as visdis would otherwise name them by what they show.
    changes = compare(old, run(found, senses=["ring shape", "band shape", "grid shape"]))
    assert changes.as_json()["arrived"] == changes.as_json()["left"] == ["grid shape"]
    assert ("stripe shape", "band shape") in [(change.old[0].name, change.new[0].name) for change in changes.steady]


def test_a_sense_split_in_two_is_no_arrival(pipeline, shape, old):
    merged = pipeline.run(replace(shape, corrections=(Correction(Edit.MERGE, "grid shape", "stripe shape"),)))
    for changes in (compare(merged, old), compare(old, merged)):
        assert not changes.arrived and not changes.left
        assert {"grid", "stripe"} in kinds(changes.all)


def test_a_sense_that_only_one_side_selected_is_no_arrival(pipeline, shape, old):
    without = pipeline.run(replace(shape, corrections=(Correction(Edit.DROP_SENSE, "grid shape"),)))
    changes = compare(without, old)
    assert not changes.arrived and "grid shape" in changes.as_json()["steady"]


@pytest.mark.parametrize(("rings", "grew"), [(11, []), (36, [{"ring"}])])
@pytest.mark.slow
def test_growth_must_exceed_sampling_noise(old, run, rings, grew):
    found = searches()
    found["shape"] += [("ring", n) for n in range(100, 100 + rings - 8)]
    new = run(found)
    assert kinds(compare(old, new).grew) == kinds(compare(new, old).shrank) == grew


def test_a_search_without_pictures_has_lost_every_sense(pipeline, old):
    empty = pipeline.run(make_request(pipeline, "nothing", "sample"))
    assert len(compare(old, empty).left) == len(compare(empty, old).arrived) == 3
    assert compare(empty, empty).all == ()


def test_two_backbones_cannot_be_compared(old):
    with pytest.raises(VisdisError, match="backbones"):
        compare(old, replace(old, analysis=replace(old.analysis, model="another")))
