"""Saves the user's corrections, and lists them to be undone."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby

import streamlit as st

from visdis.pipeline.steps.select import select
from visdis.types import Correction, Edit, Hit, Picture
from visdis.ui.shared import backend, gallery, work
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.text import count, listed
from visdis.ui.shared.view import View

_SENTENCES = {
    Edit.RENAME: "Renamed {target} to {value}",
    Edit.MERGE: "Merged {target} into {value}",
    Edit.DROP_SENSE: "Dropped {target}",
    Edit.SPLIT: "Split off {target}",
    Edit.FORCE: "Made {target} a sense",
    Edit.GATHER: "Made the sense {target} of {pictures}",
    Edit.PLACE: "Put {pictures} in {value}",
    Edit.DROP_PICTURE: "Dropped {pictures}",
    Edit.LABEL: "Labelled {pictures}",
}


def save(view: View, corrections: Iterable[Correction]) -> None:
    """Store corrections as one action, which one press undoes. A double click stores them only once."""
    history, new = backend.own_store().history, list(corrections)
    latest = history.corrections(*view.subject)[-len(new) :]
    if [replace(correction, id=0) for correction in latest] != new:
        history.correct(*view.subject, new)


def actions(corrections: Sequence[Correction]) -> list[list[Correction]]:
    """Group the corrections that were made together, the latest group first."""
    groups = [list(group) for _, group in groupby(corrections, _action_key)]
    return groups[::-1]


def _action_key(correction: Correction) -> Hashable:
    if correction.action:
        return correction.action
    # A pack does not say which were made together, so the same edit of several pictures counts as one action.
    if correction.pictures:
        return correction.edit, correction.value
    return correction.edit, correction.value, correction.target


def show_list(view: View) -> None:
    """List the run's corrections, with an Undo button for each action."""
    applied = _applied(view)
    for action in gallery.page_of(actions(view.request.corrections), "corrections", 8):
        first = action[0]
        sentence = _sentence(action)
        if first not in applied:
            sentence += ". Waiting: it fits no present sense."
        with st.container(horizontal=True, vertical_alignment="center"):
            if first.pictures:
                tile = Tile(Picture(first.pictures[0], Hit("", "")), clickable=False)
                st.html(gallery.grid([tile], 44), width=48)
            st.text(sentence, width="stretch")
            if first.id:
                undo = backend.own_store().history.undo
                st.button(
                    "Undo", f"undo.{first.id}", type="tertiary", icon=":material/undo:", on_click=undo, args=action
                )
            else:
                st.caption("Came with the source", width="content")


def _applied(view: View) -> set[Correction]:
    """Return the corrections that fit a present sense. Until there is an analysis, all are taken to."""
    corrections = view.request.corrections
    analysis = work.last("analysis", view.subject)
    if analysis is None:
        return set(corrections)
    return {corrections[index] for index in select(analysis, view.request).applied}


def _sentence(action: Sequence[Correction]) -> str:
    targets = list(dict.fromkeys(correction.target for correction in action))
    values = list(dict.fromkeys(correction.value for correction in action))
    pictures = count(sum(len(correction.pictures) for correction in action), "picture")
    return _SENTENCES[action[0].edit].format(target=listed(targets), value=listed(values), pictures=pictures)
