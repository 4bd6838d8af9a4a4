"""The charts of matching and cleaning. Streamlit's theme supplies fonts and backgrounds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from visdis.method.arrays import Floats
from visdis.types import QueryAnalysis, Sense
from visdis.ui.text import for_chart

BLUE, ORANGE = "#3d93d6", "#d9730d"
FAINT = "rgba(138, 143, 152, 0.45)"


def show(figure: go.Figure, key: str, *, clickable: bool = False) -> Any:
    """Draws it, and returns the `customdata` of the point that was clicked, if any."""
    figure.update_layout(margin={"l": 0, "r": 0, "t": 24, "b": 0}, dragmode=False, modebar_remove=["zoom", "pan"])
    figure.update_xaxes(automargin=True).update_yaxes(automargin=True)
    config = {"displayModeBar": False}
    if not clickable:
        st.plotly_chart(figure, key=key, config=config)
        return None
    points = st.plotly_chart(
        figure, key=key, config=config, on_select="rerun", selection_mode="points"
    ).selection.points
    return points[0].get("customdata") if points else None


def click_targets(x: Sequence[Any], y: Sequence[Any], hints: Sequence[str], size: float) -> go.Scatter:
    """Invisible markers over a heatmap's cells, which cannot be selected themselves. Each carries its number."""
    return go.Scatter(
        x=x,
        y=y,
        mode="markers",
        marker={"symbol": "square", "size": size, "color": "rgba(128, 128, 128, 0)"},
        customdata=list(range(len(hints))),
        hovertext=hints,
        hoverinfo="text",
        showlegend=False,
    )


def theta_bars(analysis: QueryAnalysis, top_n: int, most: int = 70) -> go.Figure:
    queries = sorted((query for query in analysis.queries if not query.scarce), key=lambda query: -query.theta)[:most]
    bars = go.Bar(
        x=list(range(len(queries))),
        y=[query.theta for query in queries],
        marker_color=[BLUE if query.pictures else FAINT for query in queries],
        hovertext=[f"{for_chart(query.text)}: θ = {query.theta}" for query in queries],
        hoverinfo="text",
    )
    figure = go.Figure(bars, {"height": 340, "yaxis_title": "θ: matches among the results"})
    figure.update_xaxes(**named_ticks([query.text for query in queries]), tickangle=-55, tickfont_size=11)
    if top_n < len(queries):
        figure.add_vline(top_n - 0.5, line={"dash": "dash", "color": ORANGE}, annotation_text=f" cut at N = {top_n}")
    return figure


def score_histogram(sense: Sense, cut: float, colour: str) -> go.Figure:
    figure = go.Figure(
        layout={"height": 240, "barmode": "stack", "bargap": 0.08, "xaxis_title": "Score", "yaxis_title": "Pictures"}
    )
    for name, kept, shade in (("dropped", False, FAINT), ("kept", True, colour)):
        scores = [member.score for member in sense.members if member.kept == kept]
        figure.add_histogram(x=scores, name=name, marker_color=shade, xbins={"start": -2, "size": 0.05}, bingroup="all")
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
