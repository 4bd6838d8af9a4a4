"""Clean and learn: which pictures each sense keeps."""

import streamlit as st

from visdis.types import Member
from visdis.ui import controls, figures, frame, gallery
from visdis.ui.gallery import Tile
from visdis.ui.text import section


def _caption(member: Member) -> str:
    """The original's file would fill five lines."""
    return "near duplicate" if member.reason.startswith("duplicate") else f"{member.score:.2f} {member.reason}"


with frame.page(
    "Cleaning", "Searches bring wrong pictures too. Each is checked against its sense, and dropped if it does not fit."
):
    view = frame.current_view()
    controls.tunables("strictness", "pooling", "rate", "epochs", more=["outliers", "instance"])
    result = view.require_senses()
    name = controls.choice("Sense", "sense", result.names, width=320)
    sense = result.senses[result.names.index(name)]
    dropped = [member for member in sense.members if not member.kept]
    dropped.sort(key=lambda member: member.reason.startswith("duplicate"))  # which are the least telling

    left, right = st.columns([3, 2], gap="large")
    with left:
        section(f"Kept: {len(sense.kept)}", "The most typical first. Click a picture to drop it or move it.")
        tiles = [Tile(m.picture, f"{m.score:.2f} {m.reason}", view.colours[name]) for m in sense.kept]
        gallery.show_paged(tiles, f"kept.{name}", 80)
    with right:
        section(
            f"Dropped: {len(dropped)}",
            "Click a picture to keep it after all." if dropped else "Every picture passes. Try a higher strictness.",
        )
        gallery.show_paged([Tile(m.picture, _caption(m)) for m in dropped], f"dropped.{name}", 80, 12)

    left, right = st.columns([3, 2], gap="large")
    with left:
        section(
            "Scores",
            "A picture goes if it scores below the cut, or if it looks more like another sense.",
            r"s_c(x) = \tfrac{1}{2}\big(\operatorname{closeness}_c(x) + \operatorname{peak} M_c(x)\big)",
            "Closeness is the cosine to the sense's robust centre, and the peak is that of its saliency map. "
            "Both are 1 for a typical member. With meaning on, s is averaged with how well the sense's words fit. "
            "Literal scores are DMIL's softmax.",
        )
        figures.show(figures.score_histogram(sense, result.request.params.strictness, view.colours[name]), "scores")
    with right:
        section(
            "Training",
            "Deep multiple-instance learning (DMIL) learns from small bags, so a wrong picture misleads it little.",
            r"L = -\sum_i t_i \log \operatorname{softmax}_i f_j(h_{ij})",
            "h are the instances' logits. The pooling f is their max, their mean, or log(1 + Σ exp).",
        )
        assert result.classifier
        figures.show(figures.training_curve(result.classifier.weights["curve"]), "curve")
