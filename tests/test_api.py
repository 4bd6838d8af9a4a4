import doctest

import pytest

import visdis
from tests.pipeline.results import SHAPES
from tests.shapes import SENSES, write_table
from visdis.api import classifier, senses


def test_one_call_gives_frames_and_prints_nothing(table, cache, capfd):
    found = visdis.run("shape", table, cache=cache)
    assert found.senses["sense"].tolist() == SHAPES
    assert found.senses["kept"].tolist() == found.pictures.groupby("sense", sort=False)["kept"].sum().tolist()
    assert (len(found.results), found.results["sense"].isna().sum()) == (27, 3)
    assert found.skipped.empty and found.aca is None
    assert capfd.readouterr() == ("", "")


def test_it_classifies_files_and_says_which_it_could_not_read(table, cache):
    found = visdis.run("shape", table, cache=cache, senses="ring shape, grid shape", pooling="mean")
    frame = found.classify(table.parent / "images/grid-0.png", table)
    assert frame["sense"].fillna("").tolist() == ["grid shape", ""]
    assert frame["skipped"].fillna("").tolist() == ["", "not a picture"]


def test_labels_give_an_aca(table, cache):
    assert visdis.run("shape", table, cache=cache, labels=table.with_name("labels.csv")).aca == 1


def test_no_sense_gives_empty_frames_with_their_columns(cache):
    found = visdis.run("qwxyz", cache=cache)
    assert found.senses["sense"].empty and found.pictures["kept"].empty and found.results["score"].empty
    assert "no usable picture" in found.explanation


@pytest.mark.parametrize(
    ("options", "message"),
    [({"alfa": 0.5}, "no parameter 'alfa'"), ({"top_n": 2.5}, "whole number"), ({"preset": "best"}, "no preset")],
)
def test_a_wrong_argument_says_what_is_allowed(options, message):
    with pytest.raises(visdis.VisdisError, match=message):
        visdis.run("glass", **options)


def test_the_docstrings_examples_hold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [tuple(doctest.testmod(module)) for module in (classifier, senses)] == [(0, 3), (0, 4)]


def test_a_path_may_stand_in_quotes(table, cache):
    assert visdis.run("shape", f'"{table}"', cache=cache).senses["sense"].tolist() == SHAPES


def test_too_few_labels_give_no_aca_and_say_how_many_more(table, cache, tmp_path):
    rows = [(table.parent / f"images/{kind}-50.png", kind) for kind in ("ring", "grid")]
    found = visdis.run("shape", table, cache=cache, labels=write_table(tmp_path / "two.csv", ("file", "sense"), rows))
    assert found.aca is None
    assert "2 more" in " ".join(found.warnings)


def test_labels_that_differ_in_case_are_one_and_missing_pictures_are_mentioned(table, cache, tmp_path):
    rows = [(table.parent / f"images/{k}-{n}.png", k.title() if n % 2 else k) for k in SENSES for n in range(50, 55)]
    found = visdis.run("shape", table, cache=cache, labels=write_table(tmp_path / "case.csv", ("file", "sense"), rows))
    assert found.aca == 1
    assert "3 of" in " ".join(found.warnings)
