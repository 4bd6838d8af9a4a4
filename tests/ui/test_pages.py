"""Every page, through Streamlit's own test runner, with the real model."""

import json
import re
from zipfile import ZipFile

import pytest
from streamlit import config

import visdis
from tests.packs.released import FOLDER
from tests.servers import Reply, Web
from tests.shapes import png, searches, write_results
from tests.ui.conftest import settle
from visdis.params import TUNABLES
from visdis.store import Store
from visdis.types import Edit
from visdis.ui.text import plain

PAGES = [
    "",
    "Story",
    "Tune",
    "Explore",
    "Queries",
    "Senses",
    "Saliency",
    "Cleaning",
    "Accuracy",
    "Classify",
    "Compare",
    "Changes",
    "Export",
    "Cache",
]


def html(app):
    return "".join(element.proto.body for element in app.get("html"))


def words(app):
    """What the page says, without Markdown's escapes."""
    kinds = ("header", "subheader", "markdown", "caption", "info", "warning", "error")
    return " ".join(e.value for kind in kinds for e in getattr(app, kind)).replace("\\", "").replace("\u2060", "")


def charts(app):
    return [json.loads(chart.proto.spec) for chart in app.get("plotly_chart")]


def drawings(app):
    return "".join(str(json.loads(each.proto.json)) for each in app.get("bidi_component") if each.proto.json)


def press(app, label):
    next(button for button in app.button if button.label.startswith(label)).click()
    return settle(app)


def move(app, name, value):
    app.slider(f"url.{name}").set_value(value)
    return settle(app)


def test_home_shows_the_senses_and_the_run(visit):
    app = visit()
    assert "has 3 visual senses" in words(app)
    assert all(f"<b>{name} shape</b>" in html(app) for name in ("ring", "stripe", "grid"))
    assert "vd-map" in html(visit("Explore", view="map"))
    assert any("shape" in link.proto.label for link in app.get("page_link"))


def test_queries_follow_n_and_the_probes(visit):
    app = visit("Queries", groups="off")
    assert "N = 30 cuts none" in words(app)
    thetas = app.dataframe[0].value["Matches (θ)"]
    assert sum(move(app, "top_n", 3).dataframe[0].value["Goes on"]) == 3
    assert sum(move(app, "probes", 2).dataframe[0].value["Matches (θ)"]) < sum(thetas)


def test_senses_give_reasons_and_follow_alpha(visit):
    app = visit("Senses")
    reasons = dict(re.findall(r"<b>([^<]+)</b><small>([^<]+)</small>", html(app)))
    assert reasons["round shape"].startswith("shows the same as ring shape")
    assert reasons["dot shape"] == "too few of the results show it"
    assert "At α = 0.2," in words(move(app, "alpha", 0.2))


def test_settings_go_into_the_url_and_the_command_and_reset(visit):
    app = move(visit("Senses", beta=40), "alpha", 0.7)
    assert "--alpha 0.7 --beta 40" in app.sidebar.code[0].value
    assert all("alpha=0.7" in link.proto.query_string for link in app.sidebar.get("page_link"))
    assert set(press(app, "Reset").query_params) == {"source", "keyword"}
    assert app.slider("url.beta").value == 30


def test_a_bad_value_in_a_link_gives_way_to_the_default(visit):
    app = visit("Senses", alpha="nan", beta="steep", selection="best")
    assert (app.slider("url.alpha").value, app.slider("url.beta").value) == (0.6, 30)
    assert len(app.toast) == 3


def test_a_sense_is_renamed_and_that_undone(visit, pipeline, shape):
    app = visit("Senses")
    app.main.selectbox[0].set_value("ring shape")
    app.main.text_input[0].set_value("target")
    assert "<b>target</b>" in html(press(app, "Rename"))
    assert [correction.edit for correction in pipeline.corrected(shape).corrections] == [Edit.RENAME]
    assert "<b>target</b>" not in html(press(app, "Undo"))


def test_saliency_follows_opacity(visit):
    app = visit("Saliency", sense="grid shape")
    before = html(app)
    assert "4. The instance" in before
    assert html(move(app, "opacity", 0.1)) != before


def test_cleaning_gives_a_reason_for_each_dropped_picture(visit):
    app = visit("Cleaning", sense="ring shape")
    assert "Dropped: 2" in words(app)
    assert "looks like stripe shape" in html(app) and "seems to show something else" in html(app)


