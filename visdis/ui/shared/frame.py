"""What every page has around it: the title, the sidebar, and plain messages for faults."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from visdis.environment import APP_FOLDER
from visdis.errors import VisdisError
from visdis.packs.archive import SUFFIX
from visdis.ui.shared import access, backend, inspector, scripts, sidebar, uploads, url
from visdis.ui.shared.text import listed, plain
from visdis.ui.shared.view import View

_PAGES = {
    "Home": ("streamlit_app.py", "home"),
    "Story": ("pages/1_Story.py", "slideshow"),
    "Tune": ("pages/2_Tune.py", "tune"),
    "Senses": ("pages/3_Senses.py", "photo_library"),
    "Saliency": ("pages/4_Saliency.py", "center_focus_strong"),
    "Accuracy": ("pages/5_Accuracy.py", "target"),
    "Use": ("pages/6_Use.py", "download"),
    "Audit": ("pages/7_Audit.py", "fact_check"),
    "History": ("pages/8_History.py", "history"),
}
_ICON = scripts.STATIC_FOLDER / "icon.svg"
_COOKIE_SECONDS = 7 * 86400


@contextmanager
def page(title: str, sentence: str) -> Iterator[None]:
    """Draw the frame of a page. A VisdisError from its body becomes a message."""
    _show_fixed_parts(title, sentence)
    with _redrawing():
        yield


def fragment_page(title: str, sentence: str, show_body: Callable[[], None]) -> None:
    """Draw a page whose widgets rerun only its body and the sidebar, so that its sliders answer sooner."""

    @st.fragment
    def redraw() -> None:
        with _redrawing():
            show_body()

    _show_fixed_parts(title, sentence)
    redraw()


def _show_fixed_parts(title: str, sentence: str) -> None:
    """Draw the parts of the frame that no setting changes."""
    st.set_page_config(title if title == "visdis" else f"{title} · visdis", _ICON, "wide", 240)
    st.html(scripts.STATIC_FOLDER / "style.css")
    st.logo(str(_ICON), size="large")
    with st.sidebar.container(key="dropped"):
        _run_page_script()
        uploads.ask("A dropped pack", [SUFFIX], "dropped.pack")
    with st.container(gap=None, key="opening"):
        st.title(title, anchor=False)
        st.markdown(sentence)


@contextmanager
def _redrawing() -> Iterator[None]:
    """Bring the URL up to date and draw the links that carry it, and then let a page's body be drawn."""
    backend.begin_redraw()
    with backend.jobs().redrawing():
        url.begin_redraw()
        settings = url.carried()
        with st.sidebar.container(gap="xsmall"):
            for name, (_, icon) in _PAGES.items():
                link(name, name, settings, icon=f":material/{icon}:", width="stretch")
        with faults_explained():
            yield


def link(page_name: str, label: str, settings: Mapping[str, Any], **extras: Any) -> None:
    """Show a link that opens a page with these settings in its URL."""
    file, _ = _PAGES[page_name]
    st.page_link(APP_FOLDER / file, label=label, query_params=settings, **extras)


def _run_page_script() -> None:
    """Run page.js, which sets a visitor's cookie, and reports an earlier one that the host did not pass on."""

    def adopt_kept_token() -> None:
        access.adopt_token(st.session_state["page_script"].get("kept"))

    cookie = None
    if access.is_public():
        cookie = {"name": access.COOKIE, "token": access.token(), "seconds": _COOKIE_SECONDS}
    scripts.run("page", key="page_script", data={"cookie": cookie}, on_kept_change=adopt_kept_token)


@contextmanager
def faults_explained() -> Iterator[None]:
    """Show a VisdisError as a message, in place of the rest of the block."""
    try:
        yield
    except VisdisError as fault:
        st.error(plain(backend.without_server_paths(str(fault))), icon=":material/error:")


def current_view(notices: DeltaGenerator | None = None) -> View:
    """Return the run that the URL names, and show it in the sidebar. End the page if there is no keyword yet.

    Progress and notices appear in `notices`, or else here.
    """
    source = url.source()
    try:
        request = url.request(source)
    except VisdisError:
        if url.get("add") or url.get("not"):  # without this button, no page would open to take them back
            st.button("Forget what was added or ruled out", on_click=url.update, kwargs={"add": None, "not": None})
        raise
    if request is None:
        st.info("Choose a keyword on the Home page first.")
        st.stop()
    if notices is None:
        notices = st.container()
    invalid = [name for name, value in url.given_params().items() if value is None]
    if invalid:
        notices.warning(plain(f"The link has no valid value for {listed(invalid)}, so the default applies."))
    view = View(backend.pipeline(), request, source, notices)
    with st.sidebar:
        sidebar.show_run(view)
    inspector.open_clicked_picture(view)
    return view
