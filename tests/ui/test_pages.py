"""Every page, through Streamlit's own test runner, with the real model."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pytest

import visdis
from scripts.find_slider_examples import decides
from tests.auditing.classes import write_classes
from tests.packs.released import FOLDER
from tests.shapes import png, searches, write_results
from tests.ui.conftest import settle
from tests.ui.moves import bars, charts, colours, control, drawings, html, move, press, words
from visdis.cli import build_parser, flags
from visdis.evaluation.accuracy import aca
from visdis.evaluation.claims import read_claims
from visdis.params import PRESETS, TUNABLES
from visdis.pipeline.stages import Stages
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.ui.senses.picture_map import snap_to_grid
from visdis.ui.shared.gallery import is_in_colour
from visdis.ui.shared.text import plain
from visdis.ui.story import accuracy_sentence
from visdis.ui.tune.bands import examples
from visdis.ui.tune.chart import format_d

PAGES = [
    *((name, {}) for name in ("", "Story", "Tune", "Senses", "Saliency", "Accuracy", "Use", "History")),
    *(("Senses", {"view": view}) for view in ("unsure", "scores")),
    ("Accuracy", {"part": "experiments"}),
    ("Use", {"part": "export"}),
    ("History", {"part": "cache"}),
]


def test_home_shows_the_senses_and_the_run(visit):
    app = visit()
    assert "has 3 visual senses" in words(app)
    assert all(f"<b>{name} shape</b>" in html(app) for name in ("ring", "stripe", "grid"))
    assert [button.label for button in app.button if str(button.key).startswith("absent.")] == ["dot shape"]
    assert "vd-map" in html(visit("Senses", view="map"))
    assert any("shape" in link.proto.label for link in app.get("page_link"))


def test_tunes_bars_follow_n_and_the_probes_and_mark_what_changed(visit):
    app = visit("Tune", groups="off", query="ring shape")
    compared, others = bars(app)
    assert "N = 30 cuts none" in drawings(app) and "Its 5 probe pictures" in html(app)
    assert len(compared) > 2 and "dot shape" in others
    assert sum(bars(move(app, "probes", 2))[0].values()) < sum(compared.values())
    assert "Its 2 probe pictures" in html(app) and "I(tq) 5 → 2" in html(app) and "<em>-" in drawings(app)
    assert len(bars(move(app, "top_n", 2))[0]) == 2
    assert re.search("N 30 → 2: .*” is gone", html(app)) and "vd-left-out vd-changed" in drawings(app)


def test_a_sense_that_n_cuts_off_joins_no_other_and_tune_says_so(visit, cache):
    app = visit("Tune", source="sample", keyword="mouse", top_n=2)
    assert re.search("N = 2 cuts off .*“mouse face”", html(app))
    pipeline = open_pipeline(cache)
    bags = Stages(pipeline, make_request(pipeline, "mouse").but(top_n=2)).selection.bags
    assert len(bags) == 2 and not [each for bag in bags for each in bag.pictures if "face" in each.hit.title]


def test_the_samples_rows_begin_with_its_coloured_icons(visit, cache):
    page = html(visit("Senses", source="sample", keyword="mouse"))
    first_row = page[page.index("<b>computer mouse</b>") : page.index("Dropped")]
    in_colour = [is_in_colour(cache, picture_id) for picture_id in re.findall(r'data-pick="(\w+)"', first_row)]
    assert in_colour == [True] * 4 + [False] * 10


def test_tune_gives_reasons_and_follows_alpha(visit):
    app = visit("Tune", pair=["ring shape", "round shape"])
    reasons = dict(re.findall(r"<li><span>([^<]+)</span>: ([^<]+)</li>", html(app)))
    assert reasons["round shape"].startswith("shows the same as ring shape")
    assert reasons["dot shape"] == "not in these results."
    assert "is under α = 0.6, so they count as synonyms" in html(app)
    assert "At α = 0.2," in words(move(app, "alpha", 0.2)) and "vd-earlier" in drawings(app)


def test_a_value_of_d_fits_its_cell():
    values = (0.996, 0.0, -0.5, -3.21, -9.97, -152.0, -18_568.0, -5.1e7, -2e17)
    assert list(map(format_d, values)) == ["1.00", "0.00", "−0.50", "−3.2", "−10", "−152", "−19k", "−51M", "−200P"]


@pytest.mark.slow
def test_each_slider_decides_where_tune_says_that_it_does(tmp_path):
    """If this fails, run `python -m scripts.find_slider_examples`."""
    pipeline = open_pipeline(tmp_path)
    assert set(examples()) == {"alpha", "beta", "probes"}
    for name, settings in examples().items():
        assert settings is None or decides(pipeline, make_request(pipeline, **settings), name), name


def test_one_switch_sets_the_papers_method_beside_the_improved_one(visit, pipeline, shape):
    app = visit("Tune")
    control(app.toggle, "paper").set_value(True)
    page = html(settle(app))
    as_printed = Stages(pipeline, shape.but(**PRESETS["literal"])).selection.bags
    shown = re.findall(r"<b>([^<]+)", "".join(re.findall(r'class="vd-other">(.*?)class="vd-present"', page)))
    assert sorted(shown) == sorted(bag.name for bag in as_printed) and "Improved: 3 senses" in page


def test_an_outlier_does_not_squeeze_the_maps_groups_together():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(0, 1, (24, 2)), rng.normal((12, 0), 1, (23, 2)), [(900, 900)]])
    cells = snap_to_grid(points)
    assert len(np.unique(cells, axis=0)) == 48
    assert cells[:24, 0].max() < cells[24:47, 0].min() and np.ptp(cells[:47, 0]) > 0.8 * cells[:, 0].max()


def test_the_command_keeps_a_senses_name_whole(pipeline, shape):
    request = replace(shape, senses=("bear (brown, polar)", '12" record', "cat"))
    arguments = build_parser().parse_args(shlex.split(request.command(shape.params))[1:])
    assert flags.request_from(arguments, pipeline, "shape").senses == request.senses


def test_settings_go_into_the_url_and_the_command_and_reset(visit):
    app = move(visit("Tune", beta=40), "alpha", 0.7)
    assert "--alpha 0.7 --beta 40" in app.sidebar.code[0].value
    assert all("alpha=0.7" in link.proto.query_string for link in app.sidebar.get("page_link"))
    assert set(press(app, "Reset").query_params) == {"source", "keyword"}
    assert control(app.slider, "beta").value == 30


def test_a_late_browser_cannot_bring_back_what_was_reset(visit):
    app = move(visit("Tune"), "alpha", 0.7)
    late = app._tree.get_widget_states()
    press(app, "Reset")._run(late)
    assert "alpha" not in app.query_params and control(app.slider, "alpha").value == 0.6


def test_a_bad_value_in_a_link_gives_way_to_the_default(visit):
    app = visit("Tune", alpha="nan", beta="steep", selection="best")
    assert (control(app.slider, "alpha").value, control(app.slider, "beta").value) == (0.6, 30)
    assert "no valid value for alpha, beta and selection" in words(app)


@pytest.mark.parametrize("setting", ["add", "not"])
def test_a_definition_that_keeps_every_page_from_opening_can_be_taken_back(visit, tmp_path, setting):
    app = visit(**{setting: f"gone={tmp_path / 'gone'}"}, alpha=0.61)
    assert app.error and "visual senses" not in words(app)
    assert "has 3 visual senses" in words(press(app, "Forget what was added"))
    assert set(app.query_params) == {"source", "keyword", "alpha"}


def test_saliency_follows_opacity(visit):
    app = visit("Saliency", sense="grid shape")
    before = html(app)
    assert "4. The instance" in before
    assert html(move(app, "opacity", 0.1)) != before


def test_accuracy_is_only_called_aca_with_labels(visit, table):
    assert visit("Accuracy").metric[0].label == "Agreement"
    app = visit("Accuracy", labels=table.with_name("labels.csv"), sweeps="α × β")
    assert (app.metric[0].label, app.metric[0].value) == ("ACA", "100.0%")
    assert len(charts(app)[-1]["data"][0]["text"]) == 5


def test_classify_sorts_uploads_and_explains_the_unreadable(visit):
    app = visit("Use")
    files = [("a.png", png("grid", 70), "image/png"), ("b.png", png("junk", 71), "image/png")]
    app.file_uploader[0].set_value([*files, ("c.jpg", b"<html></html>", "image/jpeg")])
    page = html(settle(app))
    assert page.index("<b>grid shape</b>") < page.index("<b>none of these</b>")
    cards = [re.findall(r"<span>([^<]+)</span><span>(\d+)%", card) for card in page.split('class="vd-name"')[1:]]
    assert [card[0][0] for card in cards] == ["grid shape", "none of these"]
    assert all(sum(int(share) for _, share in card) <= 101 for card in cards)
    assert "c.jpg was skipped: not a picture (HTML)" in words(app)
    assert all("classify=" in link.proto.query_string for link in app.sidebar.get("page_link"))
    reloaded = visit("Use", classify=app.query_params["classify"])
    assert html(reloaded) == page and "For example" in words(press(reloaded, "Clear 3 pictures"))


def test_compare_needs_labels_and_charts_an_experiment(visit, table):
    assert "needs labelled pictures" in words(visit("Accuracy", part="experiments"))
    app = visit("Accuracy", part="experiments", labels=table.with_name("labels.csv"), experiment="pooling")
    assert list(app.dataframe[0].value["Variant"]) == ["max", "mean", "log"]


def test_changes_show_what_arrived_and_left(visit, table):
    assert "searched once" in words(visit("History"))
    app = visit("History", source=table.with_name("later.csv"))
    assert [heading.value for heading in app.subheader] == ["Arrived", "Left", "Steady"]
    assert html(app).index("dot shape") < html(app).index("grid shape")


def test_searching_again_keeps_the_old_snapshot(visit):
    assert len(control(press(visit("History"), "Search again").selectbox, "old").options) == 2


def test_export_collects_and_packs(visit):
    app = visit("Use", part="export")
    app.number_input("goal").set_value(70)
    assert "ran dry for grid shape at 20 of 70" in words(press(app, "Get them"))
    [button] = press(app, "Prepare").get("download_button")
    assert button.proto.label.startswith("Download 64 pictures") and button.proto.ignore_rerun


@pytest.mark.reopens_store
def test_cache_cleans_only_what_can_be_recomputed(visit):
    before = visit("History", part="cache").dataframe[0].value.iloc[0]
    after = press(visit("History", part="cache"), "Clean").dataframe[0].value.iloc[0]
    assert before["Can be recomputed"] > after["Can be recomputed"] == 0
    assert after["Searches and pictures"] == before["Searches and pictures"]


@pytest.mark.parametrize("end", ["low", "high"])
def test_every_page_stands_every_slider_at_its_end(visit, end):
    ends = {name: getattr(about, end) for name, about in TUNABLES.items() if not about.choices and about.high}
    for page, part in PAGES:
        app = visit(page, **part, **ends)
        figures = " ".join(metric.value for metric in app.metric)
        shown = re.sub(r'src="[^"]+"', "", words(app) + html(app) + drawings(app) + figures)
        assert not app.error and not re.findall(r"\b(?:nan|inf)\b", shown, re.IGNORECASE), page


@pytest.mark.parametrize("found", [{"shape": [("ring", 0)]}, {"shape": [], "ring shape": [("ring", 0)] * 4}])
def test_every_page_explains_a_run_with_no_sense(visit, tmp_path, found):
    source = write_results(tmp_path / "few.csv", found)
    for page, part in PAGES:
        app = visit(page, **part, source=source)
        assert not app.error, page
        assert page == "History" or "There are too few pictures" in words(app) + html(app), (page, part)


def test_queries_stay_text(visit, tmp_path):
    query = "<img src=x> ![a](http://127.0.0.1/a) :smile: shape"
    found = {query if name == "grid shape" else name: pictures for name, pictures in searches().items()}
    source = write_results(tmp_path / "odd.csv", found)
    assert "&lt;img src=x&gt;" in html(app := visit("Tune", source=source, query=query, pair=[query, "ring shape"]))
    assert "&lt;img src=x&gt;" in drawings(app)
    pages = ["", "Story", "Tune", "Senses"]
    apps = (visit(page, source=source, step=3, pinned="0.2_30_30_5") for page in pages)
    others = (html(each) + drawings(each) for each in apps)
    assert "<img src=x" not in html(app) + drawings(app) + "".join(others)
    assert "![" not in plain(query) and ":smile" not in plain(query)


def test_an_audit_asks_which_column_holds_the_classes(visit, tmp_path):
    rows = [(kind, n) for kind in ("ring", "grid") for n in range(10, 22)]
    for kind, n in rows:
        (tmp_path / f"{kind[0]}{n}.png").write_bytes(png(kind, n))
    lines = (f"{kind[0]}{n}.png,{kind},{['north', 'south'][n % 2]}" for kind, n in rows)
    (tmp_path / "set.csv").write_text("\n".join(["file,pattern,site", *lines]))
    app = visit("Audit", folder=tmp_path / "set.csv")
    assert [button.label for button in app.main.button] == ["pattern", "site"]
    assert "Of 24 files in 2 classes: no fault found" in words(press(app, "pattern"))


def test_the_audit_page_keeps_its_set_open_and_lists_earlier_ones(visit, tmp_path):
    app = visit("Audit", folder=write_classes(tmp_path / "patterns"))
    del app.query_params["folder"]  # as when another page links here
    assert re.findall(r"\d+ files", words(settle(app.run()))) == ["41 files"]
    assert "Earlier audits" in words(press(app, "Open another set"))
    assert "Of 41 files" in words(press(app, "patterns"))


def test_a_missing_source_is_a_plain_message(visit):
    assert "There is no readable file" in words(visit("Senses", source="/no/such.csv"))


def test_the_story_is_computed_from_the_run(visit, table, pipeline, shape):
    app, said = visit("Story", labels=table.with_name("labels.csv")), []
    for step in range(7):
        said += re.findall(r'class="vd-say">([^<]+)', html(press(app, "Next") if step else app))
    assert len(said) == 7 and "gives 27 pictures" in said[0] and "finds 3 senses" in said[1]
    assert said[5] == "Tested on 12 pictures that it never learned from, it sorts 12 rightly."
    searches_made = sum(not query.is_group for query in pipeline.analyse(shape).top)
    assert f"compared {searches_made} narrower phrases" in said[2]
    names = re.findall(r'<span title="([^"]+)', html(visit("Story", step=6, labels=table.with_name("labels.csv"))))
    assert sorted(names) == sorted(pipeline.run(shape).names)


def test_the_story_does_not_count_none_of_these_as_right(pipeline, shape, table):
    accuracy = aca(pipeline.run(replace(shape, labels=str(table.with_name("labels.csv")))))
    first, *others = accuracy.answers
    refused = replace(first, prediction=replace(first.prediction, sense=None))
    sentence = accuracy_sentence(replace(accuracy, answers=(refused, *others)))
    assert sentence.endswith("it sorts 11 rightly, and calls 1 “none of these”.")


def test_a_pinned_setting_stands_beside_the_present_one_and_colours_stay(visit):
    app = press(visit("Tune", groups="off"), "Pin")
    assert all("pinned=0.6_30_30_5" in link.proto.query_string for link in app.sidebar.get("page_link"))
    assert re.findall(r'class="vd-kind vd-(\w+)', html(app)) == ["same"]
    before = colours(app)
    assert "” is gone" in html(move(app, "top_n", 2)) and colours(app) == before
    assert colours(visit("Tune", groups="off", top_n=2)) < before  # as in a link that someone else opens


def test_home_says_what_became_of_the_users_own_query(visit):
    assert re.search("round shape.*ring shape", words(visit(queries="round shape")))


def test_changes_reads_a_pack_at_the_settings_that_it_holds(visit, cache):
    visdis.run("shape", FOLDER / "format-1.visdis", cache=cache)
    app = visit("History")
    assert not app.error and "stripe shape" in html(app)


def test_the_papers_claims_show_at_once(visit):
    app = visit("Accuracy", part="paper")
    assert len(charts(app)) == len(read_claims()) and "the interval decides the verdict" in words(app)
    by_claim = dict(zip((claim.text for claim in read_claims()), charts(app), strict=True))
    assert [series["name"] for series in by_claim["A deeper backbone is better"]["data"]] == [
        "As in the paper",
        "Improved",
    ]
    assert by_claim["ACA is stable in α and β"]["layout"]["xaxis"]["ticktext"][:5] == ["10", "20", "30", "40", "50"]


def test_a_link_to_a_deleted_upload_shows_no_path(visit, cache):
    message = words(visit(source="upload:0123/gone.zip"))
    assert "upload is no longer here" in message and str(cache) not in message
