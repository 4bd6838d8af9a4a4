"""What every page has around it: the title, the sidebar, and plain messages for faults."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from visdis.encoders.backbones import BACKBONES
from visdis.errors import VisdisError
from visdis.params import PRESETS, TUNABLES, Params
from visdis.pipeline.workspace import starting_preset
from visdis.ui import backend, controls, editing, url
from visdis.ui.inspector import inspect_clicks
from visdis.ui.text import count, plain
from visdis.ui.view import View

HOME = "streamlit_app.py"
_NAVIGATION = {
    "": [(HOME, "Home", "home")],
    "How it got there": [
        ("pages/1_Queries.py", "Queries", "manage_search"),
        ("pages/2_Senses.py", "Senses", "grid_on"),
        ("pages/3_Saliency.py", "Saliency", "center_focus_strong"),
        ("pages/4_Cleaning.py", "Cleaning", "cleaning_services"),
        ("pages/5_Accuracy.py", "Accuracy", "target"),
    ],
    "Use it": [
        ("pages/6_Classify.py", "Classify", "add_photo_alternate"),
        ("pages/7_Compare.py", "Compare", "bar_chart"),
        ("pages/8_Changes.py", "Changes", "history"),
        ("pages/9_Export.py", "Export", "download"),
        ("pages/10_Cache.py", "Cache", "database"),
    ],
}
_HERE = Path(__file__).parent


@contextmanager
def page(title: str, sentence: str) -> Iterator[None]:
    st.set_page_config(f"{title} · visdis" if title != "visdis" else title, _HERE / "icon.svg", "wide", 240)
    st.html(_HERE / "style.css")
    st.logo(str(_HERE / "icon.svg"), size="large")
    carried = url.carried()
    with st.sidebar.container(gap="xsmall"):
        for group, links in _NAVIGATION.items():
            if group:
                st.caption(group)
            for file, label, icon in links:
                st.page_link(file, label=label, icon=f":material/{icon}:", query_params=carried, width="stretch")
    with st.container(gap=None):
        st.title(title, anchor=False)
        st.markdown(sentence)
    with faults_explained():
        yield


@contextmanager
def faults_explained() -> Iterator[None]:
    try:
        yield
    except VisdisError as fault:
        st.error(plain(str(fault)), icon=":material/error:")


def current_view(*, at_home: bool = False) -> View:
    """The keyword and settings that the URL names. Ends the page if there is no keyword yet."""
    source = url.source()
    if (request := url.request(source)) is None:
        st.info("Type a keyword to begin." if at_home else "Choose a keyword on the Home page first.")
        st.stop()
    view = View(backend.pipeline(), request, source, st.container())
    with st.sidebar:
        _show_subject(view)
    inspect_clicks(view)
    return view


def source_label(name: str) -> str:
    return Path(name).name


def _show_subject(view: View) -> None:
    request, start = view.request, Params.of(starting_preset(view.source))
    deepened = view.source.live and url.get("preset") == "default"  # which is no setting to reset
    changes = request.params.changes(Params() if deepened else start)
    reset = dict.fromkeys(TUNABLES if deepened else url.SETTINGS)
    with st.container(border=True, gap=None, key="subject"):
        st.markdown(f"**{plain(request.keyword)}** in {plain(source_label(request.source))}")
        if changes:
            st.caption(plain(", ".join(f"{TUNABLES[k].symbol or TUNABLES[k].label} {v}" for k, v in changes.items())))
            st.button(
                "Reset settings", icon=":material/restart_alt:", type="tertiary", on_click=url.update, kwargs=reset
            )
        if (model := st.popover("Model", icon=":material/tune:", type="tertiary", key="model", on_change="rerun")).open:
            with model:
                _show_model(view)
        with st.popover("Command", icon=":material/terminal:", type="tertiary"):
            st.caption("The same run from a terminal:")
            st.code(request.command(start, *backend.operator_flags()), "bash", wrap_lines=True)
        if request.corrections:
            label = count(len(request.corrections), "correction")
            with st.popover(label, icon=":material/edit:", type="tertiary"):
                editing.show_corrections(view)
    if view.source.notice:
        st.caption(plain(view.source.notice))


def _show_model(view: View) -> None:
    backbone, base = view.request.params.backbone, url.base_params(view.source)
    start = starting_preset(view.source)
    controls.choice(
        "Preset",
        "preset",
        list(dict.fromkeys([start, *PRESETS])),
        help="Literal is the paper's method on frozen features. Paper also fine-tunes VGG-16, which wants a GPU.",
    )
    options = list(dict.fromkeys([*BACKBONES, backbone]))
    bound = controls.bound("backbone", backbone, base.backbone)
    st.selectbox(
        "Backbone", options, help="Another one is downloaded on first use, and sees every picture anew.", **bound
    )
    controls.tunable("meaning")
    controls.tunable("training")
    controls.tunable("seed")
