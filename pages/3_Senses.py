"""Every picture by sense or on a map, and the one place to correct them."""

import streamlit as st

from visdis.ui import sorting
from visdis.ui.shared import controls, defining, editing, frame, overview, work
from visdis.ui.shared.text import count, plain

with frame.page("Senses", "What each sense keeps and drops. Select pictures to move or drop them, or edit a sense."):
    view = frame.current_view()
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        heading = st.container(width="stretch")
        shown = controls.part({"gallery": "By sense", "unsure": "Least sure", "map": "Map", "scores": "Scores"}, "view")
        with st.container(width=260):
            controls.tunable("strictness", view.request.params)
    defining.show(view)  # first, so that what ends in a fault can be taken back
    result = view.result
    heading.subheader(f"{count(len(result.senses), 'sense')} selected", anchor=False)

    if shown == "scores":
        sorting.show_scores(view)
        st.stop()
    if not result.senses:
        st.info(plain(view.why_no_senses), icon=":material/search_off:")
    overview.show_doubts(result.doubts)
    for note in result.analysis.warnings if view.request.add else ():
        st.warning(plain(note), icon=":material/warning:")
    if result.results:
        sorting.show_actions(view, confirm=shown == "unsure")
    sorting.offer_likes(view)
    if shown == "gallery":
        sorting.show_senses(view)
        editing.add_sense(view, result)
    elif shown == "unsure" and result.senses:
        sorting.show_least_sure(view)
    elif shown == "map" and result.results:
        overview.show_shares(result, view.colours)
        st.caption("The first results. Those that look alike lie together.")
        task = work.Task("map", view.subject, result.analysis)
        if cells := work.outcome(task, lambda _: overview.lay_out(result.analysis)):
            overview.show_map(result, view.colours, cells)
