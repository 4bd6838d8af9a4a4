"""How quickly the app answers in Chromium, beside a bare Streamlit page with one slider and one heatmap.

python -m benchmarks.app_speed

The app starts with an empty cache and no model.
"""

import os
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.machine import processor_name
from tests.ui.browser import chromium, open_tab, serving, settled, slider

BARE = """
import numpy as np, plotly.graph_objects as go, streamlit as st
st.title("Bare")
alpha = st.slider("Value (α)", 0.2, 0.8, 0.6, 0.01)
st.plotly_chart(go.Figure(go.Heatmap(z=np.random.default_rng(0).random((30, 30)) - alpha)))
st.text(f"α {alpha:g}")
"""
# What is drawn last above the fold, on each page.
PAINTED = {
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
# From the key's release until the script has run, and the browser has drawn two frames since.
REDRAW = """() => { window.redrawn = new Promise((done, fail) => {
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


def redraw(page: Any, symbol: str) -> float:
    """The median over four steps, each to a value not seen before."""
    times = []
    for _ in range(4):
        settled(page)
        page.wait_for_function("!document.querySelector('.vd-pending, .vd-unknown:not([title])')")  # the bands
        page.wait_for_timeout(1000)
        page.evaluate(REDRAW)
        slider(page, symbol).press("ArrowLeft")
        times.append(page.evaluate("window.redrawn"))
    return median(times)


def paint(page: Any, address: str, selector: str) -> float:
    """The median of five loads by URL, after one that fills the caches."""
    times = []
    for _ in range(6):
        page.goto("about:blank")
        start = time.perf_counter()
        page.goto(address, wait_until="commit")
        page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
        times.append(time.perf_counter() - start)
        settled(page)
    return median(times[1:])


def started(page: Any, selector: str, *command: Any, port_flag: str = "--port") -> float:
    start = time.perf_counter()
    with serving(*command, port_flag=port_flag) as address:
        page.goto(address)
        page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
        return time.perf_counter() - start


def switch(page: Any, keyword: str) -> float:
    settled(page)
    page.get_by_role("combobox", name="Keyword").fill(keyword)
    page.get_by_role("option", name=keyword, exact=True).wait_for()
    start = time.perf_counter()
    page.get_by_role("option", name=keyword, exact=True).click()
    page.wait_for_function("text => document.body.textContent.includes(text)", arg=f"“{keyword}” has")
    return time.perf_counter() - start


def main() -> None:
    print(processor_name())
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        os.environ.update(HF_HOME=folder, HF_HUB_CACHE=folder, VISDIS_OFFLINE="1")
        (bare := Path(folder, "bare.py")).write_text(BARE, encoding="utf-8")
        page, starts = open_tab(browser, "about:blank"), []
        for turn in range(3):
            theirs = started(page, ".heatmaplayer image", "streamlit", "run", bare, port_flag="--server.port")
            starts.append((theirs, started(page, PAINTED[""], "visdis", "app", "--cache", f"{folder}/{turn}")))
        theirs, ours = map(median, zip(*starts, strict=True))
        print(f"start: bare page {theirs:.1f} s, visdis {ours:.1f} s, {ours / theirs:.2f}x (goal 3x)")
        with serving("streamlit", "run", bare, port_flag="--server.port") as address:
            bare_paint, bare_redraw = paint(page, address, ".heatmaplayer image"), redraw(page, "α")
        print(f"bare page: paints in {bare_paint:.2f} s, redraws in {bare_redraw:.2f} s")

        with serving("visdis", "app", "--cache", Path(folder, "cache")) as address:
            page.goto(address)
            page.wait_for_selector(PAINTED[""])
            print(f"switching keyword at once: {switch(page, 'glass'):.2f} s")
            page.wait_for_timeout(15_000)
            times = [switch(page, keyword) for keyword in ("ball", "tree", "card", "wheel", "plane")]
            print(f"switching after 15 s: {min(times):.2f} to {max(times):.2f} s (goal 1 s)")
            for name, selector in PAINTED.items():
                seconds = paint(page, f"{address}/{name}", selector)
                print(f"{name or 'Home':9} paints in {seconds:.2f} s, {seconds / bare_paint:.2f}x")
            paint(page, f"{address}/Tune", PAINTED["Tune"])
            for symbol, goal in {"α": 1.3, "β": 1.3, "N": 2, "I(tq)": 2}.items():
                seconds = redraw(page, symbol)
                print(f"{symbol} redraws in {seconds:.2f} s, {seconds / bare_redraw:.2f}x (goal {goal}x)")


if __name__ == "__main__":
    main()
