"""visdis as users install it: outside the checkout, with the dependencies borrowed from this environment."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.ui.browser import CHROMIUM, chromium, open_tab, serving

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    shutil.unpack_archive(next(folder.glob("*.whl")), folder / "site", "zip")
    return folder / "site"


@pytest.fixture(autouse=True)
def _elsewhere(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))


def test_the_wheel_carries_the_sample_and_keeps_its_cache_outside(site):
    script = "import visdis.sources.files.sample as s, visdis.store as t; print(s.FOLDER); print(t.default_folder())"
    sample, cache = map(Path, subprocess.check_output([sys.executable, "-c", script], text=True).splitlines())
    assert sample.is_relative_to(site) and not cache.is_relative_to(site)
    shipped, kept = ({file.name for file in folder.glob("pictures/*")} for folder in (sample, ROOT / "visdis/sample"))
    assert shipped == kept != set()


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH, or its path in CHROMIUM")
@pytest.mark.slow
def test_the_wheels_app_runs_with_its_pages_and_its_theme(cache, table):
    with serving("visdis", "app", "--cache", cache) as address, chromium() as browser:
        page = open_tab(browser, f"{address}/Senses?source={table}&keyword=shape")
        expect(page.get_by_text("3 senses selected")).to_be_visible()
        expect(page.get_by_test_id("stSidebarNav")).to_have_count(0)  # which config.toml turns off
