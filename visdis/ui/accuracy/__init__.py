"""The Accuracy page: how often unseen pictures are sorted rightly, against other methods and other settings."""

import streamlit as st

from visdis.evaluation.accuracy import AGREEMENT
from visdis.ui.accuracy import claims, experiments, labelling, scores, sweeps
from visdis.ui.shared import controls, frame, uploads, url
from visdis.ui.shared.text import plain, section
from visdis.ui.shared.view import View

_PARTS = {"run": "This run", "experiments": "Against other methods", "paper": "The paper's claims"}


def show() -> None:
    view = frame.current_view()
    part = controls.tabs(_PARTS)
    if part == "paper":
        claims.show()
    elif part == "experiments":
        experiments.show(view)
    else:
        _show_run(view)


def _show_run(view: View) -> None:
    with st.expander(
        "Labels to use", icon=":material/label:", expanded=bool(url.get("labels") or url.get("labelling"))
    ):
        uploads.ask_for_path("A folder for each sense, or a table with file and sense", "labels")
        if controls.switch("Label some of the results myself", "labelling"):
            labelling.show(view)
    analysis = view.require_senses().analysis
    for warning in analysis.label_warnings:
        st.warning(plain(warning), icon=":material/label_off:")

    if analysis.scored_labels:
        section(
            "Average classification accuracy (ACA)",
            "The share of each label's pictures that is sorted rightly, averaged over the labels. "
            "A sense stands for the label that most of its other pictures have.",
            r"\mathrm{ACA} = \frac{1}{C} \sum_{c=1}^{C} \frac{\text{right}_c}{\text{pictures}_c}",
            "A label that no sense stands for scores zero. A picture is sorted by a classifier that never saw it.",
        )
    else:
        section(
            AGREEMENT,
            "Without enough labels there is no true accuracy. This is how often a held-out picture goes back to "
            "the query that found it, so every wrong search result counts against it.",
        )
    accuracy = view.accuracy()
    if accuracy:
        scores.show(view, accuracy)
    else:
        st.info("Agreement needs two senses with several pictures each. Add labels above to get an ACA.")
    sweeps.show(view)
