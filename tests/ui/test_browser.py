"""The app as its users meet it: a cold server, Chromium, the sample and the real model."""

import csv
import io
import re
import shutil
import socket
import zipfile
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.auditing.classes import write_classes
from tests.shapes import searches, write_results
from tests.ui.browser import chromium, go, needs_chromium, open_tab, serving, settled, show, slide, slider

pytestmark = [pytest.mark.slow, pytest.mark.reopens_store, needs_chromium]

POSITION = "(e) => e.getBoundingClientRect().top + document.querySelector('[data-testid=stMain]').scrollTop"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(autouse=True)
def _close_tabs(browser):
    """An open tab goes on asking after its jobs, which slows every later test."""
    yield
    for context in browser.contexts:
        context.close()


@pytest.fixture(scope="module")
def address(warm_cache, tmp_path_factory):
    """Its cache knows the shapes, and nothing of the sample."""
    cache = shutil.copytree(warm_cache, tmp_path_factory.mktemp("app") / "cache")
    with serving("tests.ui.remembering", "app", "--cache", cache) as started:
        yield started


def test_from_a_cold_start_through_every_page(browser, address):
    page, hosts = open_tab(browser, "about:blank"), set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    page.goto(address)
    expect(page.get_by_text(re.compile(r"“mouse” has \d visual senses"))).to_be_visible()
    expect(page.get_by_test_id("stSidebar").get_by_role("link")).to_have_count(9)

    go(page, "Tune")
    expect(page.get_by_text("At α = 0.6,")).to_be_visible()
    settled(page)
    position = slider(page, "β").evaluate(POSITION)
    slide(page, "α", "Home")
    expect(page.get_by_text("At α = 0.2,")).to_be_visible()
    assert slider(page, "β").evaluate(POSITION) == position
    expect(page.locator(".vd-panel .vd-tile").first).to_be_in_viewport()
    slide(page, "β", "Home")
    expect(page.get_by_text("β = 10 sets the penalty")).to_be_visible()
    page.locator(".vd-cell").nth(3).click()
    expect(page.locator(".vd-pair")).to_be_visible()
    page.locator(".vd-theta button").first.click()
    expect(page).to_have_url(re.compile("pair=.*pair=.*query="))
    slide(page, "I(tq)", "Home")
    expect(page.get_by_text("Its 1 probe picture", exact=True)).to_be_visible()
    settled(page)
    page.locator(".vd-detail .vd-tile").first.click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    settled(page)
    page.get_by_role("button", name="Advanced").click()
    expect(page.get_by_text("Backbone", exact=True)).to_be_visible()
    page.keyboard.press("Escape")

    for name, signs in {
        "Story": {"": "1 of 7"},
        "Senses": {"": "Select all", "Scores": "Bag loss"},
        "Saliency": {"": "4. The instance"},
        "Accuracy": {"": "Pictures scored", "Against other methods": "Run it"},
        "Use": {"": "For example", "Export": "Prepare the ZIP"},
        "Audit": {"": "Name or upload"},
        "History": {"": "searched once", "Cache": "Make room"},
    }.items():
        go(page, name)
        for part, sign in signs.items():
            if part:
                show(page, part)
            expect(page.get_by_text(sign).first).to_be_visible()
    go(page, "Tune")
    expect(page).to_have_url(re.compile(r"/Tune\?.*alpha=0\.2"))
    expect(slider(open_tab(browser, page.url), "β")).to_have_value("10")
    assert hosts - {None} == {"127.0.0.1"}


