"""Links to the last run of each keyword and source."""

import threading
from typing import Any

import streamlit as st
from cachetools import LRUCache, cached

from visdis.params import PRESETS, Params
from visdis.sources.memory import PREFIX as IN_MEMORY
from visdis.sources.web import is_web
from visdis.store import Store
from visdis.store.history import Run
from visdis.ui.shared import backend, frame, gallery
from visdis.ui.shared.text import count, plain, section, source_label


def show() -> None:
    store = backend.own_store()
    runs = _latest_runs(store) if store.database.exists() else []
    if not runs:
        return
    section("Earlier runs")
    links = st.container(key="runs").grid(min_column_width=340)
    for run in gallery.page_of(runs, "runs", 12):
        about = f"{source_label(run.snapshot.source)}, {count(len(run.senses), 'sense')}, {run.time:%d %b %H:%M} UTC"
        with links:
            frame.link("Home", f"**{plain(run.snapshot.keyword)}** · {plain(about)}", _settings(run))


@cached(LRUCache(32), key=backend.store_version, lock=threading.Lock())
def _latest_runs(store: Store) -> list[Run]:
    """Return the last run of each keyword and source that a link can open, the latest first."""
    latest: dict[tuple[str, str], Run] = {}
    for run in store.history.runs():  # the latest comes first
        if run.senses and not run.snapshot.source.startswith(IN_MEMORY):
            latest.setdefault((run.snapshot.source, run.snapshot.keyword), run)
    return sorted(latest.values(), key=lambda run: run.time, reverse=True)


def _settings(run: Run) -> dict[str, Any]:
    """Return the URL's settings that open a run again."""
    settings: dict[str, Any] = {"source": run.snapshot.source, "keyword": run.snapshot.keyword, **run.settings}
    if is_web(run.snapshot.source):
        # A search that was never deepened stays a quick pass with changes, so that Reset fetches no more.
        was_quick = run.settings.get("results", Params.results) < Params.results
        depth = Params().pick(*PRESETS["quick"]) if was_quick else {"preset": "default"}
        settings = depth | settings
    for name in settings.keys() & {"add", "not"}:
        settings[name] = [backend.path_to_link(text) for text in settings[name]]
    for name in settings.keys() & {"source", "labels"}:
        settings[name] = backend.path_to_link(settings[name])
    return settings
