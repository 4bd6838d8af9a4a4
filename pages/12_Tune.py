"""The paper's four sliders, beside the senses that they give."""

import streamlit as st

from visdis.ui import controls, frame, tuning, url
from visdis.ui.text import count, plain, section

with frame.page("Tune", "Move a slider and watch the senses change. The band under each shows where they will."):
    view = frame.current_view()
    params, pinned = view.request.params, tuning.pinned(view)
    panel, pictures = st.columns([1, 2], gap="large")
    with panel.container(border=True, gap="xsmall"):
        bands = {}
        for name in tuning.SLIDERS:
            controls.tunable(name, params)
            bands[name] = st.container(key=f"band-{name}")
        with st.container(horizontal=True):
            st.button(
                "Pin this setting",
                icon=":material/push_pin:",
                on_click=url.update,
                kwargs={"pinned": tuning.pin(params)},
            )
            if pinned:
                st.button("Unpin", type="tertiary", on_click=url.update, kwargs={"pinned": None})
    if (run := view.source.packed(view.request.keyword)) and run.limits_note:
        panel.caption(plain(run.limits_note))

    before = view.under(pinned) if pinned else None
    with pictures:
        bags = view.selection.bags
        heading, figure = st.columns(2)
        with heading:
            section(count(len(bags), "sense"), "" if bags else view.selection.explanation)
        if before:
            tuning.show_beside(before, view)
        else:
            tuning.show_senses(view)
    with figure.container(gap=None):
        tuning.show_figure(view, before)
    ranges, stale = tuning.measure_ranges(view)
    for name, place in bands.items() if not view.request.senses else ():
        place.html(tuning.band(ranges.get(name), getattr(params, name), stale=name in stale))
