"""Evaluate: how often the senses sort unseen pictures rightly, and what the settings do to that."""

import streamlit as st

from visdis.evaluation.accuracy import AGREEMENT, assess
from visdis.ui import frame, picker, scoring, url
from visdis.ui.text import section

with frame.page("Accuracy", "How often pictures that took no part in training are sorted rightly."):
    view = frame.current_view()
    with st.expander("Labels to use", icon=":material/label:", expanded=bool(url.get("labels"))):
        picker.pick_path("A folder for each sense, or a table with file and sense", "labels", url.get("labels"))
        if st.toggle("Label some of the results myself"):
            scoring.label_results(view)
    result = view.senses_found

    if result.tests:
        section(
            "Average classification accuracy",
            "Each sense is tied to a label on half of the labelled pictures and scored on the other half, both "
            "ways round.",
            r"\mathrm{ACA} = \frac{1}{C} \sum_{c=1}^{C} \frac{\text{right}_c}{\text{pictures}_c}",
            "A label that no sense stands for scores zero. Labelled pictures and their near duplicates are in no bag.",
        )
    else:
        section(
            AGREEMENT,
            "There are no labels, so this is not ACA. It is how often a held-out picture goes back to the query that "
            "found it, so every wrong search result counts against it.",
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
