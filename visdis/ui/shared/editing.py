"""Making and undoing corrections."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import streamlit as st

from visdis.errors import VisdisError
from visdis.model.matches import QueryStatus
from visdis.pipeline.corrections.edits import anchored, renaming, splitting
from visdis.pipeline.steps.select import select
from visdis.types import LONGEST_TEXT, Bag, Correction, Edit, Hit, Picture, QueryAnalysis, Result, Subcluster
from visdis.ui.shared import backend, gallery, work
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.text import count, listed, plain
from visdis.ui.shared.view import View

_NAMES = 4  # offered for a sense
_WORDING = {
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
    """They are one action, which one press undoes. A button pressed twice, before the page has answered, is one too."""
    history, made = backend.own_store().history, list(corrections)
    if [replace(each, id=0) for each in history.corrections(*view.subject)[-len(made) :]] != made:
        history.correct(*view.subject, made)


def actions(corrections: Sequence[Correction]) -> list[list[Correction]]:
    """Those that were made together, the latest first. A pack does not say, so its like ones count as one."""
    together = groupby(
        corrections, lambda each: each.action or (each.edit, each.value, each.target * (not each.pictures))
    )
    return [list(some) for _, some in together][::-1]


def show_corrections(view: View) -> None:
    """Until there is an analysis, nothing says which apply."""
    analysis: QueryAnalysis | None = work.last("analysis", view.subject)
    corrections = view.request.corrections
    applied = {corrections[place] for place in select(analysis, view.request).applied} if analysis else set(corrections)
    for some in gallery.page_of(actions(corrections), "corrections", 8):
        first, ids = some[0], [id for each in some for id in each.pictures]
        target, value = (listed([*dict.fromkeys(getattr(each, part) for each in some)]) for part in ("target", "value"))
        wording = _WORDING[first.edit].format(target=target, value=value, pictures=count(len(ids), "picture"))
        with st.container(horizontal=True, vertical_alignment="center"):
            if ids:
                st.html(gallery.grid([Tile(Picture(ids[0], Hit("", "")), clickable=False)], 44), width=48)
            st.text(wording if first in applied else f"{wording}. Waiting: it fits no present sense.", width="stretch")
            if first.id:
                undo = backend.own_store().history.undo
                st.button(
                    "Undo", key=f"undo.{first.id}", type="tertiary", icon=":material/undo:", on_click=undo, args=some
                )
            else:
                st.caption("Came with the source", width="content")


def offer_likely_edits(view: View, result: Result, bag: Bag) -> None:
    """The next best names and the next cuts of the tree, each a click away."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key=f"chips-{bag.id}{bag.name}"):
        if bag.other_names:
            st.caption("Or call it", width="content")
        for name in bag.other_names[:_NAMES]:
            _offer(view, bag, name, partial(_renamed, result, bag, name))
        st.space("stretch")
        if bag.subclusters:
            split = f"Split into {listed([look.name for look in bag.subclusters])}"
            _offer(view, bag, split, partial(_split, result, bag.subclusters[1:]), "call_split")
        if bag.sibling in result.names:
            _offer(
                view, bag, f"Join {bag.sibling}", partial(_about, result, bag, Edit.MERGE, bag.sibling), "call_merge"
            )


def edit_sense(view: View, result: Result, bag: Bag) -> None:
    """All else that can be done to one sense of the result that is on show."""
    typed = f"name.{bag.name}"
    with st.form(f"rename.{bag.name}", border=False).container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("New name", max_chars=LONGEST_TEXT, key=typed, placeholder=bag.name)
        st.form_submit_button(
            "Rename", on_click=_attempt, args=(view, lambda: _renamed(result, bag, st.session_state[typed]))
        )
    with st.container(gap=None):
        for other in (name for name in result.names if name != bag.name):
            _offer(view, bag, f"Merge into {other}", partial(_about, result, bag, Edit.MERGE, other), "call_merge")
        _offer(view, bag, "Drop this sense", partial(_about, result, bag, Edit.DROP_SENSE), "delete")


def add_sense(view: View, result: Result) -> None:
    """From a query that was left out."""
    analysis = result.analysis
    settled = (QueryStatus.SENSE, QueryStatus.DROPPED)
    left_out = [each.query for each in result.selection.outcomes if each.status not in settled]
    queries = {query.text: query for query in left_out if query.results or query.searches}

    def make() -> list[Correction]:
        if (text := st.session_state["forced"]) not in queries:
            raise VisdisError("Choose a query first.")
        if not queries[text].is_group:
            return [Correction(Edit.FORCE, text)]
        return [splitting(analysis, text, [text])]

    if queries:
        with st.form("force", True, border=False).container(horizontal=True, vertical_alignment="bottom"):
            st.selectbox("A query that was left out", list(queries), None, key="forced", width=320)
            st.form_submit_button("Add as a sense", on_click=_attempt, args=(view, make))


def _offer(view: View, bag: Bag, label: str, make: Callable[[], list[Correction]], icon: str = "") -> None:
    look: dict[str, Any] = {"type": "tertiary", "icon": f":material/{icon}:"} if icon else {}
    st.button(plain(label), f"edit.{bag.name}.{label}", on_click=_attempt, args=(view, make), **look)


def _about(result: Result, bag: Bag, edit: Edit, value: str = "") -> list[Correction]:
    return [anchored(result.selection, Correction(edit, bag.name, value))]


def _renamed(result: Result, bag: Bag, name: str) -> list[Correction]:
    return [renaming(result.selection, bag.name, name)]


def _split(result: Result, looks: Iterable[Subcluster]) -> list[Correction]:
    return [splitting(result.analysis, look.name, look.queries) for look in looks]


def _attempt(view: View, make: Callable[[], Iterable[Correction]]) -> None:
    try:
        save(view, make())
    except VisdisError as fault:
        st.toast(plain(str(fault)), icon=":material/warning:")
