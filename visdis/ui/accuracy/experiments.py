"""The paper's experiments: as they came out on real photos, and on this keyword."""

import streamlit as st

from visdis.encoders.backbones import BACKBONES
from visdis.evaluation.claims import read_claims
from visdis.evaluation.experiments import EXPERIMENTS, run_experiment
from visdis.pipeline.workspace import most_calls
from visdis.ui.accuracy import accuracy_figures
from visdis.ui.shared import backend, controls, figures, url, work
from visdis.ui.shared.text import plain, section
from visdis.ui.shared.view import View

_BADGES = {"holds": "green", "does not hold": "red", "cannot tell": "gray"}


def show_claims() -> None:
    st.caption(
        "Measured on real photos, not on this keyword. VGG-16 is the paper's method and network. Whiskers are 95% "
        "intervals, and differences are in points of ACA. The other two parts run such experiments on this keyword."
    )
    with st.grid(2, min_column_width=380, gap="medium"):
        for claim in read_claims():
            with st.container(border=True, gap="xsmall"):
                section(claim.text, f"Tested by: {claim.experiment}.")
                figures.show(accuracy_figures.claim_chart(claim), claim.text)
                verdicts = claim.verdicts.items()
                st.markdown("  \n".join(f"{n} :{_BADGES[word]}-badge[{word}] {plain(f)}" for n, (word, f) in verdicts))


def show(view: View) -> None:
    if not view.require_senses().analysis.scored_labels:
        st.info("Comparing needs labelled pictures. Add some under This run, or choose the sample.")
        st.stop()

    left, right = st.columns(2)
    with left:
        fixed = url.span(view.source, "backbone")  # by a pack or by the operator, so no other model may be loaded
        offered = [name for name in EXPERIMENTS if not (fixed and name in ("backbone", "pictures", "sources"))]
        name = controls.choice("Experiment", "experiment", offered, format_func=lambda n: EXPERIMENTS[n].title)
    against, backbones = url.get("against"), [b for b in st.query_params.get_all("backbones") if b in BACKBONES]
    backbones = backbones or ["dinov2-small", "resnet18"]
    if name == "sources":
        right.text_input("Another source: a name or a path", against, **controls.bound("against", against))
    elif name == "backbone":
        right.multiselect("Backbones", list(BACKBONES), backbones, **controls.bound("backbones", backbones))

    experiment = EXPERIMENTS[name]
    section(experiment.title, experiment.summary)
    if name == "sources":
        if not against:
            st.info("Name the source to set against this one, such as commons.")
            st.stop()
        rival = backend.pipeline().source(against)
        view.confirm_cost(most_calls(rival, view.request), rival)
    task = view.task("experiment", name, against, *backbones)
    if experiment.downloads and not work.started(task):
        st.caption(
            "This one needs another model, which is downloaded on first use and takes a while to see every picture."
        )
        if not st.button("Run it", type="primary"):
            st.stop()

    request = view.result.request
    table = work.outcome(
        task,
        lambda pipeline: run_experiment(pipeline, request, name, against=[against], backbones=backbones),
        slow=True,
    )
    if table is not None:
        figures.show(accuracy_figures.experiment_bars(table), "experiment")
        st.caption(
            f"Whiskers are 95% intervals on {len(view.result.tests)} labelled pictures. Bars whose whiskers "
            "overlap may be level."
        )
        titles = {"aca": "ACA", "low": "From", "high": "To"}
        shares = {column: st.column_config.NumberColumn(title, format="percent") for column, title in titles.items()}
        table = table.rename(columns=lambda column: column if column in titles else column.capitalize())
        st.dataframe(table, hide_index=True, column_config=shares, placeholder="")
