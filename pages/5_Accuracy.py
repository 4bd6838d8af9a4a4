"""Evaluate: how often the senses sort unseen pictures rightly, and what the settings do to that."""

import streamlit as st

from visdis.evaluation.accuracy import AGREEMENT, assess
from visdis.ui.accuracy import experiments, labelling, scoring
from visdis.ui.shared import controls, frame, uploads, url
from visdis.ui.shared.text import plain, section

with frame.page("Accuracy", "How often pictures that took no part in training are sorted rightly."):
    view = frame.current_view()
    part = controls.part({"run": "This run", "experiments": "Against other methods", "paper": "The paper's claims"})
    if part == "paper":
        experiments.show_claims()
    elif part == "experiments":
        experiments.show(view)
    if part != "run":
        st.stop()
    with st.expander(
        "Labels to use", icon=":material/label:", expanded=bool(url.get("labels") or url.get("labelling"))
    ):
        uploads.ask_for_path("A folder for each sense, or a table with file and sense", "labels")
        if controls.switch("Label some of the results myself", "labelling"):
            labelling.label_results(view)
    result = view.require_senses()

    for warning in result.analysis.label_warnings:
        st.warning(plain(warning), icon=":material/label_off:")
    if result.analysis.scored_labels:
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
    scored = view.compute(
        "assess", lambda pipeline: [assess(pipeline, result.request, result.analysis, result.selection.bags)]
    )
    if scored and scored[0]:
        scoring.show_accuracy(view, scored[0])
    elif scored:
        st.info("Agreement needs two senses with several pictures each. Add labels above to get an ACA.")

    section(
        "What the settings do",
        "Each sweep varies one thing. Its best cell is optimistic, as it is picked on the pictures it is scored on.",
    )
    scoring.show_sweeps(view)
