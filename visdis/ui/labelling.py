"""Labelling the keyword's results: a grid with a suggested sense for each, saved as the user goes."""

from collections.abc import Mapping

import streamlit as st

from visdis.types import LONGEST_TEXT, Correction, Edit, Prediction, tidy
from visdis.ui import backend, gallery
from visdis.ui.gallery import Tile
from visdis.ui.text import count
from visdis.ui.view import View

_PAGE = 25


def label_results(view: View) -> None:
    labels = {correction.target: correction.value for correction in view.request.edits(Edit.LABEL)}
    options = list(dict.fromkeys([*view.result.names, *labels.values()]))
    distinct = list({prediction.picture.id: prediction for prediction in view.result.results}.values())
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = gallery.page_of(distinct, f"labelling.{view.subject}", _PAGE)
        suggested = {p.picture.id: p.sense for p in shown if p.sense and p.picture.id not in labels}
        st.button(
            f"Accept {count(len(suggested), 'suggestion')}",
            icon=":material/done_all:",
            disabled=not suggested,
            on_click=_save,
            args=(view, suggested),
        )
        st.caption(
            f"{len(labels)} labelled. Correct the wrong suggestions first: accepting them unseen measures nothing."
        )
    with st.grid(5, min_column_width=150):
        for prediction in shown:
            with st.container(gap="xsmall"):
                _show_picture(view, prediction, labels.get(prediction.picture.id), options)


def _show_picture(view: View, prediction: Prediction, label: str | None, options: list[str]) -> None:
    id = prediction.picture.id
    key = f"label.{view.subject}.{id}"
    if st.session_state.get(key) != label:
        st.session_state[key] = label
    gallery.show([Tile(prediction.picture, clickable=False)], 110, "vd-whole vd-fill vd-low")
    st.selectbox(
        "True sense",
        options,
        index=None,
        key=key,
        placeholder=f"{prediction.sense}?" if prediction.sense else "No suggestion",
        accept_new_options=True,
        label_visibility="collapsed",
        on_change=lambda: _save(view, {id: tidy((st.session_state[key] or "")[:LONGEST_TEXT])}),
    )


def _save(view: View, labels: Mapping[str, str]) -> None:
    """An empty label clears the picture's."""
    history = backend.own_store().history
    history.undo(
        *(old for old in history.corrections(*view.subject) if old.edit == Edit.LABEL and old.target in labels)
    )
    history.correct(*view.subject, [Correction(Edit.LABEL, id, label) for id, label in labels.items() if label])
