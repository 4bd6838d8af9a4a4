"""A real app server on loopback, and the moves that a user makes in Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which(os.environ.get("CHROMIUM", "chromium")) or shutil.which("chromium-browser")
PATIENCE = 150_000  # milliseconds, for a slow machine that is also busy
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH, or its path in CHROMIUM")

expect.set_options(timeout=PATIENCE)


@contextmanager
def serving(*arguments, port_flag="--port"):
    """Runs `python -m ARGUMENTS` on a free port, and yields its address."""
    port = free_port()
    with listening([sys.executable, "-m", *map(str, arguments), port_flag, str(port)], port):
        yield f"http://127.0.0.1:{port}"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def listening(command, port):
    server = subprocess.Popen(
        command, env=os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}, stdout=subprocess.DEVNULL
    )
    try:
        while not _listens(port):
            assert server.poll() is None, "the server did not start"
            time.sleep(0.05)
        yield server
    finally:
        server.kill()
        server.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
        quiet += ["--host-resolver-rules=MAP * 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)
        yield browser
        browser.close()


def open_tab(browser, address, **options):
    page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}, "ignore_https_errors": True} | options)
    page.set_default_timeout(PATIENCE)
    page.goto(address)
    return page


def settled(page):
    expect(page.locator("[data-test-script-state=notRunning]")).to_be_visible()
    expect(page.get_by_test_id("stProgress")).to_have_count(0)
    assert page.get_by_test_id("stException").all_inner_texts() == []


def go(page, name):
    settled(page)
    page.get_by_test_id("stSidebar").get_by_role("link", name=name, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name.replace("Home", "visdis"))


def show(page, part):
    settled(page)
    page.get_by_test_id("stButtonGroup").get_by_text(part, exact=True).click()


def slider(page, symbol):
    return (
        page.get_by_test_id("stSlider")
        .filter(has_text=f"({symbol})" if len(symbol) < 6 else symbol)
        .get_by_role("slider")
    )


def slide(page, symbol, key):
    settled(page)
    slider(page, symbol).press(key)