def test_a_correction_survives_a_reload_and_reaches_the_export(browser, address, table):
    page = open_tab(browser, f"{address}/Senses?{urlencode({'source': table, 'keyword': 'shape'})}")
    expect(page.get_by_text("Dropped: 2")).to_be_visible()
    settled(page)
    best = page.locator("button.vd-tile").first
    file = best.get_attribute("title")
    best.click()
    page.get_by_role("button", name="Drop", exact=True).click()
    expect(page.get_by_text("you dropped it")).to_be_visible()
    page.reload()
    expect(page.get_by_text("you dropped it")).to_be_visible()

    go(page, "Use")
    show(page, "Export")
    page.get_by_role("button", name="Prepare the ZIP").click()
    with page.expect_download() as download:
        page.get_by_role("button", name=re.compile(r"Download \d+ pictures")).click()
    with zipfile.ZipFile(download.value.path()) as archive:
        rows = csv.DictReader(io.StringIO(archive.read("manifest.csv").decode("utf-8-sig")))
        assert [file in row.values() for row in rows if row["reason"] == "you dropped it"] == [True]

    settled(page)
    with page.expect_download() as report:
        page.get_by_role("button", name="Download the report").click()
    assert report.value.path().read_text(encoding="utf-8").lower().startswith("<!doctype html>")

    # On a slow link, another browser's redraws come between the click and the request for the file.
    other = open_tab(browser, f"{address}/Audit")
    for _ in range(3):
        expect(other.get_by_text("Name or upload")).to_be_visible()
        settled(other)
        other.reload()
    assert [page.request.get(each.value.url).status for each in (download, report)] == [200, 200]
    other.close()


def test_four_sessions_never_see_each_others(browser, address, tmp_path):
    pages = {}
    for number in range(4):
        keyword, alpha = f"thing{number}", f"0.{61 + number}"
        found = {query.replace("shape", keyword): pictures for query, pictures in searches().items()}
        settings = {"source": write_results(tmp_path / f"{keyword}.csv", found), "keyword": keyword, "alpha": alpha}
        settings["meaning"] = "off"
        pages[keyword, alpha] = open_tab(browser, f"{address}/Tune?{urlencode(settings)}")
    for (keyword, alpha), page in pages.items():
        expect(page.get_by_text(f"At α = {alpha},")).to_be_visible()
        settled(page)
        assert set(re.findall(r"thing\d", page.inner_text("body"))) == {keyword}
        page.close()


@pytest.mark.parametrize(("host", "status"), [("localhost", b"101"), ("elsewhere.example", b"403")])
def test_the_host_header_is_checked(address, host, status):
    request = (
        f"GET /_stcore/stream HTTP/1.1\r\nHost: {host}\r\nOrigin: http://{host}\r\nUpgrade: websocket\r\n"
        "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dmlzZGlzIHRlc3Qga2V5IQ==\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", urlsplit(address).port), timeout=30) as connection:
        connection.sendall(request.encode())
        assert connection.recv(64).split()[1] == status


def test_one_action_is_one_step_back(browser, address, table):
    page = open_tab(browser, f"{address}/Tune?{urlencode({'source': table, 'keyword': 'shape'})}")
    expect(page.get_by_text("At α = 0.6,")).to_be_visible()
    slide(page, "α", "End")
    expect(page.get_by_text("At α = 0.8,")).to_be_visible()
    settled(page)
    page.get_by_role("button", name="Reset settings").click()
    expect(page.get_by_text("At α = 0.6,")).to_be_visible()
    for alpha in ("0.8", "0.6"):
        settled(page)
        page.go_back()
        expect(page.get_by_text(f"At α = {alpha},")).to_be_visible()
        expect(slider(page, "α")).to_have_value(alpha)


def test_on_a_phone_the_sidebar_gives_way_and_the_senses_stay_in_sight(browser, address):
    page = open_tab(browser, f"{address}/Story", viewport={"width": 390, "height": 760})
    settled(page)
    page.get_by_test_id("stExpandSidebarButton").click()
    go(page, "Tune")
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
    expect(page.locator(".vd-tile").first).to_be_visible()
    slider(page, "β").scroll_into_view_if_needed()
    expect(page.locator(".vd-tile").first).to_be_in_viewport()


