"""Choosing a source, a keyword and one's own queries, or an earlier run."""

import os
from pathlib import Path

import streamlit as st

from visdis.errors import VisdisError
from visdis.params import PRESETS
from visdis.sources.catalogue import NAMES
from visdis.sources.files.sample import SAMPLE
from visdis.sources.files.tables import TABLE_SUFFIXES
from visdis.sources.web import settings
from visdis.sources.web.engine import REUSABLE
from visdis.store.history import Run
from visdis.ui import backend, controls, url
from visdis.ui.frame import HOME, source_label
from visdis.ui.gallery import page_of
from visdis.ui.text import count, plain

_OWN = "own"
_OF_ONE_KEYWORD = ("queries", "senses", "collect", "labels")
_SOURCES = {
    SAMPLE: "Sample of icons (offline)",
    "commons": "Wikimedia Commons (no key)",
    "openverse": "Openverse (no key)",
    "flickr": "Flickr",
    "google": "Google, through SerpApi",
    "bing": "Bing, through SerpApi",
    _OWN: "Your own pictures",
}


def pick_subject() -> None:
    """Ends the page while the user's own pictures are still to be named."""
    spec = url.get("source", SAMPLE)
    kind = name if (name := spec.removesuffix(REUSABLE)) in NAMES else _OWN
    source, keyword, queries = st.columns([3, 3, 4])
    bound = controls.bound("source", kind, SAMPLE, clears=("keyword", "preset", *PRESETS["quick"], *_OF_ONE_KEYWORD))
    source.selectbox("Source", list(_SOURCES), format_func=_SOURCES.__getitem__, **bound)
    if kind == _OWN:
        pick_path("Folder, table or ZIP on this computer", "source", "" if spec == _OWN else spec, unset=_OWN)
        if spec == _OWN:
            st.info("Name or upload a folder for each query, a table of files with queries or captions, or any folder.")
            st.stop()
    elif kind != SAMPLE:
        other = {"source": kind if spec != kind else kind + REUSABLE}
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            if kind == "commons" and not backend.is_shared():
                _pick_contact()
            st.toggle("Only licences that allow reuse", spec != kind, on_change=url.update, kwargs=other)
    with keyword:
        _pick_keyword(spec)
    own = st.query_params.get_all("queries")
    queries.multiselect(
        "Your own queries",
        own,
        accept_new_options=True,
        placeholder="Add one to the candidates",
        **controls.bound("queries", own),
    )


def pick_path(label: str, name: str, value: str, unset: str = "") -> None:
    """A path typed in, or a file uploaded, into the URL."""
    typed, uploaded = st.columns([6, 2], vertical_alignment="bottom")
    bound = controls.bound(name, value, prefix="path")
    typed.text_input(
        label, key=bound["key"], on_change=lambda: url.update(**{name: st.session_state[bound["key"]].strip() or unset})
    )
    with uploaded.popover("Upload", icon=":material/upload:", width="stretch"):
        key = f"upload.{name}"

        def save() -> None:
            try:
                if upload := st.session_state[key]:
                    url.update(**{name: str(backend.save_upload(upload))})
            except VisdisError as fault:
                st.toast(plain(str(fault)))

        st.file_uploader("A ZIP, or a table of URLs", [".zip", *TABLE_SUFFIXES], key=key, on_change=save)


def show_earlier_runs() -> None:
    """The last run of each keyword and source, as links."""
    stored = reversed(_runs(backend.store_stamp()))
    latest = {(run.snapshot.source, run.snapshot.keyword): run for run in stored if run.senses}
    runs = sorted(latest.values(), key=lambda run: run.time, reverse=True)
    links = st.grid(min_column_width=360)
    for run in page_of(runs, "runs", 12):
        source, keyword = run.snapshot.source, run.snapshot.keyword
        about = f"{source_label(source)}, {count(len(run.senses), 'sense')}, {run.time:%d %b %H:%M} UTC"
        link = {"source": source, "keyword": keyword, "preset": "default", **run.settings}
        links.page_link(HOME, label=f"**{plain(keyword)}** · {plain(about)}", query_params=link)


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
        help="Wikimedia answers twenty times as fast to a client that names a contact. It is sent with every request.",
    )


def _pick_keyword(spec: str) -> None:
    known, keyword = _keywords(spec, backend.source_version(spec)), url.get("keyword")
    clears = (*_OF_ONE_KEYWORD, *url.depth(url.source()))
    if not known:
        st.text_input(
            "Keyword", placeholder="jaguar", **controls.bound("keyword", keyword, clears=clears, prefix="typed")
        )
        return
    keyword = keyword or (known[0] if spec == SAMPLE else "")
    bound = controls.bound("keyword", keyword or None, clears=clears)
    st.selectbox(
        "Keyword", list(dict.fromkeys(filter(None, [*known, keyword]))), None, accept_new_options=True, **bound
    )


@st.cache_data(max_entries=32, show_spinner="Reading the source")
def _keywords(spec: str, version: str) -> list[str]:
    return list(backend.pipeline().source(spec).keywords())


@st.cache_resource(max_entries=1, show_spinner=False)
def _runs(stamp: tuple[Path, int]) -> list[Run]:
    return backend.pipeline().store.history.runs()
