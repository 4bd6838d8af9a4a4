"""The charts of matching, selection and cleaning. Streamlit's theme supplies fonts and backgrounds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from visdis.look import D_SCALE, GREY, block_order, squashed
from visdis.method.distinguish import chi, distinctness
from visdis.method.similarity import Floats
from visdis.model import Sense
from visdis.params import Params
from visdis.survey import Survey
from visdis.ui.text import for_chart

BLUE, ORANGE = "#3d93d6", "#d9730d"
FAINT = "rgba(138, 143, 152, 0.45)"

_D_TICKS = np.array([-10_000, -100, -3, 0, 0.5, 1])
_D_LABELS = ["−10⁴", "−100", "−3", "0", "0.5", "1"]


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


def theta_bars(survey: Survey, top_n: int, most: int = 70) -> go.Figure:
    queries = sorted((query for query in survey.queries if not query.scarce), key=lambda query: -query.theta)[:most]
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


def d_matrix(survey: Survey, params: Params, colours: Mapping[str, str]) -> tuple[go.Figure, list[tuple[int, int]]]:
    """The heatmap, with twins in blocks and the queries in `colours` marked; and the pair behind each click target."""
    order = block_order(survey.evidence.rho)
    names, rho = [survey.top[i].text for i in order], survey.evidence.rho[np.ix_(order, order)]
    d = distinctness(rho, params.alpha, params.beta)
    heatmap = go.Heatmap(
        z=squashed(d).round(3),
        zmin=-1,
        zmax=1,
        colorscale=D_SCALE,
        xgap=1,
        ygap=1,
        hoverinfo="skip",
        colorbar={
            "tickvals": squashed(_D_TICKS),
            "ticktext": _D_LABELS,
            "thickness": 10,
            "title": "D",
            "len": 280,
            "lenmode": "pixels",
            "y": 1,
            "yanchor": "top",
        },
    )
    cells = [(m, n) for m in range(len(names)) for n in range(len(names)) if m != n]
    shown = [for_chart(name) for name in names]
    hints = [f"{shown[m]} · {shown[n]}<br>ρ = {rho[m, n]:.2f}, D = {d[m, n]:,.2f}" for m, n in cells]
    side = float(np.clip(420 / len(names), 9, 44))
    marked = [place for place, name in enumerate(names) if name in colours]
    dots = {
        "size": min(16, 0.85 * side),
        "color": [colours[names[place]] for place in marked],
        "line": {"color": "white", "width": 1},
    }
    figure = go.Figure(
        [
            heatmap,
            click_targets([n for _, n in cells], [m for m, _ in cells], hints, side),
            go.Scatter(x=marked, y=marked, mode="markers", marker=dots, hoverinfo="skip", showlegend=False),
        ],
        {"height": max(320, int(side * len(names)) + 150)},
    )
    labels = [
        f"<b>● {text}</b>" if name in colours else text
        for name, text in zip(names, named_ticks(names)["ticktext"], strict=True)
    ]
    axis = {
        **named_ticks(names),
        "ticktext": labels,
        "showgrid": False,
        "zeroline": False,
        "tickfont_size": min(12, side),
    }
    figure.update_xaxes(**axis, tickangle=-55, range=[-0.5, len(names) - 0.5])
    figure.update_yaxes(**axis, range=[len(names) - 0.5, -0.5])
    return figure, [(int(order[m]), int(order[n])) for m, n in cells]


def chi_curve(rho: Floats, params: Params) -> go.Figure:
    pairs, grid = rho[np.triu_indices(len(rho), k=1)], np.linspace(0.15, 1, 170)
    heights = (squashed(chi(values, params.alpha, params.beta)).round(3) for values in (grid, pairs))
    line = go.Scatter(x=grid.round(3), y=next(heights), mode="lines", line_color=GREY, hoverinfo="skip")
    colours = np.where(pairs < params.alpha, ORANGE, BLUE).tolist()
    dots = go.Scatter(
        x=pairs.round(3), y=next(heights), mode="markers", marker={"color": colours, "opacity": 0.6}, hoverinfo="x"
    )
    figure = go.Figure(
        [line, dots], {"height": 250, "showlegend": False, "xaxis_title": "ρ: how surely a pair is told apart"}
    )
    figure.update_yaxes(tickvals=squashed(_D_TICKS), ticktext=_D_LABELS, range=[-1.08, 1.1], title="D")
    figure.add_vline(
        params.alpha,
        line={"dash": "dash", "color": ORANGE},
        annotation_text=f" α = {params.alpha:g}",
        annotation_position="bottom right",
    )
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
    short = (name if len(name) <= 26 else name[:25] + "…" for name in names)
    return {"tickvals": list(range(len(names))), "ticktext": [for_chart(name) for name in short]}
