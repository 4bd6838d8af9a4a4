"""The charts of accuracy: by sense, confusion, sweeps and experiments."""

from collections import Counter
from collections.abc import Sequence
from html import escape

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from visdis.evaluation.accuracy import ACA, Accuracy
from visdis.evaluation.claims import Claim
from visdis.evaluation.sweeps import GRIDS, Point
from visdis.images.palette import colours
from visdis.params import TUNABLES, Params
from visdis.ui.shared.figures import BLUE, ORANGE, named_ticks
from visdis.ui.shared.text import for_chart

UNTIED = "no label"
_BLUES = ((0, "#e6eff7"), (1, "#1565a8"))  # opaque, as Plotly picks a cell's text colour from the scale alone
_SHARE = {"tickformat": ".0%"}


def confusion(accuracy: Accuracy) -> tuple[str, list[tuple[str, str | None]]]:
    """A table, and the true and the given label of each of its cells."""
    truths = list(accuracy.counts)
    tally = Counter((answer.truth, answer.given) for answer in accuracy.answers)
    givens = [*truths, *sorted({given for _, given in tally} - set(truths), key=str)]
    cells = [(truth, given) for truth in truths for given in givens]
    corner = "Truly" if accuracy.name == ACA else "Found by"
    rows = [f"<th>{corner} ↓<br>Taken for →</th>" + "".join(f"<th>{escape(given or UNTIED)}</th>" for given in givens)]
    for truth in truths:
        rows.append(f"<th>{escape(truth)}</th>")
        for given in givens:
            share = tally[truth, given] / accuracy.counts[truth][1]
            style = (
                f"background:rgba(21,101,168,{0.08 + 0.92 * share:.2f});color:{'white' if share > 0.5 else 'inherit'}"
            )
            rows[-1] += (
                f'<td data-part="{cells.index((truth, given))}" style="{style}">{tally[truth, given] or ""}</td>'
            )
    return f'<table class="vd-confusion">{"".join(f"<tr>{row}</tr>" for row in rows)}</table>', cells


def surface(points: Sequence[Point], params: Params) -> go.Figure:
    """Accuracy over alpha and beta, with the cell nearest to the current setting outlined."""
    alphas, betas = GRIDS["alpha"], GRIDS["beta"]
    at = {(point.setting["alpha"], point.setting["beta"]): point for point in points}
    rows = [[at[alpha, beta] for alpha in alphas] for beta in betas]
    heatmap = go.Heatmap(
        z=[[point.accuracy for point in row] for row in rows],
        zmin=min(0.8, *(point.accuracy or 0 for point in points)),  # so that a point or two does not look like a cliff
        zmax=1,
        text=[[_summary(point, "<br>") for point in row] for row in rows],
        texttemplate="%{text}",
        colorscale=_BLUES,
        xgap=2,
        ygap=2,
        showscale=False,
        hoverinfo="skip",
    )
    figure = go.Figure(heatmap, {"height": 340})
    figure.update_xaxes(**named_ticks([f"{alpha:g}" for alpha in alphas]), title="α", showgrid=False, zeroline=False)
    figure.update_yaxes(**named_ticks([f"{beta:g}" for beta in betas]), title="β", showgrid=False, zeroline=False)
    x, y = (
        min(range(len(grid)), key=lambda i: abs(grid[i] - now))
        for grid, now in ((alphas, params.alpha), (betas, params.beta))
    )
    return figure.add_shape(
        type="rect", x0=x - 0.5, x1=x + 0.5, y0=y - 0.5, y1=y + 0.5, line={"color": ORANGE, "width": 3}
    )


def curve(points: Sequence[Point], name: str, params: Params) -> go.Figure:
    line = go.Scatter(
        x=[point.setting[name] for point in points],
        y=[point.accuracy for point in points],
        hovertext=[_summary(point, " with ") for point in points],
        hoverinfo="text",
        line_color=BLUE,
        mode="lines+markers",
    )
    figure = go.Figure(line, {"height": 340, "yaxis": {**_SHARE, "range": [0, 1.03]}})
    figure.update_xaxes(title=TUNABLES[name].title, exponentformat="none")
    return figure.add_vline(
        getattr(params, name),
        line={"dash": "dash", "color": ORANGE},
        annotation_text=" now",
        annotation_position="bottom right",
    )


def experiment_bars(table: pd.DataFrame) -> go.Figure:
    """A bar for each row of an experiment's table that has a figure, with its 95% interval."""
    table = table.dropna(subset="aca")
    variants, series = (list(dict.fromkeys(map(str, table[column]))) for column in ("variant", "series"))
    figure = go.Figure(layout={"height": 380, "showlegend": len(series) > 1, "bargap": 0.35})
    for name, rows in table.groupby("series", sort=False):
        figure.add_bar(
            x=[variants.index(str(variant)) for variant in rows["variant"]],
            y=rows["aca"],
            error_y={"array": rows["high"] - rows["aca"], "arrayminus": rows["aca"] - rows["low"], "color": "#8a8f98"},
            name=for_chart(str(name)),
            marker_color=colours(series)[str(name)],
            texttemplate="%{y:.1%}",
            insidetextanchor="start",
            hoverinfo="skip",
        )
    return figure.update_xaxes(**named_ticks(variants)).update_yaxes(**_SHARE, range=[0, 1.03], title="ACA")


def claim_chart(claim: Claim) -> go.Figure:
    """Points with their 95% intervals, as the differences are too small for bars that start at zero."""
    table, figure = claim.table, go.Figure(layout={"height": 300, "scattermode": "group", "scattergap": 0.6})
    variants = list(dict.fromkeys(table["variant"]))
    for name, rows in table.groupby("series", sort=False):
        figure.add_scatter(
            x=list(map(variants.index, rows["variant"])),
            y=rows["aca"],
            error_y={"array": rows["high"] - rows["aca"], "arrayminus": rows["aca"] - rows["low"], "width": 0},
            name=str(name),
            mode="markers",
            marker={"size": 9, "color": BLUE if name == "default" else ORANGE},
            marker_symbol="diamond-open" if "tuned" in str(name) else "circle",
            hovertemplate="%{y:.1%}",
        )
    labels = [variant.partition(", ")[0] for variant in variants]  # a grid is labelled by its first parameter
    if len(set(labels)) == len(labels) > 4:  # a sweep, whose title names the parameter
        labels = [label.split()[-1] for label in labels]
    places = [np.mean([at for at, each in enumerate(labels) if each == label]) for label in dict.fromkeys(labels)]
    figure.update_xaxes(tickvals=places, ticktext=[*dict.fromkeys(labels)], range=[-0.5, len(variants) - 0.5])
    figure.update_yaxes(**_SHARE, title="ACA", range=[table["low"].min() - 0.03, 1])
    return figure.update_xaxes(showgrid=False, zeroline=False).update_layout(legend={"orientation": "h", "y": -0.2})


def _summary(point: Point, joiner: str) -> str:
    figure = "no figure" if point.accuracy is None else f"<b>{point.accuracy:.0%}</b>"
    return f"{figure}{joiner}{point.senses} sense{'' if point.senses == 1 else 's'}"
