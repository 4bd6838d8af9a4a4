"""What every page has around it: the title, the sidebar, and plain messages for faults."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from visdis.encoders.backbones import BACKBONES
from visdis.environment import APP_FOLDER
from visdis.errors import VisdisError
from visdis.packs.archive import SUFFIX
from visdis.params import PRESETS, TUNABLES, Params
from visdis.pipeline.workspace import starting_params, starting_preset
from visdis.sources.catalogue import notice_of
from visdis.ui import access, backend, controls, editing, url
from visdis.ui.inspector import inspect_clicks
from visdis.ui.text import count, plain
from visdis.ui.view import View

HOME = APP_FOLDER / "streamlit_app.py"
_NAVIGATION = {
    "": [
        (HOME.name, "Home", "home"),
        ("pages/11_Story.py", "Story", "slideshow"),
        ("pages/12_Tune.py", "Tune", "tune"),
        ("pages/13_Explore.py", "Explore", "photo_library"),
    ],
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
        ("pages/14_Audit.py", "Audit", "fact_check"),
        ("pages/10_Cache.py", "Cache", "database"),
    ],
}
_HERE = Path(__file__).parent
_SCRIPT = (_HERE / "page.js").read_text(encoding="utf-8")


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
            for file, label, icon in (link for link in links if link[1] != "Cache" or access.may("upkeep")):
                st.page_link(
                    APP_FOLDER / file, label=label, icon=f":material/{icon}:", query_params=carried, width="stretch"
                )
    _mount_script()
    with st.container(gap=None, key="opening"):
        st.title(title, anchor=False)
        st.markdown(sentence)
    with faults_explained():
        yield


def open_upload(key: str, name: str = "source") -> None:
    """A callback that puts an uploader's file in the URL. A new pack starts from its own keyword and settings."""
    try:
        if upload := st.session_state[key]:
            path = backend.save_upload(upload)
            url.update(
                **dict.fromkeys((*url.SUBJECT, *url.SETTINGS) if path.suffix == SUFFIX else ()) | {name: str(path)}
            )
    except VisdisError as fault:
        st.toast(plain(str(fault)))


def most_uploaded() -> int | None:
    """In MB, where it is less than the server's own limit."""
    return access.MOST_UPLOADED // 10**6 if access.is_public() else None


def _mount_script() -> None:
    cookie = f"{access.COOKIE}={access.token()}" if access.is_public() else ""
    with st.sidebar.container(key="dropped"):
        st.components.v2.component("visdis_page", js=_SCRIPT)(data={"cookie": cookie, "seconds": 7 * 86400})
        st.file_uploader(
            "A dropped pack",
            [SUFFIX],
            key="dropped.pack",
            on_change=open_upload,
            args=("dropped.pack",),
            max_upload_size=most_uploaded(),
        )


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
    request, start = view.request, starting_params(view.source, view.request.keyword)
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
        if (
            model := st.popover("Model", icon=":material/memory:", type="tertiary", key="model", on_change="rerun")
        ).open:
            with model:
                _show_model(view)
        with st.popover("Command", icon=":material/terminal:", type="tertiary"):
            st.caption("The same run from a terminal:")
            st.code(request.command(start, *backend.operator_flags()), "bash", wrap_lines=True)
        if request.corrections:
            label = count(len(request.corrections), "correction")
            with st.popover(label, icon=":material/edit:", type="tertiary"):
                editing.show_corrections(view)
    if notice := notice_of(view.source, request.keyword):
        st.caption(plain(notice))
    if access.is_public():
        st.caption(f"Your corrections and uploads are yours alone, and go after {access.LIFETIME // 3600} idle hours.")


def _show_model(view: View) -> None:
    backbone, base = view.request.params.backbone, url.base_params(view.source)
    start = starting_preset(view.source)
    controls.choice(
        "Preset",
        "preset",
        [name for name in dict.fromkeys([start, *PRESETS]) if name != "paper" or access.may("finetune")],
        help="Literal is the paper's method on frozen features. Paper also fine-tunes VGG-16, which wants a GPU.",
    )
    options = [backbone] if url.span(view.source, "backbone") else list(dict.fromkeys([*BACKBONES, backbone]))
    bound = controls.bound("backbone", backbone, base.backbone)
    st.selectbox(
        "Backbone", options, help="Another one is downloaded on first use, and sees every picture anew.", **bound
    )
    controls.tunable("meaning")
    controls.tunable("training")
    controls.tunable("seed")
