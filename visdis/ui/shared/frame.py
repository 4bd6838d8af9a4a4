"""What every page has around it: the title, the sidebar, and plain messages for faults."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from visdis.environment import APP_FOLDER
from visdis.errors import VisdisError
from visdis.packs.archive import SUFFIX
from visdis.ui.shared import access, backend, sidebar, uploads, url
from visdis.ui.shared.inspector import inspect_clicks
from visdis.ui.shared.text import listed, plain
from visdis.ui.shared.view import View

_ICONS = {
    "Home": "home",
    "Story": "slideshow",
    "Tune": "tune",
    "Senses": "photo_library",
    "Saliency": "center_focus_strong",
    "Accuracy": "target",
    "Use": "download",
    "Audit": "fact_check",
    "History": "history",
}
PAGES = {
    name: APP_FOLDER / (f"pages/{number}_{name}.py" if number else "streamlit_app.py")
    for number, name in enumerate(_ICONS)
}
_HERE = Path(__file__).parents[1] / "static"
_SCRIPT = (_HERE / "page.js").read_text(encoding="utf-8")


@contextmanager
def page(title: str, sentence: str) -> Iterator[None]:
    backend.begin_redraw()
    url.begin_redraw()
    st.set_page_config(f"{title} · visdis" if title != "visdis" else title, _HERE / "icon.svg", "wide", 240)
    st.html(_HERE / "style.css")
    st.logo(str(_HERE / "icon.svg"), size="large")
    carried = url.carried()
    with st.sidebar.container(gap="xsmall"):
        for name, file in PAGES.items():
            st.page_link(file, label=name, icon=f":material/{_ICONS[name]}:", query_params=carried, width="stretch")
    with st.sidebar.container(key="dropped"):
        _run_page_script()
        uploads.ask("A dropped pack", [SUFFIX], "dropped.pack")
    with st.container(gap=None, key="opening"):
        st.title(title, anchor=False)
        st.markdown(sentence)
    with faults_explained():
        yield


def _run_page_script() -> None:
    """Run page.js, which sets a visitor's cookie, and reports an earlier one that the host did not pass on."""

    def adopt_kept_token() -> None:
        access.adopt_token(st.session_state["page_script"].get("kept"))

    cookie = {"name": access.COOKIE, "token": access.token(), "seconds": 7 * 86400} if access.is_public() else None
    script = st.components.v2.component("visdis_page", js=_SCRIPT)
    script(key="page_script", data={"cookie": cookie}, on_kept_change=adopt_kept_token)


@contextmanager
def faults_explained() -> Iterator[None]:
    try:
        yield
    except VisdisError as fault:
        st.error(plain(backend.discreet(str(fault))), icon=":material/error:")


def current_view() -> View:
    """The keyword and settings that the URL names. Ends the page if there is no keyword yet."""
    source = url.source()
    try:
        request = url.request(source)
    except VisdisError:
        if url.get("add") or url.get("not"):  # or no page would open to take it back
            st.button("Forget what was added or ruled out", on_click=url.update, kwargs={"add": None, "not": None})
        raise
    if request is None:
        st.info("Choose a keyword on the Home page first.")
        st.stop()
    if wrong := [name for name, value in url.given().items() if value is None]:
        st.warning(plain(f"The link has no valid value for {listed(wrong)}, so the default applies."))
    view = View(backend.pipeline(), request, source, st.container())
    with st.sidebar:
        sidebar.show_run(view)
    inspect_clicks(view)
    return view
