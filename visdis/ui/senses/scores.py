"""The scores by which a sense's pictures are kept or dropped, and the curve of their training."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from visdis.model.arrays import Floats
from visdis.types import Sense
from visdis.ui.shared import controls, figures, overview
from visdis.ui.shared.colours import BLUE, FAINT, ORANGE
from visdis.ui.shared.text import count, section
from visdis.ui.shared.view import View


def show(view: View) -> None:
    result = view.require_senses()
    assert result.classifier
    name = controls.choice("Sense", "sense", overview.names_in_order(result), width=320)
    sense = result.senses[result.names.index(name)]
    left, right = st.columns([3, 2], gap="large")
    with left:
        section(
            f"{count(len(sense.kept), 'picture')} kept, of {len(sense.members)}",
            "A picture goes if its probability of showing the sense is below the strictness, or if it is a copy.",
        )
        figures.show(_histogram(sense, result.request.params.strictness, view.colours[name]), "scores")
    with right:
        section(
            "Training",
            "Deep multiple-instance learning (DMIL) learns from small bags, so a wrong picture misleads it little.",
            r"L = -\sum_i t_i \log \operatorname{softmax}_i f_j(h_{ij})",
            "h are the instances' logits. The pooling f is their max, their mean, or log(1 + Σ exp).",
        )
        figures.show(_training_curve(result.classifier.weights["curve"]), "curve")


def _histogram(sense: Sense, strictness: float, colour: str) -> go.Figure:
    figure = go.Figure()
    for name, kept, shade in (("dropped", False, FAINT), ("kept", True, colour)):
        # A score of exactly 1 would get a bin of its own.
        scores = [min(member.score, 0.999) for member in sense.members if member.kept == kept]
        figure.add_histogram(x=scores, name=name, marker_color=shade, xbins={"start": 0, "size": 0.05}, bingroup="all")
    figure.add_vline(strictness, line={"dash": "dash", "color": ORANGE}, annotation_text=f" cut at {strictness:g}")
    figure.update_layout(height=240, barmode="stack", bargap=0.08, xaxis_title="Probability", yaxis_title="Pictures")
    return figure.update_layout(legend={"orientation": "h", "y": 1.2, "x": 1, "xanchor": "right"})


def _training_curve(losses: Floats) -> go.Figure:
    epochs = np.arange(1, len(losses) + 1)
    line = go.Scatter(x=epochs, y=losses, mode="lines" if len(losses) > 1 else "markers", line_color=BLUE)
    layout = {"height": 240, "xaxis_title": "Epoch", "yaxis": {"title": "Bag loss", "rangemode": "tozero"}}
    return go.Figure(line, layout)
