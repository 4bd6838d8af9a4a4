"""The Senses page: every picture by sense or on a map, and the place to correct them."""

import streamlit as st

from visdis.ui.senses import defining, editing, picture_map, pictures, scores
from visdis.ui.shared import controls, frame, overview
from visdis.ui.shared.text import count, plain

_VIEWS = {"gallery": "By sense", "unsure": "Least sure", "map": "Map", "scores": "Scores"}


def show() -> None:
    view = frame.current_view()
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        heading = st.container(width="stretch")
        shown = controls.tabs(_VIEWS, "view")
        with st.container(width=260):
            controls.tunable("strictness", view.request.params)
    defining.show(view)  # before the result, so that a definition which ends in a fault can be taken back
    result = view.result
    heading.subheader(f"{count(len(result.senses), 'sense')} selected", anchor=False)
    if shown == "scores":
        scores.show(view)
        return

    if not result.senses:
        st.info(plain(view.explanation(result.selection)), icon=":material/search_off:")
    for sentence in result.steering:
        st.caption(plain(sentence))
    overview.show_doubts(result.doubts)
    if view.request.add:
        for warning in result.analysis.warnings:
            st.warning(plain(warning), icon=":material/warning:")
    if result.results:
        pictures.show_action_bar(view, can_confirm=shown == "unsure")
    pictures.offer_to_drop_similar(view)
    if shown == "gallery":
        pictures.show_by_sense(view)
        editing.offer_left_out_queries(view)
    elif shown == "unsure" and result.senses:
        pictures.show_least_sure(view)
    elif shown == "map" and result.results:
        picture_map.show(view)
