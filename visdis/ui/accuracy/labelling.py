"""Labelling the keyword's results. Only a press on a button writes a label, and only one on Unlabel removes any."""

from collections.abc import Mapping, Sequence

import streamlit as st

from visdis.corpus.labels import replayed_labels
from visdis.images.palette import GREY
from visdis.types import Correction, Edit, tidy
from visdis.ui.shared import backend, corrections, gallery, picking
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.text import count
from visdis.ui.shared.view import View

_PAGE_SIZE = 30


def show(view: View) -> None:
    stored = view.request.edits(Edit.LABEL)
    labels = replayed_labels(view.request.corrections)
    predictions = {prediction.picture.id: prediction for prediction in view.result.results}

    def save(new_labels: Mapping[str, str]) -> None:
        corrections.save(view, [Correction(Edit.LABEL, *item) for item in new_labels.items() if item[1]])

    def label(ids: Sequence[str], name: str) -> None:
        save(dict.fromkeys(ids, tidy(name)))

    def unlabel(ids: Sequence[str]) -> None:
        backend.own_store().history.undo(*[correction for correction in stored if correction.target in ids])

    names = list(dict.fromkeys([*view.result.names, *labels.values()]))
    gallery_name = f"labels {view.subject}"
    picking.action_bar(
        gallery_name, predictions, names, label, {"Unlabel": unlabel}, accepts_new_name=True, move_label="Label"
    )
    above_the_pager = st.container()
    tiles, suggestions = [], {}
    for picture_id in gallery.page_of(list(predictions), gallery_name, _PAGE_SIZE):
        prediction = predictions[picture_id]
        if picture_id in labels:
            name = labels[picture_id]
            tiles.append(Tile(prediction.picture, name, view.colours.get(name, GREY), pick=picture_id))
            continue
        tiles.append(Tile(prediction.picture, f"{prediction.sense or 'unknown'}?", pick=picture_id))
        if prediction.sense:
            suggestions[picture_id] = prediction.sense
    with above_the_pager:
        picking.show_group(f"Labelled: {len(labels)}", "A name with a question mark is a suggestion.", tiles, 96)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            f"Accept {count(len(suggestions), 'suggestion')}",
            f"accept.{hash(tuple(suggestions.items()))}",  # so that a late press never accepts others than were shown
            icon=":material/done_all:",
            disabled=not suggestions,
            on_click=save,
            args=(suggestions,),
        )
        st.caption("Label the wrong ones first: accepting suggestions unseen measures nothing.")
