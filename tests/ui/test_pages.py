"""Every page, through Streamlit's own test runner, with the real model."""

import re

import pytest

import visdis
from tests.auditing.classes import write_classes
from tests.packs.released import FOLDER
from tests.shapes import png, searches, write_results
from tests.ui.conftest import settle
from tests.ui.moves import charts, control, drawings, html, move, press, words
from visdis.evaluation.claims import read_claims
from visdis.params import TUNABLES
from visdis.ui.shared.text import plain

PAGES = [
    *((name, {}) for name in ("", "Story", "Tune", "Senses", "Saliency", "Accuracy", "Use", "History")),
    *(("Tune", {"part": part}) for part in ("pairs", "queries")),
    *(("Senses", {"view": view}) for view in ("unsure", "scores")),
    ("Accuracy", {"part": "experiments"}),
    ("Use", {"part": "export"}),
    ("History", {"part": "cache"}),
]


def test_home_shows_the_senses_and_the_run(visit):
    app = visit()
    assert "has 3 visual senses" in words(app)
    assert all(f"<b>{name} shape</b>" in html(app) for name in ("ring", "stripe", "grid"))
    assert "vd-map" in html(visit("Senses", view="map"))
    assert any("shape" in link.proto.label for link in app.get("page_link"))


def test_queries_follow_n_and_the_probes(visit):
    app = visit("Tune", part="queries", groups="off")
    assert "N = 30 cuts none" in words(app)
    thetas = app.dataframe[0].value["Matches (θ)"]
    assert sum(move(app, "top_n", 3).dataframe[0].value["Goes on"]) == 3
    assert sum(move(app, "probes", 2).dataframe[0].value["Matches (θ)"]) < sum(thetas)


def test_senses_give_reasons_and_follow_alpha(visit):
    app = visit("Tune", part="pairs")
    reasons = dict(re.findall(r"<b>([^<]+)</b><small>([^<]+)</small>", html(app)))
    assert reasons["round shape"].startswith("shows the same as ring shape")
    assert reasons["dot shape"] == "too few of the results show it"
    assert "At α = 0.2," in words(move(visit("Tune"), "alpha", 0.2))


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
    assert press(app, "Prepare").get("download_button")[0].proto.label.startswith("Download 64 pictures")


def test_a_download_does_not_redraw_the_page_and_so_lose_its_file(visit):
    buttons = press(visit("Use", part="export"), "Prepare").get("download_button")
    assert len(buttons) >= 2 and all(button.proto.ignore_rerun for button in buttons)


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
        assert not app.error and "nan" not in words(app).lower().split(), page


@pytest.mark.parametrize("found", [{"shape": [("ring", 0)]}, {"shape": [], "ring shape": [("ring", 0)] * 4}])
def test_every_page_explains_degenerate_data(visit, tmp_path, found):
    source = write_results(tmp_path / "few.csv", found)
    for page, part in PAGES:
        assert [error.value for error in visit(page, **part, source=source).error] == [], page
    assert re.search("No query was found|too few pictures", words(visit(source=source)))


def test_queries_stay_text(visit, tmp_path):
    query = "<img src=x> ![a](http://127.0.0.1/a) :smile: shape"
    found = {query if name == "grid shape" else name: pictures for name, pictures in searches().items()}
    source = write_results(tmp_path / "odd.csv", found)
    assert "&lt;img src=x&gt;" in html(app := visit("Tune", part="pairs", source=source))
    assert "&lt;img src=x&gt;" in drawings(app)
    pages = [("Tune", "queries"), ("Story", ""), ("Tune", ""), ("Senses", "")]
    apps = (visit(page, part=part, source=source, step=3, pinned="0.2_30_30_5") for page, part in pages)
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
    assert "Of 41 files" in words(settle(app.run()))
    assert "Earlier audits" in words(press(app, "Open another set"))
    assert "Of 41 files" in words(press(app, "patterns"))


def test_a_missing_source_is_a_plain_message(visit):
    assert "There is no readable file" in words(visit("Senses", source="/no/such.csv"))


def test_the_story_is_computed_from_the_run(visit, table, pipeline, shape):
    app, said = visit("Story", labels=table.with_name("labels.csv")), []
    for step in range(7):
        said += re.findall(r'class="vd-say">([^<]+)', html(press(app, "Next") if step else app))
    assert len(said) == 7 and "gives 27 pictures" in said[0] and "finds 3 meanings" in said[1]
    assert said[5] == "Tested on 12 pictures that it never learned from, it sorts 12 rightly."
    searches_made = sum(query.group is None for query in pipeline.analyse(shape).top)
    assert f"compared {searches_made} narrower searches" in said[2]
    bars = re.findall(r'<span title="([^"]+)', html(visit("Story", step=6, labels=table.with_name("labels.csv"))))
    assert sorted(bars) == sorted(pipeline.run(shape).names)


def test_a_pinned_setting_stands_beside_the_present_one(visit):
    app = press(visit("Tune", groups="off"), "Pin")
    assert all("pinned=0.6_30_30_5" in link.proto.query_string for link in app.sidebar.get("page_link"))
    assert re.findall(r'class="vd-kind vd-(\w+)', html(app)) == ["same"] and "Held-out agreement" in words(app)
    before = dict(map(reversed, re.findall(r'--colour:(#\w+)"><b>([^<]+)', html(app))))
    page = html(move(app, "top_n", 3))
    assert "” is gone" in page and set(re.findall(r'--colour:(#\w+)"><b>([^<]+)', page)) == {
        (c, n) for n, c in before.items()
    }


def test_home_says_what_became_of_the_users_own_query(visit):
    assert re.search("round shape.*ring shape", words(visit(queries="round shape")))


def test_changes_reads_a_pack_at_the_settings_that_it_holds(visit, cache):
    visdis.run("shape", FOLDER / "format-1.visdis", cache=cache)
    app = visit("History")
    assert not app.error and "stripe shape" in html(app)


def test_the_papers_claims_show_at_once(visit):
    app = visit("Accuracy", part="paper")
    assert len(charts(app)) == len(read_claims()) and "Max pooling is best" in words(app)
