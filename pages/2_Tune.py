"""The paper's four sliders, beside the senses that they give and the reasons for those."""

import streamlit as st

from visdis.ui.shared import controls, frame, url, work
from visdis.ui.shared.text import count, plain
from visdis.ui.tune import matching, pairs, tuning

with frame.page("Tune", "Move a slider and watch the senses change. The band under each shows where they will."):
    view = frame.current_view()
    params, pinned = view.request.params, tuning.pinned(view)
    panel, outcome = st.container(key="tune").columns([1, 2], gap="large")
    with panel.container(border=True, gap="xsmall", key="sliders"):
        bands = {}
        for name in tuning.SLIDERS:
            controls.tunable(name, params)
            bands[name] = st.container(key=f"band-{name}")
        with st.container(horizontal=True):
            pin = {"pinned": tuning.pin(params), "part": None}
            st.button("Pin this setting", icon=":material/push_pin:", on_click=url.update, kwargs=pin)
            if pinned:
                st.button("Unpin", type="tertiary", on_click=url.update, kwargs={"pinned": None})
    if (run := view.source.packed(view.request.keyword)) and run.limits_note:
        panel.caption(plain(run.limits_note))

    bags, before = view.selection.bags, view.under(pinned) if pinned else None
    if not view.request.senses:
        for name, place in bands.items():
            place.html(tuning.band(view, name))
    with outcome:
        with st.container(horizontal=True, vertical_alignment="center"):
            part = controls.part({"senses": count(len(bags), "sense"), "pairs": "D matrix", "queries": "Queries"})
            st.markdown(
                tuning.figure(view, before),
                text_alignment="right",
                width="stretch",
                help="Splitting a meaning flatters ACA. Merging flatters agreement, which stands in without labels.",
            )
        if part == "pairs":
            pairs.show_matrix(view)
        elif part == "queries":
            matching.show(view)
        else:
            if not bags:
                st.info(plain(view.why_no_senses), icon=":material/search_off:")
            if before:
                tuning.show_beside(before, view)
            else:
                tuning.show_senses(view)
            pairs.show_margins(view)
    work.redraw_after_asides()
