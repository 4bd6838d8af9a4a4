"""The paper's experiments, run on the open keyword."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from visdis.encoders.backbones import BACKBONES
from visdis.evaluation.experiments import EXPERIMENTS, run_experiment
from visdis.images.palette import GREY, colours
from visdis.pipeline import Pipeline
from visdis.pipeline.workspace import most_calls
from visdis.ui.shared import backend, controls, figures, url, work
from visdis.ui.shared.text import for_chart, section
from visdis.ui.shared.view import View

_NEED_OTHER_EMBEDDINGS = ("backbone", "pictures", "sources")
_DEFAULT_BACKBONES = ["dinov2-small", "resnet18"]
_SHARE_COLUMNS = {"aca": "ACA", "low": "From", "high": "To"}


def show(view: View) -> None:
    result = view.require_senses()
    if not result.analysis.scored_labels:
        st.info("Comparing needs labelled pictures. Add some under This run, or choose the sample.")
        return
    name, other_source, backbones = _pick_experiment(view)
    experiment = EXPERIMENTS[name]
    section(experiment.title, experiment.summary)
    if name == "sources":
        if not other_source:
            st.info("Name the source to set against this one, such as commons.")
            return
        rival = backend.pipeline().source(other_source)
        view.confirm_cost(most_calls(rival, view.request), rival)
    task = view.task("experiment", name, other_source, *backbones)
    if experiment.downloads and not work.is_started(task):
        st.caption("This one needs another model, which is downloaded on first use and takes a while to run.")
        if not st.button("Run it", type="primary"):
            return

    def run(pipeline: Pipeline) -> pd.DataFrame:
        return run_experiment(pipeline, result.request, name, against=[other_source], backbones=backbones)

    table = work.outcome(task, run, slow=True)
    if table is None:
        return
    figures.show(_bars(table), "experiment")
    st.caption(
        f"Whiskers are 95% intervals on {len(result.tests)} labelled pictures. Bars may be level where they overlap."
    )
    shares = {title: st.column_config.NumberColumn(format="percent") for title in _SHARE_COLUMNS.values()}
    titled = table.rename(columns=lambda column: _SHARE_COLUMNS.get(column, column.capitalize()))
    st.dataframe(titled, hide_index=True, column_config=shares, placeholder="")


def _pick_experiment(view: View) -> tuple[str, str, list[str]]:
    """Show the controls, and return the experiment's name, the other source and the other backbones."""
    offered = list(EXPERIMENTS)
    if url.limits(view.source, "backbone"):  # by a pack or by the operator, so no other model may be loaded
        offered = [name for name in offered if name not in _NEED_OTHER_EMBEDDINGS]
    left, right = st.columns(2)
    with left:
        name = controls.choice("Experiment", "experiment", offered, format_func=lambda key: EXPERIMENTS[key].title)
    other_source = url.get("against")
    backbones = [backbone for backbone in url.get_all("backbones") if backbone in BACKBONES] or _DEFAULT_BACKBONES
    if name == "sources":
        right.text_input("Another source: a name or a path", other_source, **controls.bound("against", other_source))
    elif name == "backbone":
        right.multiselect("Backbones", list(BACKBONES), backbones, **controls.bound("backbones", backbones))
    return name, other_source, backbones


def _bars(table: pd.DataFrame) -> go.Figure:
    """Return a bar with its 95% interval for each row of an experiment's table that has a figure."""
    measured = table.dropna(subset="aca")
    variants = list(dict.fromkeys(measured["variant"]))
    series_names = list(dict.fromkeys(measured["series"]))
    figure = go.Figure(layout={"height": 380, "showlegend": len(series_names) > 1, "bargap": 0.35})
    for series, rows in measured.groupby("series", sort=False):
        figure.add_bar(
            x=[variants.index(variant) for variant in rows["variant"]],
            y=rows["aca"],
            error_y={"array": rows["high"] - rows["aca"], "arrayminus": rows["aca"] - rows["low"], "color": GREY},
            name=for_chart(str(series)),
            marker_color=colours(series_names)[str(series)],
            texttemplate="%{y:.1%}",
            insidetextanchor="start",
            hoverinfo="skip",
        )
    figure.update_xaxes(figures.named_ticks(variants))
    return figure.update_yaxes(tickformat=".0%", range=[0, 1.03], title="ACA")
