"""Making and undoing corrections."""

from collections.abc import Sequence

import streamlit as st

from visdis.method.select import QueryStatus
from visdis.types import LONGEST_TEXT, Correction, Edit, tidy
from visdis.ui import backend, gallery
from visdis.ui.text import plain
from visdis.ui.view import View

Senses = dict[str, str]  # each sense's query, by its name

_WORDING = {
    Edit.RENAME: "Renamed {target} to {value}",
    Edit.MERGE: "Merged {target} into {value}",
    Edit.DROP_SENSE: "Dropped {target}",
    Edit.FORCE: "Made {target} a sense",
    Edit.PLACE: "Put a picture in {value}",
    Edit.DROP_PICTURE: "Dropped a picture",
    Edit.LABEL: "Labelled a picture {value}",
}


def correct(view: View, *corrections: Correction) -> None:
    """Store them and redraw."""
    backend.pipeline().store.history.correct(*view.subject, corrections)
    st.rerun()


def show_corrections(view: View) -> None:
    """The latest first, each with its Undo."""
    for correction in gallery.page_of(view.request.corrections[::-1], "corrections", 8):
        with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
            st.text(_WORDING[correction.edit].format(**vars(correction)))
            if st.button("Undo", key=f"undo.{correction.id}", type="tertiary", icon=":material/undo:"):
                backend.pipeline().store.history.undo(correction)
                st.rerun()


def edit_senses(view: View) -> None:
    """Rename, merge, drop or force a sense."""
    forms = {"Rename": _rename, "Merge": _merge, "Drop": _drop, "Force": _force}
    for tab, (name, fill) in zip(st.tabs(list(forms), key="edit", on_change="rerun"), forms.items(), strict=True):
        if tab.open:
            with tab.form(name, border=False, clear_on_submit=True).container(
                horizontal=True, vertical_alignment="bottom"
            ):
                fill(view, {bag.name: bag.query for bag in view.selection.bags})


def _rename(view: View, senses: Senses) -> None:
    name, new = _pick("Sense", list(senses)), tidy(st.text_input("New name", max_chars=LONGEST_TEXT))
    if st.form_submit_button("Rename") and name and new:
        if new in senses:
            st.warning(f"There is a sense named {plain(new)} already. Merge the two instead.")
        else:
            correct(view, Correction(Edit.RENAME, senses[name], new))


def _merge(view: View, senses: Senses) -> None:
    name, home = _pick("Sense", list(senses)), _pick("Into", list(senses))
    if st.form_submit_button("Merge") and name and home and name != home:
        correct(view, Correction(Edit.MERGE, senses[name], senses[home]))


def _drop(view: View, senses: Senses) -> None:
    name = _pick("Sense", list(senses))
    if st.form_submit_button("Drop") and name:
        correct(view, Correction(Edit.DROP_SENSE, senses[name]))


def _force(view: View, _: Senses) -> None:
    settled = {o.query for o in view.selection.decisions if o.status in (QueryStatus.SENSE, QueryStatus.DROPPED)}
    query = _pick("Query that was left out", [q.text for q in view.analysis.queries if q.text not in settled])
    if st.form_submit_button("Make it a sense") and query:
        correct(view, Correction(Edit.FORCE, query))


def _pick(label: str, options: Sequence[str]) -> str | None:
    return st.selectbox(label, options, index=None)
