import numpy as np
import pytest

from tests.pipeline.results import SHAPES, add_rows, kinds_kept, members, run, status
from tests.shapes import draw, kind_of, save, searches, write_results, write_table
from visdis.errors import VisdisError
from visdis.model.matches import QueryStatus
from visdis.pipeline.workspace import local_hits, open_pipeline


@pytest.fixture
def result(shape_result):
    return shape_result


def test_the_senses_are_found_and_every_other_query_has_a_reason(result):
    assert [(s.name, s.aliases) for s in result.senses] == list(zip(SHAPES, [("round shape",), (), ()], strict=True))
    statuses = [status(result, f"{word} shape") for word in ("round", "dot", "stock")]
    assert statuses == [QueryStatus.ALIAS, QueryStatus.UNMATCHED, QueryStatus.MIXED]
    assert all(outcome.reason for outcome in result.selection.outcomes) and result.selection.absent == ["dot shape"]


def test_outliers_are_dropped_and_the_results_are_sorted(result):
    dropped = {name: m.reason for name, m in members(result, "ring shape").items() if not m.kept}
    assert dropped.keys() == {"stripe-40", "junk-10"} and dropped["stripe-40"] == "looks like stripe shape"
    assert members(result, "grid shape")["junk-12"].reason.startswith("seems to show something else: ")
    assert kinds_kept(result) == {name: {name.split()[0]} for name in SHAPES}
    expected = [None if kind == "junk" else f"{kind} shape" for kind, _ in searches()["shape"]]
    assert [prediction.sense for prediction in result.results] == expected


def test_a_bags_wrong_pictures_are_its_least_typical(result):
    kinds = [kind_of(picture.hit.file) for picture in result.analysis.typical_first(result.selection.bags[0])]
    assert set(kinds[:-2]) == {"ring"} and set(kinds[-2:]) == {"stripe", "junk"}


def test_boxes_lie_on_the_objects(result):
    overlaps = []
    for name in SHAPES:
        for number in range(10, 22):
            kind = name.split()[0]
            ours, true = np.array(members(result, name)[f"{kind}-{number}"].box), np.array(draw(kind, number)[1])
            shared = (np.minimum(ours[2:], true[2:]) - np.maximum(ours[:2], true[:2])).clip(0).prod()
            overlaps.append(shared / ((ours[2:] - ours[:2]).prod() + (true[2:] - true[:2]).prod() - shared))
    assert np.median(overlaps) > 0.6  # the whole picture would score about 0.3


def test_given_senses_skip_discovery_and_selection(pipeline, table):
    result = run(pipeline, table, senses=["dot shape", "ring shape"])
    assert kinds_kept(result) == {"ring shape": {"ring"}, "dot shape": {"dot"}}
    assert len(result.analysis.queries) == 2
    with pytest.raises(VisdisError, match='no picture for the sense "rnig shape"'):
        run(pipeline, table, senses=["rnig shape", "dot shape"])


def test_new_pictures_are_classified_or_skipped(pipeline, result, tmp_path):
    files = [tmp_path / save(tmp_path, kind, 71) for kind in ("grid", "junk", "ring")]
    (tmp_path / "images/page.jpg").write_text("<html></html>")
    predictions, skipped = pipeline.classify(result, local_hits([tmp_path / "images"]))
    assert [v.picture.hit.file for v in predictions] == list(map(str, files))
    assert [v.sense for v in predictions] == ["grid shape", None, "ring shape"]
    assert all(v.nearest in SHAPES for v in predictions)
    assert [each.reason for each in skipped] == ["not a picture (HTML)"]


