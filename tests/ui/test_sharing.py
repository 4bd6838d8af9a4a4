"""What a shared app allows, and what a web source may cost."""

import io
import re
import shutil
from urllib.parse import parse_qsl
from zipfile import ZipFile

import streamlit
from streamlit import config

import visdis
from tests.packs.released import FOLDER
from tests.servers import Reply, Web
from tests.shapes import SENSES, png, save
from tests.ui.conftest import settle
from tests.ui.moves import html, press, words
from visdis.params import PRESETS
from visdis.store import Store
from visdis.ui.shared import access
from visdis.ui.shared.jobs import Jobs


def test_an_export_says_when_it_needs_the_detector_and_a_visitor_gets_none(visit, table, monkeypatch):
    assert "613 MB" not in words(visit("Use", part="export"))
    assert "613 MB" in words(visit("Use", part="export", format="yolo"))
    monkeypatch.setenv("VISDIS_PUBLIC", "1")
    monkeypatch.setenv("VISDIS_ROOTS", str(table.parent))
    app = visit("Use", part="export", format="yolo", boxes="detector")
    assert "613 MB" not in words(app) and "detector" not in app.sidebar.code[0].value
    assert "YOLO" not in next(box for box in app.selectbox if box.label == "Format").options


def test_nothing_that_a_visitor_downloads_holds_a_path_of_the_server(visit, table, cache, tmp_path, monkeypatch):
    monkeypatch.setenv("VISDIS_PUBLIC", "1")
    monkeypatch.setattr(access, "token", lambda: "0" * 32)
    offered = {}
    monkeypatch.setattr(streamlit, "download_button", lambda label, data, name, **_: offered.update({name: data}))
    uploads = access.visitor_folder(cache, Jobs()) / "uploads" / "0123"
    files = shutil.copytree(table.parent, tmp_path / "files", ignore=shutil.ignore_patterns("later.csv", "labels.csv"))
    (files / "images/ring-10.png").unlink()
    for kind in SENSES:
        for number in range(50, 53):
            save(tmp_path / "classes" / kind, kind, number)
    (tmp_path / "classes/ring/images/broken.png").touch()
    save(tmp_path / "dots", "dot", 10)
    source, classes, dots = (
        shutil.make_archive(str(uploads / name), "zip", tmp_path / name) for name in ("files", "classes", "dots")
    )

    app = visit("Use", part="export", source=source, labels=classes, meaning="off", **{"not": f"dots={dots}"})
    assert "Licences: not stated" in words(press(app, "Prepare"))
    press(press(app, "Make a pack"), "Download the report")
    press(visit("Audit", folder=classes), "Prepare")
    assert set(offered) == {"visdis-export.zip", "shape.visdis", "visdis-report.html", "visdis-cleaned.zip"}
    for name, file in offered.items():
        if name.endswith(".html"):
            contents = {name: file}
        else:
            archive = ZipFile(io.BytesIO(file))
            contents = {member: archive.read(member) for member in archive.namelist()}
        assert [member for member, data in contents.items() if str(cache).encode() in data] == [], name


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
    web.fail("pictures", *[None] * 50, *[Reply(b"", 503)] * 400)
    for page in ("Tune", "Senses", "Use", ""):
        assert "incomplete" in words(app := visit(page, source="commons")), page
    web._faults.clear()
    assert "incomplete" not in words(press(app, "Fetch"))


def test_a_public_app_lets_nobody_clean_fine_tune_or_spend_keys(visit, web, table, monkeypatch):
    monkeypatch.setenv("VISDIS_PUBLIC", "1")
    monkeypatch.setenv("VISDIS_ROOTS", str(table.parent))
    assert "Make room" not in words(visit("History", part="cache"))
    assert "finetune" not in visit("Senses", training="finetune").sidebar.code[0].value
    assert "key" in visit(source="google").error[0].value and not web.log
    monkeypatch.setenv("VISDIS_ALLOW", "keys,upkeep")
    assert "Make room" in words(visit("History", part="cache")) and "calls of your google quota" in words(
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
        app = press(visit(**settings | {"source": "commons"}), "Reset")
        assert set(app.query_params) == {"source", "keyword"}
    assert "quick pass" not in words(app)  # as the source has no more pictures
    app = visit(source="commons", results=20)
    assert re.search(r"This is a quick pass of \d\d pictures", words(app))
    assert press(app, "Deepen").query_params["preset"] == "default"


def test_a_visitor_sees_the_operators_corrections_but_not_their_web_searches(visit, cache, table, monkeypatch):
    visdis.run("shape", table, cache=cache).correct(rename={"ring shape": "target"})
    Store(cache).searches.snapshot("commons", "shape", "")
    monkeypatch.setenv("VISDIS_PUBLIC", "1")
    monkeypatch.setenv("VISDIS_ROOTS", str(table.parent))
    assert "<b>target</b>" in html(visit(queries="round shape"))
    assert "nothing to compare" in words(visit("History"))


def test_a_visitor_cannot_open_a_pack_of_another_backbone(visit, tmp_path, monkeypatch):
    (pack := tmp_path / "packs/a.visdis").parent.mkdir()
    with ZipFile(FOLDER / "format-1.visdis") as old, ZipFile(pack, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"dinov2-small"', b'"dinov2-base"'))
    monkeypatch.setenv("VISDIS_PUBLIC", "1")
    monkeypatch.setenv("VISDIS_ROOTS", str(pack.parent))
    assert "only packs that were made with" in words(visit(source=pack))


def test_a_visitor_cannot_name_the_servers_files_as_examples(visit, table, tmp_path, monkeypatch):
    monkeypatch.setenv("VISDIS_PUBLIC", "1")
    monkeypatch.setenv("VISDIS_ROOTS", str(table.parent))
    (secret := tmp_path / "secret.png").write_bytes(png("dot", 50))
    for link in ({"add": f"mine={secret}"}, {"not": secret}, {"not": "upload:../../../../secret.png"}):
        assert "outside the folders that may be read" in words(visit("Senses", **link))
