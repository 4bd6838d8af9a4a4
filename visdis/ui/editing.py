"""Making and undoing corrections."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import streamlit as st

from visdis.errors import VisdisError
from visdis.method.select import QueryStatus
from visdis.pipeline.corrections import anchor_of, anchored, renaming
from visdis.pipeline.select import select
from visdis.types import LONGEST_TEXT, Correction, Edit, Hit, Picture, QueryAnalysis, tidy
from visdis.ui import backend, gallery, work
from visdis.ui.gallery import Tile
from visdis.ui.text import count, plain
from visdis.ui.view import View

_WORDING = {
    Edit.RENAME: "Renamed {target} to {value}",
    Edit.MERGE: "Merged {target} into {home}",
    Edit.DROP_SENSE: "Dropped {target}",
    Edit.SPLIT: "Made a sense of {home}",
    Edit.FORCE: "Made {target} a sense",
    Edit.GATHER: "Made the sense {home} of {pictures}",
    Edit.PLACE: "Put {pictures} in {home}",
    Edit.DROP_PICTURE: "Dropped {pictures}",
    Edit.LABEL: "Labelled {pictures} {value}",
}


def correct(view: View, *corrections: Correction) -> None:
    """Store them and redraw."""
    backend.own_store().history.correct(*view.subject, corrections)
    st.rerun()


def show_corrections(view: View) -> None:
    """The latest first, with one Undo for those made together. Until there is an analysis, nothing says which apply."""
    analysis: QueryAnalysis | None = work.last("analysis", view.subject)
    selection = analysis and select(analysis, view.request)
    made = groupby(
        enumerate(view.request.corrections),
        lambda each: (each[1].action, each[1].edit, each[1].value, each[1].target * (not each[1].pictures)),
    )
    for some in gallery.page_of([list(some) for _, some in made][::-1], "corrections", 8):
        (place, first), ids = some[0], [id for _, each in some for id in each.pictures]
        names = selection.applied.get(place) if selection else ()
        home = names[-1] if names else first.target if first.edit == Edit.GATHER else first.value or first.target
        with st.container(horizontal=True, vertical_alignment="center"):
            if ids:
                st.html(gallery.grid([Tile(Picture(ids[0], Hit("", "")), clickable=False)], 44), width=48)
            wording = _WORDING[first.edit].format(**vars(first), home=home, pictures=count(len(ids), "picture"))
            st.text(wording if names is not None else f"{wording}. Waiting: it fits no present sense.", width="stretch")
            if not first.id:
                st.caption("Came with the source", width="content")
            elif st.button("Undo", key=f"undo.{first.id}", type="tertiary", icon=":material/undo:"):
                backend.own_store().history.undo(*(each for _, each in some))
                st.rerun()


def show_looks(view: View, colours: Mapping[str | None, str]) -> None:
    """Each sense that has several looks, with a button that makes any but the main one a sense."""
    for bag in (bag for bag in view.selection.bags if bag.looks):
        with st.grid(3, min_column_width=260, gap="medium"):
            for look in bag.looks:
                with st.container(gap="xsmall"):
                    tiles = gallery.grid(map(Tile, look.pictures[:7]), 48, "vd-line")
                    st.html(
                        gallery.name_line(look.name, colours[bag.name], count(len(look.pictures), "result")) + tiles
                    )
                    if look is bag.looks[0]:
                        st.caption(plain(f"The main look of {bag.name}"))
                    elif st.button(
                        "Make it a sense", key=f"split.{look.name}", type="tertiary", icon=":material/call_split:"
                    ):
                        anchor = anchor_of(view.analysis, view.selection.bags, [look.name])
                        correct(view, Correction(Edit.SPLIT, look.name, anchors=(anchor,)))


def edit_senses(view: View) -> None:
    """Rename, merge, drop or force a sense."""
    forms = {"Rename": _rename, "Merge": _merge, "Drop": _drop, "Force": _force}
    for tab, (name, fill) in zip(st.tabs(list(forms), key="edit", on_change="rerun"), forms.items(), strict=True):
        if tab.open:
            with tab.form(name, border=False, clear_on_submit=True).container(
                horizontal=True, vertical_alignment="bottom"
            ):
                fill(view, [bag.name for bag in view.selection.bags])


def _rename(view: View, senses: list[str]) -> None:
    name, new = _pick("Sense", senses), tidy(st.text_input("New name", max_chars=LONGEST_TEXT))
    if st.form_submit_button("Rename") and name and new:
        try:
            correct(view, renaming(view.analysis, view.selection, name, new))
        except VisdisError as fault:
            st.warning(plain(str(fault)))


def _merge(view: View, senses: list[str]) -> None:
    name, home = _pick("Sense", senses), _pick("Into", senses)
    if st.form_submit_button("Merge") and name and home and name != home:
        correct(view, anchored(view.analysis, view.selection, Correction(Edit.MERGE, name, home)))


def _drop(view: View, senses: list[str]) -> None:
    name = _pick("Sense", senses)
    if st.form_submit_button("Drop") and name:
        correct(view, anchored(view.analysis, view.selection, Correction(Edit.DROP_SENSE, name)))


def _force(view: View, _: list[str]) -> None:
    decided = zip(view.analysis.top, view.selection.decisions, strict=True)
    settled = {query.text for query, decision in decided if decision.status in (QueryStatus.SENSE, QueryStatus.DROPPED)}
    queries = {query.text: query for query in view.analysis.queries if query.text not in settled}
    text = _pick("Query that was left out", list(queries))
    if st.form_submit_button("Make it a sense") and text:
        if queries[text].group is None:
            correct(view, Correction(Edit.FORCE, text))
        correct(view, Correction(Edit.SPLIT, text, anchors=(anchor_of(view.analysis, view.selection.bags, [text]),)))


def _pick(label: str, options: Sequence[str]) -> str | None:
    return st.selectbox(label, options, index=None)
