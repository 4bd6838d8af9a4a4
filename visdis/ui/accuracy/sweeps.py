"""Accuracy as one or two parameters vary over the paper's values."""

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from visdis.evaluation.sweeps import GRIDS, Point, sweep
from visdis.params import TUNABLES, Params
from visdis.pipeline.workspace import most_calls
from visdis.ui.shared import controls, figures, url, work
from visdis.ui.shared.colours import BLUE, ORANGE
from visdis.ui.shared.text import count, section
from visdis.ui.shared.view import View

_SWEEPS = {"α × β": ("alpha", "beta"), "N": ("top_n",), "I(tq)": ("probes",), "γ": ("gamma",), "Rate": ("rate",)}
_BLUES = ((0, "#e6eff7"), (1, "#1565a8"))  # opaque, as Plotly picks a cell's text colour from the scale alone


def show(view: View) -> None:
    section(
        "What the settings do",
        "Each sweep varies one thing. Its best cell is optimistic, as it is picked on the pictures it is scored on.",
    )
    offered = [title for title, names in _SWEEPS.items() if _has_whole_range(view, names[0])]
    chosen = [title for title in offered if title in url.get_all("sweeps")]
    in_url_order = [title for title in url.get_all("sweeps") if title in offered]
    st.pills(
        "Sweeps to run",
        offered,
        selection_mode="multi",
        default=in_url_order,
        help="α, β, N and I(tq) are the sliders of the Tune page. γ is the cut at which the paper's method keeps a "
        "query, and the rate is the step size of training.",
        **controls.bound("sweeps", in_url_order),
    )
    if "N" in chosen or "I(tq)" in chosen:
        largest = view.request.but(top_n=max(GRIDS["top_n"]), probes=max(GRIDS["probes"]))
        view.confirm_cost(most_calls(view.source, largest))
    with st.grid(2, min_column_width=380, gap="medium"):
        for title in chosen:
            with st.container(border=True):
                _show_sweep(view, title, _SWEEPS[title])


def _has_whole_range(view: View, name: str) -> bool:
    return url.limits(view.source, name) in (None, (TUNABLES[name].low, TUNABLES[name].high))


def _show_sweep(view: View, title: str, names: Sequence[str]) -> None:
    params = view.request.params
    # The key leaves out the swept values, so that applying the best one keeps the sweep.
    request = view.request.but(**Params().pick(*names))
    task = work.Task(f"sweep {title}", view.subject, (request, view.analysis.snapshot))
    points = work.outcome(task, lambda pipeline: sweep(pipeline, request, names), slow=True)
    if points is None:
        return
    chart = _heatmap(points, params) if len(names) == 2 else _curve(points, names[0], params)
    figures.show(chart, f"sweep.{title}")
    if len({point.accuracy for point in points}) == 1:
        st.caption(f"{title} makes no difference to the figure here, so no setting is best.")
        return
    best = _best(points, params)
    values = ", ".join(f"{TUNABLES[name].symbol or name} = {value:g}" for name, value in best.setting.items())
    label = f"Apply the best: {values}"
    st.button(label, f"best.{title}", on_click=url.set_params, args=(view.source,), kwargs=dict(best.setting))


def _best(points: Sequence[Point], params: Params) -> Point:
    """Return the most accurate point. Of equals, the one with fewer senses wins, and then the nearest to `params`."""

    def merit(point: Point) -> tuple[float, int, float]:
        distance = sum(abs(value / getattr(params, name) - 1) for name, value in point.setting.items())
        return point.accuracy or 0, -point.senses, -distance

    return max(points, key=merit)


def _heatmap(points: Sequence[Point], params: Params) -> go.Figure:
    """Return accuracy over α and β, with the cell nearest to the present setting outlined."""
    alphas, betas = GRIDS["alpha"], GRIDS["beta"]
    point_at = {(point.setting["alpha"], point.setting["beta"]): point for point in points}
    accuracies, labels = [], []
    for beta in betas:
        row = [point_at[alpha, beta] for alpha in alphas]
        accuracies.append([point.accuracy for point in row])
        labels.append([_label(point, "<br>") for point in row])
    lowest = min(point.accuracy or 0 for point in points)
    heatmap = go.Heatmap(
        z=accuracies,
        zmin=min(lowest, 0.8),  # so that a point or two does not look like a cliff
        zmax=1,
        text=labels,
        texttemplate="%{text}",
        colorscale=_BLUES,
        xgap=2,
        ygap=2,
        showscale=False,
        hoverinfo="skip",
    )
    figure = go.Figure(heatmap, {"height": 340})
    figure.update_xaxes(
        figures.named_ticks([f"{alpha:g}" for alpha in alphas]), title="α", showgrid=False, zeroline=False
    )
    figure.update_yaxes(figures.named_ticks([f"{beta:g}" for beta in betas]), title="β", showgrid=False, zeroline=False)
    x, y = _nearest_index(alphas, params.alpha), _nearest_index(betas, params.beta)
    outline = {"color": ORANGE, "width": 3}
    return figure.add_shape(type="rect", x0=x - 0.5, x1=x + 0.5, y0=y - 0.5, y1=y + 0.5, line=outline)


def _nearest_index(values: Sequence[float], wanted: float) -> int:
    return min(range(len(values)), key=lambda index: abs(values[index] - wanted))


def _curve(points: Sequence[Point], name: str, params: Params) -> go.Figure:
    line = go.Scatter(
        x=[point.setting[name] for point in points],
        y=[point.accuracy for point in points],
        hovertext=[_label(point, " with ") for point in points],
        hoverinfo="text",
        line_color=BLUE,
        mode="lines+markers",
    )
    figure = go.Figure(line, {"height": 340, "yaxis": {"tickformat": ".0%", "range": [0, 1.03]}})
    figure.update_xaxes(title=TUNABLES[name].title, exponentformat="none")
    dashed = {"dash": "dash", "color": ORANGE}
    return figure.add_vline(
        getattr(params, name), line=dashed, annotation_text=" now", annotation_position="bottom right"
    )


def _label(point: Point, separator: str) -> str:
    figure = "no figure" if point.accuracy is None else f"<b>{point.accuracy:.0%}</b>"
    return f"{figure}{separator}{count(point.senses, 'sense')}"
