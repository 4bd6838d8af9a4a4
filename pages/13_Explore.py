"""Every picture by sense or on a map, to move, drop or gather many at once."""

import streamlit as st

from visdis.pipeline.corrections import placing
from visdis.types import NONE_OF_THESE, Correction, Edit
from visdis.ui import backend, controls, frame, gallery, overview, picking, work
from visdis.ui.gallery import Tile, name_line
from visdis.ui.text import count

with frame.page(
    "Explore", "Select the pictures that belong elsewhere. Move them, drop them, or make them a sense of their own."
):
    view = frame.current_view()
    result, colour, history = view.result, view.colours, backend.own_store().history
    groups = {sense.name: [member.picture for member in sense.kept] for sense in result.senses}
    for each in result.results:
        groups.setdefault(each.sense or NONE_OF_THESE, []).append(each.picture)
    kept = {picture.id for sense in result.senses for picture in groups[sense.name]}
    groups[NONE_OF_THESE] = [
        *groups.pop(NONE_OF_THESE, []),
        *(
            m.picture
            for sense in result.senses
            for m in sense.members
            if m.picture.id not in kept and "duplicate" not in m.reason
        ),
    ]
    held_out = {picture.id for picture in result.analysis.tests}
    usable = result.analysis.index.row.keys() - held_out

    bound = controls.bound("view", "map" if (mapped := st.query_params.get("view") == "map") else "gallery", "gallery")
    st.segmented_control(
        "View", ["gallery", "map"], format_func=str.capitalize, required=True, label_visibility="collapsed", **bound
    )
    picking.action_bar(
        str(view.subject),
        usable,
        result.names,
        lambda ids, name: history.correct(*view.subject, placing(result.analysis, result.selection, ids, name)),
        {"Drop": lambda ids: history.correct(*view.subject, [Correction(Edit.DROP_PICTURE, id) for id in ids])},
        new_homes=True,
    )
    if not result.results:
        st.info("There are no pictures to explore.")
    elif mapped:
        overview.show_shares(result, colour)
        st.caption("The first results. Those that look alike lie together.")
        if cells := work.outcome(
            work.Task("map", view.subject, result.analysis), lambda _: overview.lay_out(result.analysis)
        ):
            overview.show_map(result, colour, cells)
    for name, pictures in groups.items() if not mapped else ():
        if distinct := list({picture.id: picture for picture in pictures if picture.id in usable}.values()):
            above_the_pager = st.container()
            shown = gallery.page_of(distinct, f"explore.{name}", 64)
            with above_the_pager:
                heading = name_line(name, colour.get(name, colour[None]), count(len(distinct), "picture"))
                picking.show_group(heading, (Tile(picture, pick=picture.id) for picture in shown), 60)
