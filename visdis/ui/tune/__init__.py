"""The Tune page: the paper's steps in order, each with its sliders and its chart, beside the senses that they give.

Every chart is HTML or SVG, as Streamlit builds a changed Plotly chart anew, which doubles the time of a redraw.
Nothing that lies above a slider may change its height when that slider moves.
"""

from html import escape

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from visdis.params import Params
from visdis.ui.shared import controls, frame, url, work
from visdis.ui.tune import bands, distinguish, match, panel, select, setting


def show() -> None:
    is_comparing = bool(url.get("pinned") or url.get("paper"))
    widths = [5, 4] if is_comparing else [7, 3]
    steps, side = st.container(key="tune").columns(widths, gap="medium")
    side_panel = side.container(key="panel", gap="small")
    panel_controls, notices = side_panel.container(), side_panel.container()
    view = frame.current_view(notices)
    params = view.request.params

    # The sliders come first, so that they stay on the page while the analysis is computed.
    columns: dict[str, DeltaGenerator] = {}
    with steps:
        match_card = _step_card(1, "Match", *match.introduction(params))
        columns |= _show_sliders(match_card, params, "top_n", "probes")
        distinguish_card = _step_card(2, "Distinguish", *distinguish.INTRODUCTION)
        columns |= _show_sliders(distinguish_card, params, "alpha", "beta")
        select_card = _step_card(3, "Select", *select.introduction(params))
    with panel_controls:
        comparison = panel.pick_comparison(view)

    now = setting.read(view)
    before = setting.before_last_move(now)
    for name, column in columns.items():
        column.html(bands.band(view, name))
    with match_card:
        match.show(now, before)
    with distinguish_card:
        distinguish.show(now, before)
    with select_card:
        select.show(now)
    with side_panel:
        panel.show(now, before, comparison)
    work.redraw_when_extras_arrive()


def _step_card(number: int, title: str, question: str, formula: str) -> DeltaGenerator:
    """Return a new card under a step's heading. `formula` is HTML, which a click unfolds."""
    card = st.container(border=True, gap="xsmall", key=f"step-{number}")
    card.html(
        f'<div class="vd-step"><i>{number}</i><b>{title}</b><span>{escape(question)}</span>'
        f"<details><summary>Formula</summary><div>{formula}</div></details></div>"
    )
    return card


def _show_sliders(card: DeltaGenerator, params: Params, *names: str) -> dict[str, DeltaGenerator]:
    """Show sliders side by side, and return each one's column, which takes its band."""
    columns = dict(zip(names, card.columns(len(names), gap="medium"), strict=True))
    for name, column in columns.items():
        with column:
            controls.tunable(name, params)
    return columns
