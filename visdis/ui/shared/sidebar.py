"""The open run in the sidebar: what was changed, the advanced settings, the command and the corrections."""

from pathlib import Path

import streamlit as st

from visdis.encoders.backbones import BACKBONES
from visdis.params import PRESETS, TUNABLES, Params
from visdis.pipeline.workspace import starting_params, starting_preset
from visdis.sources.catalogue import notice_of
from visdis.ui.shared import access, backend, controls, editing, url
from visdis.ui.shared.text import count, plain
from visdis.ui.shared.view import View

_ELSEWHERE = (
    "alpha",
    "beta",
    "top_n",
    "probes",
    "strictness",
    "photos_only",
    "min_size",
    "collect",
    "boxes",
    "backbone",
)


def source_label(name: str) -> str:
    return Path(name).name


def show_run(view: View) -> None:
    request, start = view.request, starting_params(view.source, view.request.keyword)
    # To have deepened a web search is no setting to reset, and Reset never deepens one.
    deepened = view.source.live and url.get("preset") == "default" and not url.is_quick(view.source)
    changes = request.params.changes(Params() if deepened else start)
    reset = dict.fromkeys(TUNABLES if deepened else url.SETTINGS)
    with st.container(border=True, gap=None, key="subject"):
        st.markdown(f"**{plain(request.keyword)}** in {plain(source_label(request.source))}")
        # Drawn only when open: hidden widgets cost a redraw as much as shown ones.
        advanced = st.popover("Advanced", icon=":material/settings:", type="tertiary", key="more", on_change="rerun")
        if advanced.open:
            with advanced:
                _show_advanced(view)
        with st.popover("Command", icon=":material/terminal:", type="tertiary"):
            st.caption("The same run from a terminal:")
            st.code(backend.discreet(request.command(start, *backend.operator_flags())), "bash", wrap_lines=True)
        with st.container(gap=None):
            if made := editing.actions(request.corrections):
                with st.popover(count(len(made), "correction"), icon=":material/edit:", type="tertiary"):
                    editing.show_corrections(view)
        if changes:
            st.button(
                "Reset settings", icon=":material/restart_alt:", type="tertiary", on_click=url.update, kwargs=reset
            )
            st.caption(plain(", ".join(f"{TUNABLES[k].symbol or TUNABLES[k].label} {v}" for k, v in changes.items())))
    if notice := notice_of(view.source, request.keyword):
        st.caption(plain(notice))
    if access.is_public():
        st.caption(f"Your corrections and uploads are yours alone, and go after {access.LIFETIME // 3600} idle hours.")


def _show_advanced(view: View) -> None:
    params, start = view.request.params, starting_preset(view.source)
    st.caption("The sizes of a run, and the switches that the experiments use. Most runs need none of them.")
    with st.container(width=640), st.grid(3, min_column_width=180, gap="medium"):
        controls.choice(
            "Preset",
            "preset",
            [name for name in dict.fromkeys([start, *PRESETS]) if name != "paper" or access.may("finetune")],
            help="Literal is the paper's method on frozen features. Paper also fine-tunes VGG-16, which wants a GPU.",
        )
        backbones = list(dict.fromkeys([*(() if url.span(view.source, "backbone") else BACKBONES), params.backbone]))
        st.selectbox(
            "Backbone",
            backbones,
            backbones.index(params.backbone),
            help="Another one is downloaded on first use, and sees every picture anew.",
            **controls.bound("backbone", params.backbone, url.base_params(view.source).backbone),
        )
        for name in TUNABLES:
            if name not in _ELSEWHERE:
                controls.tunable(name, params)