@pytest.mark.parametrize("collect", [0, 100])
def test_labelled_pictures_and_their_near_duplicates_stay_out_of_every_bag(pipeline, own_table, collect):
    draw("ring", 11)[0].resize((110, 110)).save(own_table.with_name("copy.jpg"), quality=90)
    rows = [("images/grid-21.png", "grid"), ("copy.jpg", "ring"), ("images/stripe-0.png", "stripe")]
    labels = write_table(own_table.with_name("few.csv"), ("file", "sense"), rows)
    result = run(pipeline, own_table, labels=labels, collect=collect, pictures=10 if collect else 100)
    bagged = {name for sense in result.names for name in members(result, sense)}
    assert {"ring-10", "grid-20"} <= bagged
    assert not bagged & {"ring-11", "grid-21"}
    assert [kinds_kept(result)[prediction.nearest] for prediction in result.tests] == [{"grid"}, {"ring"}, {"stripe"}]
    assert len(result.results) == len(searches()["shape"])


def test_one_sense_is_an_ordinary_outcome(pipeline, own_table):
    result = run(pipeline, write_results(own_table, searches(["grid"]) | {"shape": searches(["grid"])["shape"][:-2]}))
    assert result.names == ["grid shape"]
    assert "one visual sense" in result.selection.explanation
    assert [prediction.sense for prediction in result.results] == ["grid shape"] * 8 + [None]


def test_no_sense_is_an_ordinary_outcome(pipeline, own_table):
    found = {"shape": [("dot", 10), ("junk", 0)], "ring shape": searches()["ring shape"]}
    result = run(pipeline, write_results(own_table, found))
    assert result.senses == ()
    assert "too few pictures to tell" in result.selection.explanation
    [prediction], _ = pipeline.classify(result, local_hits([own_table.parent / "images/ring-0.png"]))
    assert (prediction.sense, prediction.nearest, prediction.box) == (None, None, None)


def test_results_that_no_query_names_become_a_sense(pipeline, own_table):
    lexicon = own_table.with_name("words.txt")
    lexicon.write_text("shape: grid shape | a checkerboard\n  stripe shape | vertical lines\n")
    pipeline = open_pipeline(pipeline.store.folder, lexicon_files=(lexicon,))
    found = searches()
    del found["ring shape"], found["round shape"]
    result = run(pipeline, write_results(own_table, found))
    [name] = set(result.names) - set(SHAPES)
    assert kinds_kept(result)[name] == {"ring"} and name.startswith("shape (")
    assert not any(query.is_group for query in run(pipeline, own_table, groups="off").analysis.queries)


def test_queries_stand_in_for_a_keyword_without_results(pipeline, own_table):
    result = run(pipeline, write_results(own_table, {query: searches()[query] for query in SHAPES}))
    assert set(SHAPES) <= set(result.names)
    assert "stand in" in result.warnings[0]


def test_copies_count_once(pipeline, own_table):
    images = own_table.parent / "images"
    (images / "same.png").write_bytes((images / "grid-10.png").read_bytes())
    draw("grid", 11)[0].resize((110, 110)).save(images / "near.jpg", quality=90)
    add_rows(own_table, ("grid shape", "images/same.png"), ("grid shape", "images/near.jpg"))
    grids = members(run(pipeline, own_table), "grid shape")
    assert grids["same"].reason == "duplicate of images/grid-10.png"
    assert grids["near"].reason == "duplicate of images/grid-11.png"
    assert sum(member.kept for member in grids.values()) == 12 + 8


def test_collecting_pages_on_until_there_are_enough_or_the_source_is_dry(pipeline, table):
    before, after = (run(pipeline, table, pictures=10, collect=goal) for goal in (0, 22))
    assert [len(members(before, name)) for name in SHAPES[1:]] == [18, 18]
    assert {sense.name: len(sense.kept) for sense in after.senses if not sense.aliases} == dict.fromkeys(SHAPES[1:], 20)
    assert not members(after, "grid shape")["junk-12"].kept
    assert after.warnings == tuple(f"The source ran dry for {name} at 20 of 22 pictures." for name in SHAPES[1:])


def test_the_pictures_of_a_query_that_mixes_senses_are_in_no_bag(result):
    assert not {f"{kind}-30" for kind in ("ring", "grid", "stripe")} & {
        name for s in SHAPES for name in members(result, s)
    }
