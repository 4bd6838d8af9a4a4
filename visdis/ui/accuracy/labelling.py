"""Labelling the keyword's results. Only a press on a button writes a label, and only one on Unlabel removes any."""

from collections.abc import Mapping, Sequence

import streamlit as st

from visdis.images.palette import GREY
from visdis.types import Correction, Edit, tidy
from visdis.ui.shared import backend, editing, gallery, picking
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.text import count
from visdis.ui.shared.view import View

_PAGE = 30


def label_results(view: View) -> None:
    result, given = view.result, view.request.edits(Edit.LABEL)
    labels = {correction.target: correction.value for correction in given}
    distinct = {prediction.picture.id: prediction for prediction in result.results}

    def save(chosen: Mapping[str, str]) -> None:
        editing.save(view, [Correction(Edit.LABEL, id, label) for id, label in chosen.items() if label])

    def remove(ids: Sequence[str]) -> None:
        backend.own_store().history.undo(*(correction for correction in given if correction.target in ids))

    picking.action_bar(
        f"labels {view.subject}",
        distinct,
        list(dict.fromkeys([*result.names, *labels.values()])),
        lambda ids, label: save(dict.fromkeys(ids, tidy(label))),
        {"Unlabel": remove},
        new_homes=True,
        verb="Label",
    )
    above_the_pager = st.container()
    shown = gallery.page_of(list(distinct.items()), f"labelling.{view.subject}", _PAGE)
    tiles = [
        Tile(each.picture, labels[id], view.colours.get(labels[id], GREY), pick=id)
        if id in labels
        else Tile(each.picture, f"{each.sense or 'unknown'}?", pick=id)
        for id, each in shown
    ]
    with above_the_pager:
        picking.show_group(f"Labelled: {len(labels)}", "A name with a question mark is a suggestion.", tiles, 96)
    suggested = {id: each.sense for id, each in shown if each.sense and id not in labels}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            f"Accept {count(len(suggested), 'suggestion')}",
            f"accept.{hash(tuple(suggested.items()))}",  # so that a late press never accepts others than were shown
            icon=":material/done_all:",
            disabled=not suggested,
            on_click=save,
            args=(suggested,),
        )
        st.caption("Label the wrong ones first: accepting suggestions unseen measures nothing.")