def test_accuracy_is_only_called_aca_with_labels(visit, table):
    assert visit("Accuracy").metric[0].label == "Agreement"
    app = visit("Accuracy", labels=table.with_name("labels.csv"), sweeps="α × β")
    assert (app.metric[0].label, app.metric[0].value) == ("ACA", "100.0%")
    assert len(charts(app)[-1]["data"][0]["text"]) == 5


def test_classify_sorts_uploads_and_explains_the_unreadable(visit):
    app = visit("Classify")
    files = [("a.png", png("grid", 70), "image/png"), ("b.png", png("junk", 71), "image/png")]
    app.file_uploader[0].set_value([*files, ("c.jpg", b"<html></html>", "image/jpeg")])
    page = html(settle(app))
    assert page.index("<b>grid shape</b>") < page.index("<b>none of these</b>")
    assert "c.jpg was skipped: not a picture (HTML)" in words(app)


def test_compare_needs_labels_and_charts_an_experiment(visit, table):
    assert "needs labelled pictures" in words(visit("Compare"))
    app = visit("Compare", labels=table.with_name("labels.csv"), experiment="pooling")
    assert list(app.dataframe[0].value["Variant"]) == ["max", "mean", "log"]


def test_changes_show_what_arrived_and_left(visit, table):
    assert "searched once" in words(visit("Changes"))
    app = visit("Changes", source=table.with_name("later.csv"))
    assert [heading.value for heading in app.subheader] == ["Arrived", "Left", "Steady"]
    assert html(app).index("dot shape") < html(app).index("grid shape")


def test_searching_again_keeps_the_old_snapshot(visit):
    assert len(press(visit("Changes"), "Search again").selectbox("url.old").options) == 2


def test_export_collects_and_packs(visit):
    app = visit("Export")
    app.number_input("goal").set_value(70)
    assert "ran dry for grid shape at 20 of 70" in words(press(app, "Get them"))
    assert press(app, "Prepare").get("download_button")[0].proto.label.startswith("Download 64 pictures")


def test_cache_cleans_only_what_can_be_recomputed(visit):
    before = visit("Cache").dataframe[0].value.iloc[0]
    after = press(visit("Cache"), "Clean").dataframe[0].value.iloc[0]
    assert before["Can be recomputed"] > after["Can be recomputed"] == 0
    assert after["Searches and pictures"] == before["Searches and pictures"]


@pytest.mark.parametrize("end", ["low", "high"])
def test_every_page_stands_every_slider_at_its_end(visit, end):
    ends = {name: getattr(about, end) for name, about in TUNABLES.items() if not about.choices and about.high}
    for page in PAGES:
        app = visit(page, **ends)
        assert not app.error and "nan" not in words(app).lower().split(), page


@pytest.mark.parametrize("found", [{"shape": [("ring", 0)]}, {"shape": [], "ring shape": [("ring", 0)] * 4}])
def test_every_page_explains_degenerate_data(visit, tmp_path, found):
    source = write_results(tmp_path / "few.csv", found)
    for page in PAGES:
        assert not visit(page, source=source).error, page
    assert re.search("No query was found|too few pictures", words(visit(source=source)))


def test_queries_stay_text(visit, tmp_path):
    query = "<img src=x> ![a](http://127.0.0.1/a) :smile: shape"
    found = {query if name == "grid shape" else name: pictures for name, pictures in searches().items()}
    source = write_results(tmp_path / "odd.csv", found)
    assert "&lt;img src=x&gt;" in html(app := visit("Senses", source=source))
    assert "&lt;img src=x&gt;" in drawings(app)
    others = (html(visit(page, source=source, step=3)) for page in ("Queries", "Story", "Tune", "Explore"))
    assert "<img src=x" not in html(app) + drawings(app) + "".join(others)
    assert "![" not in plain(query) and ":smile" not in plain(query)


def test_a_missing_source_is_a_plain_message(visit):
    assert "There is no readable file" in words(visit("Senses", source="/no/such.csv"))


def test_a_shared_app_reads_only_its_operators_folders(visit, table, monkeypatch):
    config.set_option("server.address", "0.0.0.0")
    try:
        assert "outside the folders that may be read" in words(visit("Senses"))
        monkeypatch.setenv("VISDIS_ROOTS", str(table.parent))
        assert "3 senses selected" in words(visit("Senses"))
    finally:
        config.set_option("server.address", "127.0.0.1")


def test_a_metered_source_asks_before_it_spends(visit, monkeypatch):
    with Web({}) as web:
        for name, value in web.environment().items():
            monkeypatch.setenv(name, value)
        app = visit(source="google")
        assert "calls of your google quota" in words(app) and not web.log
        press(app, "Go ahead")
        assert web.log


