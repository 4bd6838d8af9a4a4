"""Shows charts: Plotly's, plain bars, and markup that can be clicked."""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any, NamedTuple

import plotly.graph_objects as go
import streamlit as st

from visdis.ui.shared import scripts
from visdis.ui.shared.text import for_chart, shortened


class Bar(NamedTuple):
    name: str
    length: float  # from 0 to 1
    figure: str
    colour: str


def show(figure: go.Figure, key: str) -> None:
    """Show a Plotly chart without its toolbar. Streamlit's theme supplies the fonts and the background."""
    figure.update_layout(margin={"l": 0, "r": 0, "t": 24, "b": 0}, dragmode=False, modebar_remove=["zoom", "pan"])
    figure.update_xaxes(automargin=True)
    figure.update_yaxes(automargin=True)
    st.plotly_chart(figure, key=key, config={"displayModeBar": False})


def named_ticks(names: Sequence[str]) -> dict[str, Any]:
    """Return an axis's ticks by position, so that Plotly never reads a name as a number or a date."""
    return {"tickvals": list(range(len(names))), "ticktext": [for_chart(shortened(name)) for name in names]}


def show_bars(bars: Iterable[Bar], style: str = "") -> None:
    """Show horizontal bars, whose labels fit any screen."""
    rows = []
    for bar in bars:
        name = escape(bar.name)
        rows.append(
            f'<div style="--part:{bar.length:.1%};--colour:{bar.colour}">'
            f'<span title="{name}">{name}</span><i></i><b>{escape(bar.figure)}</b></div>'
        )
    st.html(f'<div class="vd-bars {style}">{"".join(rows)}</div>')


def show_clickable(key: str, markup: str, on_click: Callable[[str], None]) -> None:
    """Show HTML or SVG, and call `on_click` with the `data-part` of what is clicked.

    The markup goes into the page as it is, so any text in it must be escaped.
    """

    def report_click() -> None:
        part = st.session_state[key].get("part")
        if isinstance(part, str):
            on_click(part)

    scripts.run("clickable", key=key, data=markup, on_part_change=report_click)