def test_forgetting_closes_its_dialog_and_leaves_the_other_keywords(browser, address, tmp_path):
    for keyword in ("first", "second"):
        source = write_results(tmp_path / f"{keyword}.csv", {keyword: searches()["shape"]})
        page = open_tab(browser, f"{address}/?{urlencode({'source': source, 'keyword': keyword, 'meaning': 'off'})}")
        expect(page.get_by_text("What the search returns")).to_be_visible()
    go(page, "History")
    show(page, "Cache")
    settled(page)
    heading = page.get_by_text(re.compile(r"MB for \d+ keywords"))
    before = int(heading.inner_text().split()[-2])
    page.get_by_role("combobox", name="Keyword").fill("second")
    page.get_by_role("option", name="second").click()
    settled(page)
    page.get_by_role("button", name="Forget").click()
    page.get_by_role("button", name="Forget it for good").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_text(f"MB for {before - 1} keyword")).to_be_visible()
    expect(page).not_to_have_url(re.compile("second"))  # it was the open keyword


def test_many_pictures_are_selected_and_become_a_sense(browser, address, table):
    source = shutil.copy(table, table.with_name("explored.csv"))
    page = open_tab(browser, f"{address}/Senses?{urlencode({'source': source, 'keyword': 'shape'})}")
    tiles = page.locator(".vd-pickable", has_text="none of these").locator("[data-pick]")
    expect(tiles.first).to_be_visible()
    settled(page)
    tiles.first.click()
    expect(page.get_by_text("1 picture selected")).to_be_visible()
    tiles.nth(2).click(modifiers=["Shift"])
    expect(page.get_by_text("3 pictures selected")).to_be_visible()
    settled(page)
    page.get_by_role("combobox", name="Where to").fill("noise")
    page.get_by_role("option", name="noise").click()
    page.get_by_role("button", name="Make it a sense").click()
    expect(page.locator(".vd-sense", has_text="noise")).to_be_visible()
    expect(page.get_by_text(re.compile(r"^Kept: [3-6]$"))).to_be_visible()  # the queries hold three more


def test_a_confirmed_picture_is_asked_about_no_more(browser, address, table):
    source = shutil.copy(table, table.with_name("asked.csv"))
    page = open_tab(browser, f"{address}/Senses?{urlencode({'source': source, 'keyword': 'shape', 'view': 'unsure'})}")
    first = page.locator("[data-pick]").first
    id, sense = first.get_attribute("data-pick"), first.inner_text().partition("?")[0]
    settled(page)
    first.click()
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator(f"[data-pick='{id}']")).to_have_count(0)
    settled(page)
    page.get_by_role("button", name="1 correction").click()
    expect(page.get_by_text(f"Put 1 picture in {sense}")).to_be_visible()


def test_an_audit_is_reviewed_in_bulk(browser, address, tmp_path):
    page = open_tab(browser, f"{address}/Audit?{urlencode({'folder': write_classes(tmp_path / 'set')})}")
    expect(page.get_by_text("1 in the wrong class, 1 in no class")).to_be_visible()
    settled(page)
    page.locator(".vd-pickable", has_text="In no class").get_by_role("button", name="Select all").click()
    page.get_by_role("button", name="Keep as it is").click()
    expect(page.get_by_text("1 in the wrong class, 1 near duplicate")).to_be_visible()
    settled(page)
    page.locator("div.vd-tile", has_text="Its original. Stays in").wait_for()
    page.locator(".vd-pickable", has_text="In the wrong class").get_by_role("button", name="Select all").click()
    page.get_by_role("button", name="Drop", exact=True).click()
    expect(page.get_by_role("button", name="Undo")).to_have_count(2)
    settled(page)
    page.get_by_role("button", name="Undo").last.click()
    expect(page.get_by_role("button", name="Undo")).to_have_count(1)
    expect(page.get_by_text("Left out", exact=True)).to_be_visible()
    page.get_by_role("button", name="Prepare the ZIP").click()
    expect(page.get_by_role("button", name="Download 36 pictures")).to_be_visible()
