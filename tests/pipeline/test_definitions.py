"""Saying what one means: senses by words or examples, what is ruled out, and the filters."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image, ImageOps

import visdis
from tests.pipeline.results import SHAPES, add_rows, kinds_kept, members, run, status
from tests.shapes import draw, save, searches, write_results
from visdis.cli import main
from visdis.errors import VisdisError
from visdis.params import Params
from visdis.pipeline.corrections.edits import anchored, placing
from visdis.pipeline.corrections.questions import least_sure, likes_of, next_questions
from visdis.pipeline.packing import write_pack
from visdis.pipeline.steps.filters import sides
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.sources.files.sample import FOLDER
from visdis.types import Correction, Edit, Request
from visdis.types.definition import Definition, definitions


def examples(folder, kind, numbers):
    for number in numbers:
        save(folder / kind, kind, number)
    return folder / kind


def test_texts_are_read_as_words_or_paths_and_joined_by_name():
    texts = ["cutting board", "Sign=a board with writing", "sign=/a/b=c", "/x=y/leopards", r"cats=C:\cats"]
    assert definitions(texts) == [
        Definition("cutting board", ("cutting board",)),
        Definition("Sign", ("a board with writing",), ("/a/b=c",)),
        Definition("leopards", (), ("/x=y/leopards",)),
        Definition("cats", (), (r"C:\cats",)),
    ]
    for empty in ("", " = ", "name=", "None of these"):
        with pytest.raises(VisdisError, match="defines nothing"):
            Request("board", add=(empty,))


def test_examples_gather_their_like_from_the_source_and_leave_the_other_senses(pipeline, table, tmp_path):
    result = run(pipeline, table, add=[f"dot={examples(tmp_path, 'dot', range(50, 54))}"])
    assert kinds_kept(result) == {"dot": {"dot"}, **{name: {name.split()[0]} for name in SHAPES}}
    assert {f"dot-{n}" for n in (*range(10, 20), *range(50, 54))} == members(result, "dot").keys()
    assert result.analysis.top[-1].given_name == "dot" and result.analysis.evidence.rho[-1, 0] > 0.6


def test_examples_of_a_found_sense_take_it_over_whole(pipeline, table, tmp_path):
    result = run(pipeline, table, add=[f"checks={examples(tmp_path, 'grid', range(50, 54))}"])
    assert kinds_kept(result) == {"checks": {"grid"}, "ring shape": {"ring"}, "stripe shape": {"stripe"}}
    assert result.share("checks") == 8 / 27


def test_a_few_chosen_results_gather_the_rest(pipeline, shape):
    result = pipeline.run(shape)
    chosen = [each.picture.id for each in result.results if each.sense == "grid shape"][:4]
    pipeline.store.history.correct(shape.source, shape.keyword, placing(result.selection, chosen, "checks"))
    assert pipeline.run(pipeline.corrected(shape)).share("checks") == 8 / 27


def test_words_add_a_sense_and_say_so_if_nothing_shows_them(pipeline, table):
    result = run(pipeline, table, add=["spots=dot shape", "a giraffe in the snow"])
    assert kinds_kept(result) == {"spots": {"dot"}, **{name: {name.split()[0]} for name in SHAPES}}
    assert "No picture shows “a giraffe in the snow”" in " ".join(result.warnings)


@pytest.mark.slow
def test_what_is_ruled_out_by_pictures_is_refused_by_the_exported_classifier(cache, table, tmp_path):
    def bold(number):
        image = draw("ring", number)[0]
        return image.point(lambda value: 255 - value)

    news = [bold(60), bold(61), draw("ring", 62)[0], draw("ring", 63)[0]]
    before = visdis.run("shape", table, cache=cache).classify(news)
    found = visdis.run("shape", table, cache=cache, not_=[bold(number) for number in range(50, 56)])
    found.export(tmp_path / "set")
    after = visdis.load_classifier(tmp_path / "set").classify(news)
    assert before["sense"].notna().all() and after["sense"].isna().tolist() == [True, True, False, False]
    assert after["score"].tolist() == pytest.approx(found.classify(news)["score"].tolist(), abs=0.01)


def test_words_rule_out_a_whole_sense(pipeline, table):
    result = run(pipeline, table, not_=["checkerboard"])
    assert result.names == ["ring shape", "stripe shape"] and result.share(None) == (8 + 3) / 27


def test_what_is_ruled_out_goes_with_its_reason_and_nothing_else_moves(pipeline, table):
    before, after = run(pipeline, table), run(pipeline, table, not_=["checkerboard", "vertical lines", "watermark"])
    for old, new, row in zip(before.results, after.results, after.as_json()["results"], strict=True):
        is_ruled_out = old.sense in ("grid shape", "stripe shape")
        expected = (None, "more like what you ruled out") if is_ruled_out else (old.sense, None)
        assert (new.sense, row.get("reason")) == expected
    assert kept(after, "ring shape") == kept(before, "ring shape")
    assert not after.doubts  # the search is not to blame
    grids, _, watermark = after.steering
    assert re.fullmatch(r"Ruling out “checkerboard” removed 2\d pictures from grid shape\. grid shape is no .*", grids)
    assert watermark == "Ruling out “watermark” removed nothing, as it matches no picture of any sense."


@pytest.mark.slow
def test_words_take_only_what_they_fit_better_than_the_found_sense_does(pipeline, tmp_path):
    table = write_results(tmp_path / "results.csv", searches())
    for number in range(8):
        colour = "red" if number < 4 else "blue"
        ink = draw("ring", number)[0].convert("L").point(lambda value: 255 * (value > 170))
        ImageOps.colorize(ink, colour, "white").save(tmp_path / f"images/ring-{number}.png")

    before = run(pipeline, table)
    reds, blues = ({f"ring-{number}" for number in numbers} for numbers in (range(4), range(4, 8)))
    one = run(pipeline, table, add=["red=red concentric circles"])
    assert kept(one, "red") == reds and members(one, "ring shape").keys() >= blues
    assert one.steering == ("“red” took 4 pictures from ring shape.",)
    both = run(pipeline, table, add=["red=red concentric circles", "blue=blue concentric circles"])
    results = reds | blues
    assert (members(both, "red").keys() & results, members(both, "blue").keys() & results) == (reds, blues)
    for name in ("grid shape", "stripe shape"):
        assert kept(one, name) == kept(both, name) == kept(before, name)


def test_a_broad_word_takes_the_sense_whose_gloss_uses_it(pipeline, table):
    result = run(pipeline, table, add=["lines"])
    assert kinds_kept(result) == {"lines": {"stripe"}, "ring shape": {"ring"}, "grid shape": {"grid"}}
    assert status(result, "stripe shape") == "replaced" and "stripe shape" not in result.selection.absent


@pytest.mark.parametrize("edit", [Edit.RENAME, Edit.DROP_SENSE])
@pytest.mark.slow
def test_a_name_that_was_given_up_can_name_another_sense(pipeline, shape, edit):
    def corrected(corrections):
        pipeline.store.history.correct(shape.source, shape.keyword, corrections)
        return pipeline.run(pipeline.corrected(shape))

    def make_mine(result, sense):
        chosen = [each.picture.id for each in result.results if each.sense == sense][:4]
        return corrected(placing(result.selection, chosen, "mine"))

    result = make_mine(pipeline.run(shape), "grid shape")
    result = corrected([anchored(result.selection, Correction(edit, "mine", "checks" * (edit == Edit.RENAME)))])
    renamed = {"checks": {"grid"}} if edit == Edit.RENAME else {}
    assert kinds_kept(make_mine(result, "stripe shape")) == {"mine": {"stripe"}, "ring shape": {"ring"}, **renamed}


def test_a_choice_for_a_picture_outranks_that_for_its_near_duplicate(pipeline, own_table):
    draw("ring", 0)[0].resize((110, 110)).save(own_table.with_name("copy.jpg"), quality=90)
    add_rows(own_table, ("shape", "copy.jpg"))
    request = make_request(pipeline, "shape", own_table)
    result = pipeline.run(request)
    ids = {Path(each.picture.hit.file).stem: each.picture.id for each in result.results}
    assert result.analysis.index.row[ids["copy"]] == result.analysis.index.row[ids["ring-0"]]
    moves = placing(result.selection, [ids["ring-0"]], "grid shape") + placing(
        result.selection, [ids["copy"]], "stripe shape"
    )
    result = pipeline.run(replace(request, corrections=tuple(moves)))
    assert kept(result, "grid shape") & {"ring-0", "copy"} == {"ring-0"}
    assert kept(result, "stripe shape") & {"ring-0", "copy"} == {"copy"}


def kept(result, name):
    return {file for file, member in members(result, name).items() if member.kept}


def test_a_sense_that_was_dropped_can_be_defined_anew(cache, table, tmp_path):
    visdis.run("shape", table, cache=cache).correct(drop=["grid shape"])
    found = visdis.run("shape", table, cache=cache, add={"checks": examples(tmp_path, "grid", range(50, 54))})
    assert sorted(found.senses["sense"]) == ["checks", "ring shape", "stripe shape"]


def test_examples_that_the_results_do_not_show_gather_no_leftovers(pipeline):
    cards = sorted((FOLDER / "pictures").glob("*--credit-card.webp"))[:4]
    result = run(pipeline, "sample", "bow", add=[f"card={file}" for file in cards])
    assert len(members(result, "card")) == len(cards) == 4 and result.share("card") == 0


def test_collecting_pages_through_an_added_senses_own_search(pipeline, tmp_path):
    table = write_results(tmp_path / "results.csv", searches() | {"dot shape": [("dot", n) for n in range(10, 26)]})
    result = run(pipeline, table, add=["dot shape"], pictures=10, collect=16)
    assert members(result, "dot shape").keys() >= {f"dot-{number}" for number in range(10, 26)}


def test_each_filter_says_what_it_took(pipeline, tmp_path):
    table = write_results(tmp_path / "results.csv", searches())
    with Image.open(large := tmp_path / "images/ring-0.png") as image:
        image.resize((1500, 1200)).save(large)  # which the store keeps at a third of that
    rings = members(run(pipeline, table, min_size=1000), "ring shape")
    assert [name for name, member in rings.items() if member.kept] == ["ring-0"]
    assert rings["ring-1"].reason == "least size: its shorter side has 128 pixels"
    assert members(run(pipeline, table, photos_only=True), "ring shape")["ring-1"].reason.startswith("photos only: ")


def test_a_size_that_the_source_states_is_believed_and_any_other_is_read(online, web):
    result = run(online, "commons", meaning="off")
    stated, unstated = result.analysis.results[:2]
    pictures = [
        replace(stated, hit=replace(stated.hit, side="900")),
        replace(unstated, hit=replace(unstated.hit, side="")),
    ]
    assert sides(online.open(result.request).loader, pictures) == {stated.id: 900, unstated.id: 128}


def test_a_pack_keeps_it_all_and_needs_neither_the_examples_nor_a_model(pipeline, table, tmp_path, monkeypatch):
    add, not_ = [f"dot={examples(tmp_path, 'dot', range(50, 54))}"], [str(examples(tmp_path, "junk", (60, 61, 62)))]
    request = make_request(pipeline, "shape", table, add=add, not_=[*not_, "checkerboard"], min_size=100)
    write_pack(pipeline, [request], pack := tmp_path / "a.visdis", whole_range=False)
    monkeypatch.setattr("visdis.encoders.pictures.BackboneEncoder.encode", None)
    monkeypatch.setattr("visdis.encoders.siglip.SiglipText.encode", None)
    opened = run(open_pipeline(tmp_path / "empty"), pack)
    assert kinds_kept(opened) == kinds_kept(pipeline.run(request)) and "dot" in opened.names
    assert str(tmp_path) not in repr((opened.request.add, opened.request.not_))


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        ("--add cats=no/such", "no readable file or folder"),
        ("--not {empty}", "holds no picture"),
        ("--add dots --meaning off", "while meaning is off"),
        ("--add dots --not Dots", "Keep one"),
        ("--add a={ring} --not {ring}", "an example of both a and ring-50"),
        ("--not {ring} --labels {labels}", "labelled for testing"),
    ],
)
def test_a_bad_definition_is_a_plain_message(table, cache, tmp_path, capsys, flags, fault):
    (empty := tmp_path / "nothing").mkdir()
    flags = flags.format(empty=empty, ring=table.parent / "images/ring-50.png", labels=table.with_name("labels.csv"))
    assert main(["run", "shape", f"--source={table}", f"--cache={cache}", *flags.split()]) == 1
    assert fault in capsys.readouterr().err


def test_the_command_repeats_the_run(pipeline, table, cache, capsys):
    request = make_request(pipeline, "shape", table, not_=["checkerboard"], photos_only=True)
    main([*shlex.split(request.command(Params()))[1:], f"--cache={cache}", "--json"])
    assert json.loads(capsys.readouterr().out)["senses"] == pipeline.run(request).as_json()["senses"]


def test_a_dropped_picture_offers_its_like_and_is_asked_about_no_more(pipeline, tmp_path):
    table = write_results(tmp_path / "results.csv", searches())
    for number in range(3):
        with Image.open(file := tmp_path / f"images/ring-{number}.png") as image:
            image.point(lambda value: 255 - value).save(file)
    request = make_request(pipeline, "shape", table)
    dropped = members(pipeline.run(request), "ring shape")["ring-0"].picture.id
    pipeline.store.history.correct(request.source, "shape", [Correction(Edit.DROP_PICTURE, dropped)])
    result = pipeline.run(pipeline.corrected(request))
    assert {each.picture.hit.file for each in likes_of(result, [dropped])} == {"images/ring-1.png", "images/ring-2.png"}
    assert dropped not in [each.picture.id for each in least_sure(result)]


def test_a_threshold_replaces_the_strictness(cache, table):
    found, junk = visdis.run("shape", table, cache=cache), draw("junk", 71)[0]
    [[sense, chances]] = found.classify(junk, threshold=0)[["sense", "probabilities"]].to_numpy()
    assert found.classify(junk)["sense"].isna().all() and sense == max(chances, key=chances.get)
    with pytest.raises(VisdisError, match="from 0 to 1"):
        found.classify(junk, threshold=50)


def test_the_first_questions_are_the_least_sure_result_and_some_of_every_sense(pipeline, shape):
    result = pipeline.run(shape)
    questions = next_questions(result)
    assert questions[0] == least_sure(result)[0] and len(questions) == len(set(questions)) == len(result.results)
    assert {each.sense for each in questions[:8]} >= set(SHAPES)
