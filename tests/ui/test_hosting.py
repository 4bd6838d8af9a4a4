"""The app on the web: strangers in Chromium, behind a real proxy. The browser maps every name to loopback."""

import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlencode

import pytest
from playwright.sync_api import expect

from tests.packs.released import FOLDER
from tests.ui.browser import CHROMIUM, chromium, go, open_tab, serving, settled
from tests.ui.proxy import NGINX, proxying
from visdis.ui.shared import access
from visdis.ui.shared.jobs import Jobs

ROOT = Path(__file__).parents[2]
PACK = FOLDER / "format-1.visdis"
NETWORKS = {"torch", "torchvision", "transformers", "huggingface_hub", "tqdm", "sentencepiece"}
# As if they were not installed. SciPy would take a None in sys.modules for the module itself.
HIDE_NETWORKS = f"""
from importlib.machinery import PathFinder
find_spec = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest, **more: None if name in {NETWORKS} else find_spec(name, *rest, **more)
"""
needs_both = pytest.mark.skipif(not (CHROMIUM and NGINX), reason="needs chromium and nginx")


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def rename(page, name):
    go(page, "Senses")
    settled(page)
    page.get_by_role("button", name="Edit").first.click()
    page.get_by_role("textbox", name="New name").fill(name)
    page.get_by_role("button", name="Rename").click()
    expect(page.locator(".vd-name", has_text=name).first).to_be_visible()


@pytest.mark.slow
@needs_both
def test_a_space_keeps_its_visitors_apart_and_takes_uploads_in_a_frame(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("SPACE_HOST", "ann-visdis.hf.space")
    command = json.loads(re.search(r"^CMD (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1])[:-2]
    monkeypatch.setenv("VISDIS_PACKS", str(Path(shutil.copy(PACK, tmp_path / "talk.visdis")).parent))
    with serving(*command) as address, proxying(address, tmp_path) as port:
        site = f"https://ann-visdis.hf.space:{port}"
        first = open_tab(browser, site)
        expect(first.get_by_text("“shape” has 2 visual senses")).to_be_visible()
        assert str(tmp_path) not in first.content()
        rename(first, "mine alone")
        first.reload()
        expect(first.locator(".vd-name", has_text="mine alone").first).to_be_visible()

        second = open_tab(browser, f"https://portal.example:{port}/framed?host=ann-visdis.hf.space&page=")
        framed = second.frame_locator("iframe")
        expect(framed.get_by_text("“shape” has 2 visual senses")).to_be_visible()
        expect(framed.get_by_text("mine alone")).to_have_count(0)
        framed.locator(".st-key-dropped input[type=file]").set_input_files(PACK)
        expect(framed.locator(".st-key-subject")).to_contain_text("format-1.visdis")
        assert str(tmp_path) not in unquote(second.frames[1].url + second.frames[1].content())

        [upload] = tmp_path.glob("default-cache/visitors/*/uploads/*/*.visdis")
        first.goto(f"{site}/?{urlencode({'source': upload})}")
        expect(first.get_by_text("outside the folders that may be read")).to_be_visible()


@pytest.mark.slow
@needs_both
def test_community_cloud_serves_the_sample_without_the_networks(browser, tmp_path, monkeypatch, table):
    (tmp_path / "sitecustomize.py").write_text(HIDE_NETWORKS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.chdir(ROOT)
    command = "streamlit", "run", "deploy/community_cloud.py"
    with serving(*command, port_flag="--server.port") as address, proxying(address, tmp_path) as port:
        page = open_tab(browser, f"https://ann.streamlit.app:{port}/Tune?keyword=wheel")
        expect(page.get_by_text("Accuracy (ACA)")).to_be_visible()
        go(page, "Home")
        expect(page.get_by_text("“wheel” has")).to_be_visible()
        expect(page.get_by_role("button", name="jaguar")).to_have_count(0)
        page.goto(f"https://ann.streamlit.app:{port}/?{urlencode({'source': table, 'keyword': 'shape'})}")
        expect(page.get_by_text("outside the folders that may be read")).to_be_visible()


@pytest.mark.slow
@needs_both
def test_a_visitor_keeps_their_work_where_the_host_strips_cookies(browser, tmp_path):
    with (
        serving("visdis", "app", "--public", PACK) as address,
        proxying(address, tmp_path, strips_cookies=True) as port,
    ):
        page = open_tab(browser, f"https://ann.streamlit.app:{port}")
        expect(page.get_by_text("“shape” has 2 visual senses")).to_be_visible()
        rename(page, "mine alone")
        page.reload()
        expect(page.locator(".vd-name", has_text="mine alone").first).to_be_visible()


def test_community_cloud_installs_all_but_the_networks():
    whole, small = (
        {line for line in (folder / "requirements.txt").read_text().splitlines() if line[:1].isalpha()}
        for folder in (ROOT, ROOT / "deploy")
    )
    assert small == {line for line in whole if line.partition(">")[0] not in NETWORKS}


def test_an_idle_visitors_things_expire(tmp_path):
    for name in ("idle", "busy"):
        (tmp_path / name / "uploads").mkdir(parents=True)
    os.utime(tmp_path / "idle", (0, tmp_path.stat().st_mtime - access.MAX_IDLE_SECONDS - 1))
    jobs = Jobs()
    for name in ("idle", "busy"):
        jobs.get(("result", tmp_path / name), lambda _: 1).wait()
    access.delete_idle_visitors(tmp_path, jobs)
    assert [jobs.has(("result", tmp_path / name)) for name in ("idle", "busy")] == [False, True]
    assert [folder.name for folder in tmp_path.iterdir()] == ["busy"]
