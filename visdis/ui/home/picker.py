"""Choosing a source, a keyword and one's own queries, or an earlier run."""

import os
import re
from pathlib import Path
from typing import Any

import streamlit as st

from visdis.encoders.hardware import has_torch
from visdis.packs.archive import SUFFIX
from visdis.params import LAYOUTS, PRESETS, Params
from visdis.sources.catalogue import SUGGESTED
from visdis.sources.files.pack import Pack
from visdis.sources.files.sample import SAMPLE
from visdis.sources.memory import PREFIX as IN_MEMORY
from visdis.sources.web import is_web, needs_key, settings
from visdis.sources.web.engine import REUSABLE
from visdis.store import Store
from visdis.store.history import Run
from visdis.types import tidy
from visdis.ui.shared import access, backend, controls, uploads, url
from visdis.ui.shared.frame import PAGES
from visdis.ui.shared.gallery import page_of
from visdis.ui.shared.sidebar import source_label
from visdis.ui.shared.text import count, plain, section

_OWN, _PACK = "own", "pack"
_LAYOUTS = dict(
    zip(LAYOUTS, ("visdis decides", "Results for queries", "Pictures with captions", "Pictures alone"), strict=True)
)
_OF_ONE_KEYWORD = ("queries", "senses", "collect", "labels", "pinned", "add", "not")
_SOURCES = {
    SAMPLE: "Sample of icons (offline)",
    "commons": "Wikimedia Commons (no key)",
    "openverse": "Openverse (no key)",
    "flickr": "Flickr",
    "google": "Google, through SerpApi",
    "bing": "Bing, through SerpApi",
    _OWN: "Your own pictures",
    _PACK: "A pack (.visdis)",
}


def pick_subject() -> None:
    """Ends the page while the user's own pictures are still to be named."""
    packs = {name: f"Pack: {Path(name).stem}" for name in backend.packs()}
    offered = packs | {name: label for name, label in _SOURCES.items() if not is_web(name) or _may_search(name)}
    spec = url.path("source", first := backend.default_source())
    kind = (
        name if (name := spec.removesuffix(REUSABLE)) in offered else _PACK if spec.lower().endswith(SUFFIX) else _OWN
    )
    source, keyword, queries = st.columns([3, 3, 4])
    bound = controls.bound(
        "source", kind, first, clears=("keyword", "layout", "preset", *PRESETS["quick"], *_OF_ONE_KEYWORD)
    )
    source.selectbox("Source", list(offered), list(offered).index(kind), format_func=offered.__getitem__, **bound)
    if spec == _PACK:
        uploads.ask("A .visdis file", [SUFFIX], "pack")
        st.stop()
    if kind == _OWN:
        uploads.ask_for_path("Folder, table or archive", "source", unset=_OWN, clears=url.SUBJECT)
        if spec == _OWN:
            st.info("Name or upload a folder for each query, a table of files with queries or captions, or any folder.")
            st.stop()
        controls.choice("Read it as", "layout", LAYOUTS, format_func=_LAYOUTS.__getitem__, width=320)
    elif is_web(kind):
        bound = controls.bound("source", spec != kind, kind="reusable", written=lambda on: kind + REUSABLE * on)
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            if kind == "commons" and not access.is_shared():
                _pick_contact()
            st.toggle("Only licences that allow reuse", spec != kind, **bound)
    with keyword:
        _pick_keyword(spec)
    if kind not in (_PACK, *packs):
        own = st.query_params.get_all("queries")
        bound = controls.bound("queries", own)
        queries.multiselect(
            "Your own queries", own, own, accept_new_options=True, placeholder="Add one to the candidates", **bound
        )


def ask_for_keyword() -> None:
    """Ends the page until there is one. The user's own pictures may be named after it."""
    if url.keyword(source := url.source()):
        return
    st.info("Type a keyword to begin." if source.live else "Which keyword are these pictures the results of?")
    if not source.live and (name := tidy(re.sub(r"[_-]", " ", source_label(source.name).partition(".")[0])[:60])):
        st.button(plain(f"Use “{name}”"), type="primary", on_click=url.update, kwargs={"keyword": name})
    st.stop()


