"""Every page, through Streamlit's own test runner, with the real model."""

import json
import re
from urllib.parse import parse_qsl
from zipfile import ZipFile

import pytest
from streamlit import config

import visdis
from tests.packs.released import FOLDER
from tests.servers import Reply, Web
from tests.shapes import png, searches, write_results
from tests.ui.conftest import settle
from visdis.params import PRESETS, TUNABLES
from visdis.pipeline import Stages
from visdis.pipeline.workspace import make_request
from visdis.store import Store
from visdis.types import Edit
from visdis.ui.text import plain

PAGES = [
    *((name, {}) for name in ("", "Story", "Tune", "Senses", "Saliency", "Accuracy", "Use", "Library")),
    *(("Tune", {"part": part}) for part in ("pairs", "queries")),
    *(("Senses", {"view": view}) for view in ("unsure", "scores")),
    ("Accuracy", {"part": "experiments"}),
    ("Use", {"part": "export"}),
    ("Library", {"part": "cache"}),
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


def control(widgets, name):
    return next(widget for widget in widgets if str(widget.key).startswith(f"url.{name}."))


def move(app, name, value):
    control(app.slider, name).set_value(value)
    return settle(app)


def edit(app, name):
    """Opens a sense's menu, for one run."""
    names = re.findall(r'class="vd-sense">.*?<b>([^<]+)', html(app))
    app.session_state[f"edit.{names}{name}"] = True
    return app.run()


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


def test_a_sense_is_renamed_and_that_undone(visit, pipeline, shape):
    app = edit(visit("Senses"), "ring shape")
    assert [button.label for button in app.button if "Merge" in button.label and "ring" in button.label] == []
    app.main.text_input[0].set_value("  ")
    next(button for button in app.button if button.label == "Rename").click().run()
    assert app.toast[0].value == plain("A sense needs a name.")
    app = edit(app, "ring shape")
    app.main.text_input[0].set_value("target")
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
    before, bag = names(), next(bag for bag in bags if bag.looks)
    offers(f"{bag.name}.Split")[0].click()
    settle(app)
    assert len(names()) == len(before) + len(bag.looks) - 1
    assert [button.label for button in app.sidebar.button].count("Undo") == 1
    press(app, "Undo")
    assert names() == before
    offers(f"{bag.name}.{bag.other_names[0]}")[0].click()
    settle(app)
    assert bag.other_names[0] in names() and bag.name not in names()
    press(app, "Join")
    assert len(names()) == len(before) - 1


def test_saliency_follows_opacity(visit):
    app = visit("Saliency", sense="grid shape")
    before = html(app)
    assert "4. The instance" in before
    assert html(move(app, "opacity", 0.1)) != before


def test_senses_give_a_reason_for_each_dropped_picture_and_keep_what_is_exported(visit):
    page = html(visit("Senses"))
    assert "Dropped: 2" in page and "looks like stripe shape" in page
    kept = sum(map(int, re.findall(r"Kept: (\d+)", page)))
    assert press(visit("Use", part="export"), "Prepare").get("download_button")[0].proto.label.split()[1] == str(kept)


@pytest.mark.parametrize(
    ("old", "sign"),
    {
        "Queries": "How well each candidate",
        "Explore": "senses selected",
        "Cleaning": "senses selected",
        "Compare": "needs labelled",
        "Classify": "For example",
        "Export": "The report alone",
        "Changes": "searched once",
        "Cache": "Make room",
    }.items(),
)
def test_a_released_address_opens_its_new_place_with_its_settings(visit, old, sign):
    app = visit(old, alpha=0.61)
    assert sign in words(app)
    assert all("alpha=0.61" in link.proto.query_string for link in app.sidebar.get("page_link"))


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
    assert "searched once" in words(visit("Library"))
    app = visit("Library", source=table.with_name("later.csv"))
    assert [heading.value for heading in app.subheader] == ["Arrived", "Left", "Steady"]
    assert html(app).index("dot shape") < html(app).index("grid shape")


def test_changes_follow_a_correction_of_the_earlier_search(visit, cache, table):
    visit()
    assert "grid shape" in html(app := visit("Library", source=table.with_name("later.csv")))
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


def test_searching_again_keeps_the_old_snapshot(visit):
    assert len(control(press(visit("Library"), "Search again").selectbox, "old").options) == 2


def test_export_collects_and_packs(visit):
    app = visit("Use", part="export")
    app.number_input("goal").set_value(70)
    assert "ran dry for grid shape at 20 of 70" in words(press(app, "Get them"))
    assert press(app, "Prepare").get("download_button")[0].proto.label.startswith("Download 64 pictures")


def test_an_export_says_when_it_needs_the_detector_and_a_visitor_gets_none(visit, table, monkeypatch):
    assert "613 MB" not in words(visit("Use", part="export"))
    assert "613 MB" in words(visit("Use", part="export", format="yolo"))
    monkeypatch.setenv("VISDIS_PUBLIC", "1")
    monkeypatch.setenv("VISDIS_ROOTS", str(table.parent))
    app = visit("Use", part="export", format="yolo", boxes="detector")
    assert "613 MB" not in words(app) and "detector" not in app.sidebar.code[0].value


def test_cache_cleans_only_what_can_be_recomputed(visit):
    before = visit("Library", part="cache").dataframe[0].value.iloc[0]
    after = press(visit("Library", part="cache"), "Clean").dataframe[0].value.iloc[0]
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
    for page in ("Tune", "Senses", "Use", ""):
        assert "incomplete" in words(app := visit(page, source="commons")), page
    web._faults.clear()
    assert "incomplete" not in words(press(app, "Fetch"))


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
    page = html(move(app, "top_n", 2))
    assert "” is gone" in page and set(re.findall(r'--colour:(#\w+)"><b>([^<]+)', page)) == {
        (c, n) for n, c in before.items()
    }


def test_home_says_what_became_of_the_users_own_query(visit):
    assert re.search("round shape.*ring shape", words(visit(queries="round shape")))


def test_a_public_app_lets_nobody_clean_fine_tune_or_spend_keys(visit, web, table, monkeypatch):
    monkeypatch.setenv("VISDIS_PUBLIC", "1")
    monkeypatch.setenv("VISDIS_ROOTS", str(table.parent))
    assert "Make room" not in words(visit("Library", part="cache"))
    assert "finetune" not in visit("Senses", training="finetune").sidebar.code[0].value
    assert "key" in visit(source="google").error[0].value and not web.log
    monkeypatch.setenv("VISDIS_ALLOW", "keys,upkeep")
    assert "Make room" in words(visit("Library", part="cache")) and "calls of your google quota" in words(
        visit(source="google")
    )


def test_an_upload_asks_for_its_keyword_and_a_public_app_shows_no_path(visit, cache, table, tmp_path, monkeypatch):
    monkeypatch.setenv("VISDIS_PUBLIC", "1")
    monkeypatch.setenv("VISDIS_ROOTS", str(table.parent))
    with ZipFile(file := tmp_path / "ring.zip", "w") as archive:
        archive.writestr("ring/a.png", png("ring", 0))
    app = visit()
    app.main.file_uploader[0].set_value(("ring.zip", file.read_bytes(), "application/zip"))
    assert "Which keyword" in words(settle(app)) and "keyword" not in app.query_params
    assert press(app, "Use “ring”").sidebar.code[0].value.startswith("visdis run ring --source upload:")
    shown = [words(app), str(app.query_params), *(box.value for box in app.text_input)]
    app.main.file_uploader[0].set_value(("broken.zip", b"PK", "application/zip"))
    assert settle(app).error and str(cache) not in "".join([*shown, words(app)])


def test_reset_never_deepens_a_quick_web_search(visit, web, monkeypatch):
    monkeypatch.setenv("VISDIS_ALLOW_PRIVATE", "1")
    link = visit(source="commons", alpha=0.61).run().main.get("page_link")[0]
    assert "source=commons" in link.proto.query_string
    for settings in (dict(parse_qsl(link.proto.query_string)), {"preset": "default", **PRESETS["quick"], "beta": 20}):
        assert "This is a quick pass" in words(press(visit(**settings | {"source": "commons"}), "Reset"))


def test_a_visitor_sees_the_operators_corrections_but_not_their_web_searches(visit, cache, table, monkeypatch):
    visdis.run("shape", table, cache=cache).correct(rename={"ring shape": "target"})
    Store(cache).searches.snapshot("commons", "shape", "")
    monkeypatch.setenv("VISDIS_PUBLIC", "1")
    monkeypatch.setenv("VISDIS_ROOTS", str(table.parent))
    assert "<b>target</b>" in html(visit(queries="round shape"))
    assert "nothing to compare" in words(visit("Library"))


def test_changes_reads_a_pack_at_the_settings_that_it_holds(visit, cache):
    visdis.run("shape", FOLDER / "format-1.visdis", cache=cache)
    app = visit("Library")
    assert not app.error and "stripe shape" in html(app)


def test_a_visitor_cannot_open_a_pack_of_another_backbone(visit, tmp_path, monkeypatch):
    (pack := tmp_path / "packs/a.visdis").parent.mkdir()
    with ZipFile(FOLDER / "format-1.visdis") as old, ZipFile(pack, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"dinov2-small"', b'"dinov2-base"'))
    monkeypatch.setenv("VISDIS_PUBLIC", "1")
    monkeypatch.setenv("VISDIS_ROOTS", str(pack.parent))
    assert "only packs that were made with" in words(visit(source=pack))
