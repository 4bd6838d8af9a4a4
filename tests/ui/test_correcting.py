"""Corrections and definitions, as the pages take them."""

import re

import pytest

import visdis
from tests.shapes import png
from tests.ui.conftest import settle
from tests.ui.moves import control, edit, html, press, words
from visdis.pipeline.stages import Stages
from visdis.pipeline.workspace import make_request
from visdis.types import Edit
from visdis.ui.shared.text import plain


@pytest.mark.reopens_store
def test_a_sense_is_renamed_and_that_undone(visit, pipeline, shape):
    app = edit(visit("Senses"), "ring shape")
    assert [button.label for button in app.button if "Merge" in button.label and "ring" in button.label] == []
    app.text_input("name.ring shape").set_value("  ")
    next(button for button in app.button if button.label == "Rename").click().run()
    assert app.toast[0].value == plain("A sense needs a name.")
    app = edit(app, "ring shape")
    app.text_input("name.ring shape").set_value("target")
    assert "<b>target</b>" in html(press(app, "Rename"))
    assert [correction.edit for correction in pipeline.corrected(shape).corrections] == [Edit.RENAME]
    assert "<b>target</b>" not in html(press(app, "Undo"))


def test_another_name_a_split_and_a_join_take_one_press_each(visit, pipeline):
    def names():
        return re.findall(r'class="vd-sense">.*?<b>([^<]+)', html(app))

    def offers(start):
        return [button for button in app.main.button if str(button.key).startswith(f"edit.{start}")]

    app = visit("Senses", source="sample", keyword="wheel", alpha=0.7)
    bags = Stages(pipeline, make_request(pipeline, "wheel", alpha=0.7)).selection.bags
    before, bag = names(), next(bag for bag in bags if bag.subclusters)
    offers(f"{bag.name}.Split")[0].click()
    settle(app)
    assert len(names()) == len(before) + len(bag.subclusters) - 1
    assert [button.label for button in app.sidebar.button].count("Undo") == 1
    halves = [name for name in names() if name not in before or name == bag.name]
    for half in halves:
        assert offers(f"{half}.Join")[0].label in [plain(f"Join {other}") for other in halves]
    press(app, "Undo")
    assert names() == before
    offers(f"{bag.name}.{bag.other_names[0]}")[0].click()
    settle(app)
    assert bag.other_names[0] in names() and bag.name not in names()
    press(app, "Join")
    assert len(names()) == len(before) - 1


def test_senses_give_a_reason_for_each_dropped_picture_and_keep_what_is_exported(visit):
    page = html(visit("Senses"))
    assert "Dropped: 2" in page and "looks like stripe shape" in page
    kept = sum(map(int, re.findall(r"Kept: (\d+)", page)))
    assert press(visit("Use", part="export"), "Prepare").get("download_button")[0].proto.label.split()[1] == str(kept)


def test_changes_follow_a_correction_of_the_earlier_search(visit, cache, table):
    visit()
    assert "grid shape" in html(app := visit("History", source=table.with_name("later.csv")))
    visdis.run("shape", table, cache=cache).correct(rename={"grid shape": "checks"})
    assert "<b>checks</b>" in html(settle(app))


def test_an_exports_link_follows_a_rename_and_says_when_its_sense_is_gone(visit, cache, table, pipeline, shape):
    found = visdis.run("shape", table, cache=cache)
    ids = {sense.name: sense.id for sense in pipeline.run(shape).senses}
    found = found.correct(rename={"ring shape": "target"})
    app = visit("Use", part="export", only=ids["ring shape"])
    assert control(app.multiselect, "only").value == [ids["ring shape"]] and not app.warning
    app = visit("Use", part="export", only="ring shape")
    assert "no longer has" in words(app) and not any("Prepare" in button.label for button in app.button)
    found.correct(drop=["target", "grid shape", "stripe shape"])
    assert "You have dropped every sense" in words(visit("Use", part="export"))


def test_accepted_labels_give_an_aca_and_are_one_row_to_undo(visit, pipeline, shape):
    def labels():
        return sorted(correction.value for correction in pipeline.corrected(shape).edits(Edit.LABEL))

    app = visit("Accuracy")
    app.main.toggle[0].set_value(True)
    press(settle(app), "Accept 24 suggestions")
    assert labels() == sorted(["ring shape", "stripe shape", "grid shape"] * 8)
    assert (app.metric[0].label, app.metric[0].value) == ("ACA", "100.0%")
    assert [button.label for button in app.sidebar.button] == ["Undo"]
    press(app, "Undo")
    assert labels() == []


def test_a_sense_is_added_by_pictures_another_ruled_out_by_words_and_both_are_taken_back(visit):
    app = visit("Senses")
    app.text_input("words.add").set_value("dot")
    app.file_uploader("examples.add").set_value([(f"{n}.png", png("dot", n), "image/png") for n in range(50, 54)])
    assert "<b>dot</b>" in html(press(app, "Add")) and "upload:" in str(app.query_params["add"])
    app.text_input("words.not").set_value("checkerboard")
    assert "<b>grid shape</b>" not in html(press(app, "Rule out"))
    assert "--add dot=" in app.sidebar.code[0].value and "--not checkerboard" in app.sidebar.code[0].value
    page = html(press(press(app, "Added"), "Not"))
    assert "<b>grid shape</b>" in page and "<b>dot</b>" not in page