def _may_search(service: str) -> bool:
    return has_torch() and (access.may("keys") or not needs_key(service))


def suggest_keywords() -> None:
    if not _may_search("commons"):
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="suggested"):
        st.caption("Try real photos from Wikimedia Commons:", width="content")
        for keyword in SUGGESTED:
            fresh = dict.fromkeys((*url.SUBJECT, *url.SETTINGS)) | {"source": "commons", "keyword": keyword}
            st.button(keyword, on_click=url.update, kwargs=fresh)


def show_earlier_runs() -> None:
    """The last run of each keyword and source, as links."""
    stamp = backend.stamp(store := backend.own_store())
    stored = [
        run
        for run in reversed(_runs(stamp, store) if stamp[1] else [])
        if not run.snapshot.source.startswith(IN_MEMORY)
    ]
    latest = {(run.snapshot.source, run.snapshot.keyword): run for run in stored if run.senses}
    runs = sorted(latest.values(), key=lambda run: run.time, reverse=True)
    if runs:
        section("Earlier runs")
    links = st.container(key="runs").grid(min_column_width=360)
    for run in page_of(runs, "runs", 12):
        source, keyword = run.snapshot.source, run.snapshot.keyword
        about = f"{source_label(source)}, {count(len(run.senses), 'sense')}, {run.time:%d %b %H:%M} UTC"
        links.page_link(PAGES["Home"], label=f"**{plain(keyword)}** · {plain(about)}", query_params=_link(run))


def _link(run: Run) -> dict[str, Any]:
    """A web search that was never deepened stays a quick pass with changes, so that Reset fetches no more."""
    link = {"source": run.snapshot.source, "keyword": run.snapshot.keyword, **run.settings}
    if is_web(run.snapshot.source):
        quick = run.settings.get("results", Params.results) < Params.results
        link = (Params().pick(*PRESETS["quick"]) if quick else {"preset": "default"}) | link
    link |= {name: list(map(backend.linked, link[name])) for name in ("add", "not") if name in link}
    return link | {name: backend.linked(link[name]) for name in ("source", "labels") if name in link}


def _pick_contact() -> None:
    def save() -> None:
        typed = st.session_state["contact"].strip()
        if typed and not settings.is_contact(typed):
            st.toast("Wikimedia wants an e-mail address or a URL.")
        else:
            backend.save_contact(typed)

    st.text_input(
        "Your e-mail address, for Wikimedia",
        os.environ.get("VISDIS_CONTACT", ""),
        key="contact",
        on_change=save,
        width=320,
        help="Wikimedia answers twenty times as fast to a client that names a contact. It is sent to Wikimedia alone.",
    )


def _pick_keyword(spec: str) -> None:
    known, keyword = _keywords(spec, backend.source_version(spec)), url.get("keyword")
    clears = (*_OF_ONE_KEYWORD, *url.depth(url.source()))
    if not known:
        st.text_input(
            "Keyword", keyword, placeholder="jaguar", **controls.bound("keyword", keyword, clears=clears, kind="typed")
        )
        return
    keyword = url.keyword(url.source())
    bound = controls.bound("keyword", keyword or None, clears=clears)
    options = list(dict.fromkeys(filter(None, [*known, keyword])))
    at = options.index(keyword) if keyword else None
    st.selectbox("Keyword", options, at, accept_new_options=not isinstance(url.source(), Pack), **bound)


@st.cache_data(max_entries=32, show_spinner="Reading the source")
def _keywords(spec: str, version: str) -> list[str]:
    return list(backend.pipeline().source(spec).keywords())


@st.cache_resource(max_entries=32, show_spinner=False)
def _runs(stamp: tuple[Path, int], _store: Store) -> list[Run]:
    return _store.history.runs()
