"""The charts of matching and cleaning. Streamlit's theme supplies fonts and backgrounds."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from visdis.model.arrays import Floats
from visdis.model.matches import QueryStatus
from visdis.types import QueryAnalysis, Sense
from visdis.ui.shared.text import for_chart

BLUE, ORANGE = "#3d93d6", "#d9730d"
_SCRIPT = (Path(__file__).parents[1] / "static" / "svg.js").read_text(encoding="utf-8")
FAINT = "rgba(138, 143, 152, 0.45)"


def show(figure: go.Figure, key: str) -> None:
    figure.update_layout(margin={"l": 0, "r": 0, "t": 24, "b": 0}, dragmode=False, modebar_remove=["zoom", "pan"])
    figure.update_xaxes(automargin=True).update_yaxes(automargin=True)
    st.plotly_chart(figure, key=key, config={"displayModeBar": False})


def show_bars(bars: Iterable[tuple[str, float, str, str]], style: str = "") -> None:
    """Each is a name, a length from 0 to 1, a figure and a colour. They lie flat, so that any screen can label them."""
    rows = "".join(
        f'<div style="--part:{part:.1%};--colour:{colour}"><span title="{escape(name)}">{escape(name)}</span>'
        f"<i></i><b>{escape(figure)}</b></div>"
        for name, part, figure, colour in bars
    )
    st.html(f'<div class="vd-bars {style}">{rows}</div>')


def show_clickable(key: str, markup: str) -> str | None:
    """Returns the `data-part` of what was just clicked. The markup goes into the page as it is, so escape its text."""
    draw = st.components.v2.component("visdis_svg", html="<div></div>", js=_SCRIPT, isolate_styles=False)
    return draw(key=key, data=markup, on_part_change=lambda: None).part


def show_theta(analysis: QueryAnalysis, most: int = 72) -> None:
    queries = sorted(
        (query for query in analysis.queries if query.fault != QueryStatus.FEW), key=lambda query: -query.theta
    )[:most]
    longest = max((query.theta for query in queries), default=0) or 1
    show_bars(((q.text, q.theta / longest, str(q.theta), FAINT if q.fault else BLUE) for q in queries), "vd-columns")


def score_histogram(sense: Sense, cut: float, colour: str) -> go.Figure:
    figure = go.Figure(
        layout={
            "height": 240,
            "barmode": "stack",
            "bargap": 0.08,
            "xaxis_title": "Probability",
            "yaxis_title": "Pictures",
        }
    )
    for name, kept, shade in (("dropped", False, FAINT), ("kept", True, colour)):
        scores = [min(member.score, 0.999) for member in sense.members if member.kept == kept]
        figure.add_histogram(x=scores, name=name, marker_color=shade, xbins={"start": 0, "size": 0.05}, bingroup="all")
    figure.add_vline(cut, line={"dash": "dash", "color": ORANGE}, annotation_text=f" cut at {cut:g}")
    return figure.update_layout(legend={"orientation": "h", "y": 1.2, "x": 1, "xanchor": "right"})


def training_curve(losses: Floats) -> go.Figure:
    line = go.Scatter(
        x=np.arange(1, len(losses) + 1), y=losses, mode="lines" if len(losses) > 1 else "markers", line_color=BLUE
    )
    return go.Figure(
        line, {"height": 240, "xaxis_title": "Epoch", "yaxis": {"title": "Bag loss", "rangemode": "tozero"}}
    )


def named_ticks(names: Sequence[str]) -> dict[str, list[Any]]:
    """Ticks by position, so that Plotly never reads a name as a number or a date."""
    return {"tickvals": list(range(len(names))), "ticktext": [for_chart(shortened(name)) for name in names]}


def shortened(name: str) -> str:
    return name if len(name) <= 26 else name[:25] + "…"
