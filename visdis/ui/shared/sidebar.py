"""The open run in the sidebar: what was changed, the advanced settings, the command and the corrections."""

import streamlit as st

from visdis.encoders.backbones import BACKBONES
from visdis.params import PRESETS, TUNABLES, Params
from visdis.pipeline.workspace import starting_params, starting_preset
from visdis.ui.shared import access, backend, controls, corrections, url
from visdis.ui.shared.text import count, plain, source_label
from visdis.ui.shared.view import View

_SET_ON_A_PAGE = ("alpha", "beta", "top_n", "probes", "strictness", "photos_only", "min_size", "collect", "boxes")
_PRESET_HELP = (
    "Default is the improved method, and quick a smaller run of it. Literal is the method as in the paper, on frozen "
    "features. Paper also fine-tunes VGG-16, which wants a GPU."
)


def show_run(view: View) -> None:
    request = view.request
    start = starting_params(view.source, request.keyword)
    with st.container(border=True, gap=None, key="subject"):
        st.markdown(f"**{plain(request.keyword)}** in {plain(source_label(request.source))}")
        # It is drawn only when open, as hidden widgets cost a redraw as much as shown ones.
        advanced = st.popover("Advanced", icon=":material/settings:", type="tertiary", key="more", on_change="rerun")
        if advanced.open:
            with advanced:
                _show_advanced(view)
        with st.popover("Command", icon=":material/terminal:", type="tertiary"):
            st.caption("The same run from a terminal:")
            command = request.command(start, *backend.operator_flags())
            st.code(backend.without_server_paths(command), "bash", wrap_lines=True)
        actions = corrections.actions(request.corrections)
        with st.container(gap=None):
            if actions:
                with st.popover(count(len(actions), "correction"), icon=":material/edit:", type="tertiary"):
                    corrections.show_list(view)
        _offer_reset(view, start)
    notice = view.source.notes(request.keyword).notice
    if notice:
        st.caption(plain(notice))
    if access.is_public():
        hours = access.MAX_IDLE_SECONDS // 3600
        st.caption(f"Your corrections and uploads are yours alone, and go after {hours} idle hours.")


def _offer_reset(view: View, start: Params) -> None:
    """List the changed settings under a button that resets them. It leaves the depth of a web search as it is."""
    is_deepened = view.source.live and url.get("preset") == "default" and not url.is_quick(view.source)
    changes = view.request.params.changes(Params() if is_deepened else start)
    if not changes:
        return
    reset = dict.fromkeys(TUNABLES if is_deepened else url.SETTINGS)
    st.button("Reset settings", icon=":material/restart_alt:", type="tertiary", on_click=url.update, kwargs=reset)
    described = []
    for name, value in changes.items():
        text = f"{value:g}" if isinstance(value, float) else value
        described.append(f"{TUNABLES[name].symbol or TUNABLES[name].label} {text}")
    st.caption(plain(", ".join(described)))


def _show_advanced(view: View) -> None:
    params = view.request.params
    presets = list(dict.fromkeys([starting_preset(view.source), *PRESETS]))
    if not access.may("finetune"):
        presets.remove("paper")
    backbones = [params.backbone]
    if not url.limits(view.source, "backbone"):
        backbones = list(dict.fromkeys([*BACKBONES, params.backbone]))

    st.caption("The sizes of a run, and the switches that the experiments use. Most runs need none of them.")
    with st.container(width=640), st.grid(3, min_column_width=180, gap="medium"):
        controls.choice("Preset", "preset", presets, help=_PRESET_HELP)
        st.selectbox(
            "Backbone",
            backbones,
            backbones.index(params.backbone),
            help="The network that embeds the pictures. Another one is downloaded on first use, and embeds all anew.",
            **controls.bound("backbone", params.backbone, url.base_params(view.source).backbone),
        )
        for name in TUNABLES:
            if name not in ("backbone", *_SET_ON_A_PAGE):
                controls.tunable(name, params)
