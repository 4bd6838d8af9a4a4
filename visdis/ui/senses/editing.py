"""The buttons that rename, split, merge, drop or add a sense."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import streamlit as st

from visdis.errors import VisdisError
from visdis.model.matches import QueryStatus
from visdis.pipeline.corrections.edits import anchored, renaming, splitting
from visdis.types import LONGEST_TEXT, Bag, Correction, Edit, Result
from visdis.ui.shared import corrections, uploads
from visdis.ui.shared.text import listed, plain
from visdis.ui.shared.view import View

_MAX_OFFERED_NAMES = 4

MakeCorrections = Callable[[], Iterable[Correction]]


def offer_likely_edits(view: View, bag: Bag) -> None:
    """Offer a sense's next best names, its split and its merge with the nearest sense, each as one click."""
    result = view.result
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key=f"chips-{bag.id}{bag.name}"):
        if bag.other_names:
            st.caption("Or call it", width="content")
        for name in bag.other_names[:_MAX_OFFERED_NAMES]:
            _offer(view, bag, name, partial(_rename, result, bag, name))
        st.space("stretch")
        if bag.subclusters:
            label = f"Split into {listed([part.name for part in bag.subclusters])}"
            _offer(view, bag, label, partial(_split, result, bag), "call_split")
        nearest = _nearest_sense(result, bag)
        if nearest:
            _offer(view, bag, f"Join {nearest}", partial(_edit, result, bag, Edit.MERGE, nearest), "call_merge")


def _nearest_sense(result: Result, bag: Bag) -> str | None:
    """Return the other sense with the lowest ρ to this one. After a split, that is its other half."""
    index_of = {query.text: index for index, query in enumerate(result.analysis.top)}
    own = [index_of[text] for text in bag.queries]
    distances = {}
    for other in result.selection.bags:
        if other.name != bag.name:
            theirs = [index_of[text] for text in other.queries]
            distances[other.name] = result.analysis.evidence.rho[np.ix_(own, theirs)].min()
    return min(distances, key=distances.__getitem__, default=None)


def offer_other_edits(view: View, bag: Bag) -> None:
    """Offer to type a name for a sense, to merge it into any other, or to drop it."""
    result, key = view.result, f"name.{bag.name}"

    def rename_as_typed() -> list[Correction]:
        return _rename(result, bag, st.session_state[key])

    with st.form(f"rename.{bag.name}", border=False).container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("New name", max_chars=LONGEST_TEXT, key=key, placeholder=bag.name)
        st.form_submit_button("Rename", on_click=_save, args=(view, rename_as_typed))
    with st.container(gap=None):
        for other in result.names:
            if other != bag.name:
                _offer(view, bag, f"Merge into {other}", partial(_edit, result, bag, Edit.MERGE, other), "call_merge")
        _offer(view, bag, "Drop this sense", partial(_edit, result, bag, Edit.DROP_SENSE), "delete")


def offer_left_out_queries(view: View) -> None:
    """Offer to make a sense of a candidate that is none."""
    result = view.result
    queries = {}
    for outcome in result.selection.outcomes:
        query = outcome.query
        if outcome.status not in (QueryStatus.SENSE, QueryStatus.DROPPED) and (query.results or query.searches):
            queries[query.text] = query
    if not queries:
        return

    def make_sense() -> list[Correction]:
        text = st.session_state["forced"]
        if text not in queries:
            raise VisdisError("Choose a query first.")
        if queries[text].is_group:
            return [splitting(result.analysis, text, [text])]
        return [Correction(Edit.FORCE, text)]

    with st.form("force", clear_on_submit=True, border=False).container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox("A query that was left out", list(queries), None, key="forced", width=320)
        st.form_submit_button("Add as a sense", on_click=_save, args=(view, make_sense))


def _offer(view: View, bag: Bag, label: str, make: MakeCorrections, icon: str = "") -> None:
    key = f"edit.{bag.name}.{label}"
    if icon:
        st.button(plain(label), key, on_click=_save, args=(view, make), type="tertiary", icon=f":material/{icon}:")
    else:
        st.button(plain(label), key, on_click=_save, args=(view, make))


def _edit(result: Result, bag: Bag, edit: Edit, value: str = "") -> list[Correction]:
    return [anchored(result.selection, Correction(edit, bag.name, value))]


def _rename(result: Result, bag: Bag, name: str) -> list[Correction]:
    return [renaming(result.selection, bag.name, name)]


def _split(result: Result, bag: Bag) -> list[Correction]:
    """Return the corrections that split off every part of a sense but the largest."""
    return [splitting(result.analysis, part.name, part.queries) for part in bag.subclusters[1:]]


def _save(view: View, make: MakeCorrections) -> None:
    try:
        corrections.save(view, make())
    except VisdisError as fault:
        uploads.warn(fault)
