"""How quickly the app answers in Chromium, beside a bare Streamlit page with one slider and one heatmap.

python -m benchmarks.app_speed [KEYWORD SOURCE]
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode

from tests.ui.browser import chromium, open_tab, serving, settled, slider

BARE = """
import numpy as np, plotly.graph_objects as go, streamlit as st
st.title("Bare")
alpha = st.slider("α · value", 0.2, 0.8, 0.6, 0.01)
st.plotly_chart(go.Figure(go.Heatmap(z=np.random.default_rng(0).random((30, 30)) - alpha)))
st.text(f"α {alpha:g}")
"""
# What is drawn last above the fold, on each page.
PAINTED = {
    "": ".vd-clusters img",
    "Queries": ".barlayer .point",
    "Senses": ".vd-matrix",
    "Saliency": ".vd-tile img",
    "Cleaning": ".vd-tile img",
    "Accuracy": ".heatmaplayer image",
    "Classify": ".vd-bar",
    "Compare": "[data-testid=stMain] :is([data-testid=stAlert], [data-testid=stBaseButton-primary])",
    "Changes": "[data-testid=stMain] [data-testid=stAlert]",
    "Export": ".vd-tile img",
    "Cache": "[data-testid=stDataFrame]",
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
        if (running || !ran) return;
        watcher.disconnect();
        requestAnimationFrame(() => requestAnimationFrame(() => done((performance.now() - released) / 1000)));
    });
    watcher.observe(app, {attributeFilter: ["data-test-script-state"], characterData: true, subtree: true});
    setTimeout(() => fail(new Error("the page did not redraw")), 20000);
}); }"""


def redraw(page: Any, symbol: str) -> float:
    """The median over seven steps, each to a value not seen before."""
    times = []
    for _ in range(7):
        settled(page)
        page.wait_for_timeout(300)
        page.evaluate(REDRAW)
        slider(page, symbol).press("ArrowRight")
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


def main(keyword: str = "glass", source: str = "sample") -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        (bare := Path(folder, "bare.py")).write_text(BARE, encoding="utf-8")
        page = open_tab(browser, "about:blank")
        with serving("streamlit", "run", bare, port_flag="--server.port") as address:
            bare_paint, bare_redraw = paint(page, address, ".heatmaplayer image"), redraw(page, "α")
        print(f"bare page: paints in {bare_paint:.2f} s, redraws in {bare_redraw:.2f} s")

        start, query = time.perf_counter(), urlencode({"keyword": keyword, "source": source})
        with serving("visdis", "app", "--cache", Path(folder, "cache")) as address:
            page.goto(f"{address}/?{query}")
            page.wait_for_selector(PAINTED[""])
            print(f"from starting the app to its first result: {time.perf_counter() - start:.1f} s")
            for name, selector in PAINTED.items():
                seconds = paint(page, f"{address}/{name}?{query}", selector)
                print(f"{name or 'Home':9} paints in {seconds:.2f} s, {seconds / bare_paint:.2f}x")
            paint(page, f"{address}/Senses?{query}", PAINTED["Senses"])
            for symbol in "αβλγ":
                seconds = redraw(page, symbol)
                print(f"{symbol} redraws in {seconds:.2f} s, {seconds / bare_redraw:.2f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
