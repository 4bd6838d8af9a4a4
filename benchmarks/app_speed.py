"""How quickly the app answers in Chromium, beside a bare Streamlit page with one slider and one heatmap.

python -m benchmarks.app_speed

The app starts with an empty cache and no model.
"""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from benchmarks.machine import processor_name
from tests.ui.browser import chromium, open_tab, serving, settled, slider

Server = Callable[[], AbstractContextManager[str]]  # starts a server, and yields its address

STARTS = 3
LOADS = 5
SLIDER_STEPS = 4
REDRAW_GOALS = {"α": 1.3, "β": 1.3, "N": 2, "I(tq)": 2}  # times the bare page's redraw

BARE_PAGE = """
import numpy as np, plotly.graph_objects as go, streamlit as st
st.title("Bare")
alpha = st.slider("Value (α)", 0.2, 0.8, 0.6, 0.01)
st.plotly_chart(go.Figure(go.Heatmap(z=np.random.default_rng(0).random((30, 30)) - alpha)))
st.text(f"α {alpha:g}")
"""

# The selector of what each page draws last above the fold. The Home page's name in a URL is "".
LAST_PAINTED = {
    "": ".vd-card img",
    "Story": ".vd-tile img",
    "Tune": ".vd-tile img",
    "Senses": ".vd-tile img",
    "Saliency": ".vd-tile img",
    "Accuracy": ".vd-confusion",
    "Use": ".vd-bar",
    "Audit": "[data-testid=stMain] [data-testid=stAlert]",
    "History": "[data-testid=stMain] [data-testid=stAlert]",
}
LAST_PAINTED_ON_BARE_PAGE = ".heatmaplayer image"

# Makes `window.redrawn` the seconds from the next key's release until the script has run, and the browser has drawn
# two frames since.
WATCH_REDRAW = """() => { window.redrawn = new Promise((done, fail) => {
    const app = document.querySelector("[data-test-script-state]");
    let released, ran = false;
    addEventListener("keyup", () => released = performance.now(), {once: true, capture: true});
    const watcher = new MutationObserver(changes => {
        const running = app.dataset.testScriptState !== "notRunning";
        // A very quick run never shows as running, but its text changes.
        ran ||= running || changes.some(change => change.target.parentElement?.closest("[data-testid=stText]"));
        if (running || !ran || !released || document.querySelector("[data-testid=stProgress]")) return;
        watcher.disconnect();
        requestAnimationFrame(() => requestAnimationFrame(() => done((performance.now() - released) / 1000)));
    });
    const attributeFilter = ["data-test-script-state"];
    watcher.observe(app, {attributeFilter, characterData: true, childList: true, subtree: true});
    setTimeout(() => fail(new Error("the page did not redraw")), 20000);
}); }"""
TUNE_IS_IDLE = "!document.querySelector('.vd-pending, .vd-unknown:not([title])')"  # its cleaning and bands are done


def wait_until_painted(page: Page, selector: str) -> None:
    """Wait for an element, and look for it at every frame."""
    page.wait_for_function("selector => document.querySelector(selector)", arg=selector)


def seconds_to_start(page: Page, server: Server, selector: str) -> float:
    """Return the time from a server's command to its first screen."""
    start = time.perf_counter()
    with server() as address:
        page.goto(address)
        wait_until_painted(page, selector)
        return time.perf_counter() - start


def seconds_to_paint(page: Page, address: str, selector: str) -> float:
    """Return the median time to open a page by its URL, after one load that fills the caches."""
    times = []
    for _ in range(1 + LOADS):
        page.goto("about:blank")
        start = time.perf_counter()
        page.goto(address, wait_until="commit")
        wait_until_painted(page, selector)
        times.append(time.perf_counter() - start)
        settled(page)
    return median(times[1:])