def test_an_incomplete_result_says_so_on_every_page_and_one_button_heals_it(visit, web, monkeypatch):
    monkeypatch.setenv("VISDIS_ALLOW_PRIVATE", "1")
    web.fail("pictures", *[None] * 70, *[Reply(b"", 503)] * 400)
    for page in ("Senses", "Cleaning", "Export", ""):
        assert "incomplete" in words(app := visit(page, source="commons")), page
    web._faults.clear()
    assert "incomplete" not in words(press(app, "Fetch"))


def test_labels_are_saved_as_they_are_given_and_can_be_cleared(visit, pipeline, shape):
    def labels():
        return sorted(correction.value for correction in pipeline.corrected(shape).edits(Edit.LABEL))

    app = visit("Accuracy")
    app.main.toggle[0].set_value(True)
    press(settle(app), "Accept 24 suggestions")
    assert labels() == sorted(["ring shape", "stripe shape", "grid shape"] * 8)
    assert (app.metric[0].label, app.metric[0].value) == ("ACA", "100.0%")
    app.main.selectbox[0].set_value(None)
    settle(app)
    assert labels().count("ring shape") == 7


def test_the_story_is_computed_from_the_run(visit, table):
    app, said = visit("Story", labels=table.with_name("labels.csv")), []
    for step in range(7):
        said += re.findall(r'class="vd-say">([^<]+)', html(press(app, "Next") if step else app))
    assert len(said) == 7 and "gives 27 pictures" in said[0] and "finds 3 meanings" in said[1]
    assert said[5] == "Of 12 labelled pictures that it never learned from, it sorts 12 rightly."


def test_a_pinned_setting_stands_beside_the_present_one(visit):
    app = press(visit("Tune", groups="off"), "Pin")
    assert (
        app.query_params["pinned"] in ("0.6_30_30_5", ["0.6_30_30_5"]) and app.metric[0].label == "Held-out agreement"
    )
    before = dict(map(reversed, re.findall(r'--colour:(#\w+)"><b>([^<]+)', html(app))))
    page = html(move(app, "top_n", 2))
    assert "Went" in page and set(re.findall(r'--colour:(#\w+)"><b>([^<]+)', page)) == {
        (c, n) for n, c in before.items()
    }


def test_home_says_what_became_of_the_users_own_query(visit):
    assert re.search("round shape.*ring shape", words(visit(queries="round shape")))


def test_a_public_app_lets_nobody_clean_fine_tune_or_spend_keys(visit, web, table, monkeypatch):
    monkeypatch.setenv("VISDIS_PUBLIC", "1")
    monkeypatch.setenv("VISDIS_ROOTS", str(table.parent))
    assert not visit("Cache").button
    assert "finetune" not in visit("Senses", training="finetune").sidebar.code[0].value
    assert "key" in visit(source="google").error[0].value and not web.log
    monkeypatch.setenv("VISDIS_ALLOW", "keys,upkeep")
    assert visit("Cache").button and "calls of your google quota" in words(visit(source="google"))


def test_a_visitor_sees_the_operators_corrections_but_not_their_web_searches(visit, cache, table, monkeypatch):
    visdis.run("shape", table, cache=cache).correct(rename={"ring shape": "target"})
    Store(cache).searches.snapshot("commons", "shape", "")
    monkeypatch.setenv("VISDIS_PUBLIC", "1")
    monkeypatch.setenv("VISDIS_ROOTS", str(table.parent))
    assert "<b>target</b>" in html(visit(queries="round shape"))
    assert "nothing to compare" in words(visit("Changes"))


def test_changes_reads_a_pack_at_the_settings_that_it_holds(visit, cache):
    visdis.run("shape", FOLDER / "format-1.visdis", cache=cache)
    app = visit("Changes")
    assert not app.error and "stripe shape" in html(app)


def test_a_visitor_cannot_open_a_pack_of_another_backbone(visit, tmp_path, monkeypatch):
    (pack := tmp_path / "packs/a.visdis").parent.mkdir()
    with ZipFile(FOLDER / "format-1.visdis") as old, ZipFile(pack, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"dinov2-small"', b'"dinov2-base"'))
    monkeypatch.setenv("VISDIS_PUBLIC", "1")
    monkeypatch.setenv("VISDIS_ROOTS", str(pack.parent))
    assert "only packs that were made with" in words(visit(source=pack))
