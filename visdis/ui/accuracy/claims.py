"""How the paper's claims came out on real photos."""

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from visdis.evaluation.claims import MAX_STABLE_SPREAD, MIN_USEFUL_GAIN, Claim, read_claims
from visdis.ui.shared import figures
from visdis.ui.shared.colours import BLUE, ORANGE
from visdis.ui.shared.text import plain, section

_BADGE_COLOURS = {"holds": "green", "does not hold": "red", "cannot tell": "gray"}
_DEFAULT, _PAPER, _FINE_TUNED = "default", "VGG-16", "VGG-16, fine-tuned"  # the series in claims.json
_MAX_FULL_LABELS = 4  # a chart with more variants is a sweep, whose title names the parameter


def show() -> None:
    st.markdown(
        "These were measured on real photos, not on this keyword. **Improved** is visdis with its default settings. "
        "**As in the paper** is the method as printed, with the paper's network, VGG-16, unless the chart names "
        "others. **SGN** is the network that finds the thing in a picture, and **DMIL** the classifier that learns "
        "from what it finds. A **bag** is a sense's pictures before cleaning."
    )
    st.caption(
        "A figure is a difference in points of accuracy (ACA), with its 95% interval, and **the interval decides the "
        f"verdict**. A gain *holds* if all of it lies above 0, and *does not hold* if all of it lies under "
        f"{100 * MIN_USEFUL_GAIN:+g}. A parameter is stable if the best and the worst setting surely differ by under "
        f"{100 * MAX_STABLE_SPREAD:g} points, and is not if they surely differ by more. Otherwise we *cannot tell*."
    )
    with st.grid(2, min_column_width=380, gap="medium"):
        for claim in read_claims():
            with st.container(border=True, gap="xsmall"):
                section(claim.text, f"Tested by: {claim.experiment}.")
                figures.show(claim_chart(claim), claim.text)
                lines = []
                for series, (word, figure) in claim.verdicts.items():
                    lines.append(f"{_series_title(series)} :{_BADGE_COLOURS[word]}-badge[{word}] {plain(figure)}")
                st.markdown("  \n".join(lines))


def _series_title(series: str) -> str:
    """Return a series' name without its network, which one of the experiments varies."""
    titles = {_DEFAULT: "Improved", _PAPER: "As in the paper", _FINE_TUNED: "As in the paper, fine-tuned"}
    return titles.get(series, series)


def claim_chart(claim: Claim) -> go.Figure:
    """Return a claim's figures as points with 95% intervals, as the differences are too small for bars from zero."""
    table = claim.table
    variants = list(dict.fromkeys(table["variant"]))
    figure = go.Figure(layout={"height": 300, "scattermode": "group", "scattergap": 0.6})
    for series, rows in table.groupby("series", sort=False):
        figure.add_scatter(
            x=[variants.index(variant) for variant in rows["variant"]],
            y=rows["aca"],
            error_y={"array": rows["high"] - rows["aca"], "arrayminus": rows["aca"] - rows["low"], "width": 0},
            name=_series_title(str(series)),
            mode="markers",
            marker={"size": 9 if len(variants) < 10 else 6, "color": BLUE if series == _DEFAULT else ORANGE},
            marker_symbol="diamond-open" if series == _FINE_TUNED else "circle",
            text=rows["variant"],
            hovertemplate="%{text}: %{y:.1%}",
        )
    _label_variants(figure, variants)
    figure.update_xaxes(range=[-0.5, len(variants) - 0.5], showgrid=False, zeroline=False)
    figure.update_yaxes(tickformat=".0%", title="ACA", range=[table["low"].min() - 0.03, 1.0])
    return figure.update_layout(legend={"orientation": "h", "y": -0.28})


def _label_variants(figure: go.Figure, variants: Sequence[str]) -> None:
    """Label the x axis. On a grid such as "α 0.2, β 10", each tick gives β, and a heading above them gives α."""
    if len(variants) <= _MAX_FULL_LABELS:
        figure.update_xaxes(figures.named_ticks(variants))
        return
    values = [variant.split()[-1] for variant in variants]
    inner_name = variants[0].split()[-2]
    figure.update_xaxes(figures.named_ticks(values), title={"text": inner_name, "standoff": 4}, tickangle=0)
    if ", " not in variants[0]:
        return
    figure.update_xaxes(tickfont_size=10)
    outer = [variant.partition(", ")[0] for variant in variants]
    for label in dict.fromkeys(outer):
        first, size = outer.index(label), outer.count(label)
        figure.add_annotation(
            x=first + (size - 1) / 2, y=1, yref="paper", yanchor="bottom", text=label, showarrow=False
        )
        if first:
            figure.add_vline(first - 0.5, line={"color": "rgba(138, 143, 152, 0.3)", "width": 1})