def seconds_to_redraw(page: Page, symbol: str) -> float:
    """Return the median time to redraw after a step of a slider. Each step is to a value not seen before."""
    times: list[float] = []
    for _ in range(SLIDER_STEPS):
        settled(page)
        page.wait_for_function(TUNE_IS_IDLE)
        page.wait_for_timeout(1000)
        page.evaluate(WATCH_REDRAW)
        slider(page, symbol).press("ArrowLeft")
        times.append(page.evaluate("window.redrawn"))
    return median(times)


def seconds_to_switch(page: Page, keyword: str) -> float:
    """Return the time from choosing a keyword on the Home page to its senses."""
    settled(page)
    page.get_by_role("combobox", name="Keyword").fill(keyword)
    option = page.get_by_role("option", name=keyword, exact=True)
    option.wait_for()
    start = time.perf_counter()
    option.click()
    page.wait_for_function("text => document.body.textContent.includes(text)", arg=f"“{keyword}” has")
    return time.perf_counter() - start


def report_start(page: Page, bare_server: Server, folder: Path) -> None:
    """Print the time to the first screen. The two servers take turns, and the app has a new cache each time."""
    bare_times, app_times = [], []
    for turn in range(STARTS):
        app_server = partial(serving, "visdis", "app", "--cache", folder / str(turn))
        bare_times.append(seconds_to_start(page, bare_server, LAST_PAINTED_ON_BARE_PAGE))
        app_times.append(seconds_to_start(page, app_server, LAST_PAINTED[""]))
    bare, app = median(bare_times), median(app_times)
    print(f"start: bare page {bare:.1f} s, visdis {app:.1f} s, {app / bare:.2f}x (goal 3x)")


def report_switching(page: Page, address: str) -> None:
    """Print the time to switch keyword at once, and after the app has had time to prepare the others."""
    page.goto(address)
    page.wait_for_selector(LAST_PAINTED[""])
    print(f"switching keyword at once: {seconds_to_switch(page, 'glass'):.2f} s")
    page.wait_for_timeout(15_000)
    times = [seconds_to_switch(page, keyword) for keyword in ("ball", "tree", "card", "wheel", "plane")]
    print(f"switching after 15 s: {min(times):.2f} to {max(times):.2f} s (goal 1 s)")


def report_pages(page: Page, address: str, bare_seconds: float) -> None:
    """Print the time to open each page."""
    for name, selector in LAST_PAINTED.items():
        seconds = seconds_to_paint(page, f"{address}/{name}", selector)
        print(f"{name or 'Home':9} paints in {seconds:.2f} s, {seconds / bare_seconds:.2f}x")


def report_sliders(page: Page, address: str, bare_seconds: float) -> None:
    """Print the time to redraw the Tune page for each of its sliders."""
    seconds_to_paint(page, f"{address}/Tune", LAST_PAINTED["Tune"])  # the bare page was loaded as often
    for symbol, goal in REDRAW_GOALS.items():
        seconds = seconds_to_redraw(page, symbol)
        print(f"{symbol} redraws in {seconds:.2f} s, {seconds / bare_seconds:.2f}x (goal {goal}x)")


def main() -> None:
    print(processor_name())
    with tempfile.TemporaryDirectory() as folder_name, chromium() as browser:
        os.environ.update(HF_HOME=folder_name, HF_HUB_CACHE=folder_name, VISDIS_OFFLINE="1")
        folder = Path(folder_name)
        bare_script = folder / "bare.py"
        bare_script.write_text(BARE_PAGE, encoding="utf-8")
        bare_server = partial(serving, "streamlit", "run", bare_script, port_flag="--server.port")
        page = open_tab(browser, "about:blank")

        report_start(page, bare_server, folder)
        with bare_server() as address:
            bare_paint = seconds_to_paint(page, address, LAST_PAINTED_ON_BARE_PAGE)
            bare_redraw = seconds_to_redraw(page, "α")
        print(f"bare page: paints in {bare_paint:.2f} s, redraws in {bare_redraw:.2f} s")

        with serving("visdis", "app", "--cache", folder / "cache") as address:
            report_switching(page, address)
            report_pages(page, address, bare_paint)
            report_sliders(page, address, bare_redraw)


if __name__ == "__main__":
    main()
