"""Making and undoing corrections."""

from collections.abc import Sequence

import streamlit as st

from visdis.method.select import Fate
from visdis.model import Correction, Edit
from visdis.request import LONGEST_TEXT, tidy
from visdis.ui import backend, gallery
from visdis.ui.text import plain
from visdis.ui.view import View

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
    bags = {bag.name: bag for bag in view.selection.bags}
    rename, merge, drop, force = st.tabs(["Rename", "Merge", "Drop", "Force"])
    with rename, _form("rename"):
        name, new = _pick("Sense", list(bags)), tidy(st.text_input("New name", max_chars=LONGEST_TEXT))
        if st.form_submit_button("Rename") and name and new:
            if new in bags:
                st.warning(f"There is a sense named {plain(new)} already. Merge the two instead.")
            else:
                correct(view, Correction(Edit.RENAME, bags[name].query, new))
    with merge, _form("merge"):
        name, home = _pick("Sense", list(bags)), _pick("Into", list(bags))
        if st.form_submit_button("Merge") and name and home and name != home:
            correct(view, Correction(Edit.MERGE, bags[name].query, bags[home].query))
    with drop, _form("drop"):
        name = _pick("Sense", list(bags))
        if st.form_submit_button("Drop") and name:
            correct(view, Correction(Edit.DROP_SENSE, bags[name].query))
    with force, _form("force"):
        settled = {o.query for o in view.selection.outcomes if o.fate in (Fate.SENSE, Fate.DROPPED)}
        query = _pick("Query that was left out", [q.text for q in view.survey.queries if q.text not in settled])
        if st.form_submit_button("Make it a sense") and query:
            correct(view, Correction(Edit.FORCE, query))


def _form(name: str) -> st.delta_generator.DeltaGenerator:
    return st.form(name, border=False, clear_on_submit=True).container(horizontal=True, vertical_alignment="bottom")


def _pick(label: str, options: Sequence[str]) -> str | None:
    return st.selectbox(label, options, index=None)
