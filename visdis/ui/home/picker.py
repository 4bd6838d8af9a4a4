"""The search box, with the choice of a source and of one's own queries."""

import os
import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from visdis.encoders.hardware import has_torch
from visdis.packs.archive import SUFFIX
from visdis.params import LAYOUTS, PRESETS
from visdis.sources.catalogue import SUGGESTED
from visdis.sources.files.sample import SAMPLE
from visdis.sources.web import is_web, needs_key, settings
from visdis.sources.web.engine import REUSABLE
from visdis.types import tidy
from visdis.ui.home import library
from visdis.ui.shared import access, backend, controls, uploads, url
from visdis.ui.shared.text import plain, source_label

# These two stand in the URL as the source until a file has been named.
_OWN_PICTURES = "own"
_PACK = "pack"

_SOURCES = {
    SAMPLE: "Sample of icons (offline)",
    "commons": "Wikimedia Commons (no key)",
    "openverse": "Openverse (no key)",
    "flickr": "Flickr",
    "google": "Google, through SerpApi",
    "bing": "Bing, through SerpApi",
    _OWN_PICTURES: "Your own pictures",
    _PACK: "A pack (.visdis)",
}
_LAYOUT_TITLES = {
    "auto": "visdis decides",
    "queries": "Results for queries",
    "captions": "Pictures with captions",
    "pictures": "Pictures alone",
}
_SETTINGS_OF_ONE_KEYWORD = ("queries", "senses", "collect", "labels", "pinned", "add", "not")
_SETTINGS_OF_ONE_SOURCE = ("layout", "preset", *PRESETS["quick"], *_SETTINGS_OF_ONE_KEYWORD)


def show() -> None:
    """Let the user choose what to search for, and where. End the page until both are known."""
    spec = url.path("source", backend.default_source())
    with st.container(key="search"):
        keyword_column, source_column, queries_column = st.columns([6, 3, 2], vertical_alignment="center")
    with source_column:
        kind = _pick_source(spec)
    if spec == _PACK:
        uploads.ask("A .visdis file", [SUFFIX], "pack")
        st.stop()
    if kind == _OWN_PICTURES:
        _pick_own_pictures(spec, keyword_column)
    elif is_web(kind):
        _pick_web_options(spec, kind)

    source = url.source()
    with keyword_column:
        _pick_keyword(spec)
    if source.can_fetch:
        with queries_column:
            _pick_own_queries()
    if kind != _OWN_PICTURES:
        _offer_real_photos(url.keyword(source), is_live=source.live)
    library.show(source, has_keyword=bool(url.keyword(source)))
    if not url.keyword(source):
        _ask_for_keyword(source.name, is_live=source.live)


def _pick_source(spec: str) -> str:
    """Show the select box of sources, and return the option that the URL's source falls under."""
    titles = {name: f"Pack: {Path(name).stem}" for name in backend.packs()}
    titles |= {name: title for name, title in _SOURCES.items() if not is_web(name) or _may_search(name)}
    kind = spec.removesuffix(REUSABLE)
    if kind not in titles:
        kind = _PACK if spec.lower().endswith(SUFFIX) else _OWN_PICTURES
    st.selectbox(
        "Source",
        list(titles),
        list(titles).index(kind),
        format_func=titles.__getitem__,
        label_visibility="collapsed",
        **controls.bound("source", kind, backend.default_source(), clears=("keyword", *_SETTINGS_OF_ONE_SOURCE)),
    )
    return kind


def _may_search(service: str) -> bool:
    return has_torch() and (access.may("keys") or not needs_key(service))


def _pick_own_pictures(spec: str, keyword_column: DeltaGenerator) -> None:
    # A keyword that was typed before any file was named is meant for that file.
    clears = _SETTINGS_OF_ONE_KEYWORD if spec == _OWN_PICTURES else url.SUBJECT
    uploads.ask_for_path("Folder, table or archive", "source", unset=_OWN_PICTURES, clears=clears)
    if spec == _OWN_PICTURES:
        with keyword_column:
            _type_keyword(clears=())
        st.info("Name or upload any folder of photos, a folder for each query, or a table of files with captions.")
        st.stop()
    controls.choice("Read it as", "layout", LAYOUTS, format_func=_LAYOUT_TITLES.__getitem__, width=320)


def _pick_web_options(spec: str, service: str) -> None:
    is_reusable = spec != service
    bound = controls.bound("source", is_reusable, kind="reusable", to_url=lambda on: service + (REUSABLE if on else ""))
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        if service == "commons" and not access.is_shared():
            _pick_contact()
        st.toggle("Only licences that allow reuse", is_reusable, **bound)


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
    source = url.source()
    clears = (*_SETTINGS_OF_ONE_KEYWORD, *url.depth_settings(source))
    known = _keywords(spec, backend.source_version(spec))
    if not known:
        _type_keyword(clears)
        return
    keyword = url.keyword(source)
    options = known if not keyword or keyword in known else [*known, keyword]
    st.selectbox(
        "Keyword",
        options,
        options.index(keyword) if keyword else None,
        placeholder="Type a word, or choose one",
        accept_new_options=source.can_fetch,
        label_visibility="collapsed",
        **controls.bound("keyword", keyword or None, clears=clears),
    )


def _type_keyword(clears: Collection[str]) -> None:
    keyword = url.get("keyword")
    bound = controls.bound("keyword", keyword, clears=clears, kind="typed")
    st.text_input("Keyword", keyword, placeholder="Type a word, such as jaguar", label_visibility="collapsed", **bound)


@lru_cache(maxsize=32)
def _keywords(spec: str, version: str) -> list[str]:
    with st.spinner("Reading the source"):
        return list(backend.pipeline().source(spec).keywords())


def _pick_own_queries() -> None:
    queries = url.get_all("queries")
    label = f"Your queries ({len(queries)})" if queries else "Your queries"
    with st.popover(label, type="tertiary", width="stretch"):
        st.multiselect(
            "Phrases to try as senses, besides those that visdis finds",
            queries,
            queries,
            accept_new_options=True,
            placeholder="Type one, such as mouse trap",
            **controls.bound("queries", queries),
        )


def _offer_real_photos(keyword: str, *, is_live: bool) -> None:
    """Show buttons that each start a search of real photos with one click."""
    if not _may_search("commons"):
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="chips-photos"):
        if keyword and not is_live:
            st.caption(plain(f"See “{keyword}” in real photos:"), width="content")
            _offer_search("Wikimedia Commons", "commons", keyword, icon=":material/public:")
            _offer_search("Your own folder", _OWN_PICTURES, keyword, icon=":material/folder_open:")
            st.space("small")
        st.caption("Try on Commons:", width="content")
        for suggestion in SUGGESTED:
            if suggestion != keyword:
                _offer_search(suggestion, "commons", suggestion)


def _offer_search(label: str, source: str, keyword: str, icon: str | None = None) -> None:
    fresh = {**dict.fromkeys((*url.SUBJECT, *url.SETTINGS)), "source": source, "keyword": keyword}
    st.button(label, icon=icon, on_click=url.update, kwargs=fresh)


def _ask_for_keyword(source_name: str, *, is_live: bool) -> None:
    """End the page with a request for a keyword. The user's own files may be named after it."""
    if is_live:
        st.info("Type a keyword to begin.")
        st.stop()
    st.info("Which keyword are these pictures the results of?")
    stem = source_label(source_name).partition(".")[0]
    guess = tidy(re.sub(r"[_-]", " ", stem)[:60])
    if guess:
        st.button(plain(f"Use “{guess}”"), type="primary", on_click=url.update, kwargs={"keyword": guess})
    st.stop()
