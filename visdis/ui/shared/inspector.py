"""A click on any picture opens its details, its credit, and the ways to correct it."""

from collections.abc import Iterator
from html import escape
from pathlib import Path

import streamlit as st

from visdis.pipeline.corrections.edits import placing
from visdis.types import Correction, Edit, Picture, QueryAnalysis, Result
from visdis.ui.shared import editing, gallery, work
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.view import View

_SCRIPT = (Path(__file__).parents[1] / "static" / "clicks.js").read_text(encoding="utf-8")


def inspect_clicks(view: View) -> None:
    listen = st.components.v2.component("visdis_clicks", js=_SCRIPT)
    if clicked := listen(key="clicks", on_picture_change=lambda: None).picture:
        # The click was on what the session last saw.
        analysis, result = work.last("analysis", view.subject), work.last("result", view.subject)
        if picture := next((p for p in _pictures(analysis, result) if p.id == clicked), None):
            _show_details(view, picture, analysis, result)


def _pictures(analysis: QueryAnalysis | None, result: Result | None) -> Iterator[Picture]:
    if result:
        yield from (member.picture for sense in result.senses for member in sense.members)
    if analysis:
        yield from analysis.results
        yield from (picture for query in analysis.queries for picture in (*query.pictures, *query.probes))
        yield from analysis.tests


@st.dialog("Picture", width="medium")
def _show_details(view: View, picture: Picture, analysis: QueryAnalysis, result: Result | None) -> None:
    left, right = st.columns(2)
    with left:
        gallery.show([Tile(None, image=gallery.stored_image(picture))], 200, "vd-whole vd-fill")
        st.html(_credit(picture))
    with right:
        if labels := [label for labelled, label in analysis.held_out if labelled.id == picture.id]:
            st.text(f"Labelled {labels[0]}. It is held out of every sense, to score them.")
        elif result and result.senses:
            _offer_corrections(view, picture, result)


def _offer_corrections(view: View, picture: Picture, result: Result) -> None:
    homes = [(sense, m) for sense in result.senses for m in sense.members if m.picture.id == picture.id]
    sorted_into = [prediction.sense for prediction in result.results if prediction.picture.id == picture.id]
    if not homes and not sorted_into:
        st.text("It belongs to a query that is not among the senses.")
        return
    for sense, member in homes:
        state = f"Kept in {sense.name}" if member.kept else f"Dropped from {sense.name}"
        st.text(
            f"{state}, with a probability of {member.score:.0%}" + (f": {member.reason}." if member.reason else ".")
        )
    if sorted_into and not homes:
        st.text(f"A search result, sorted into {sorted_into[0] or 'none of these'}.")
    keeping = [sense.name for sense, member in homes if member.kept]
    current = next(filter(None, (*keeping, *sorted_into, *(sense.name for sense, _ in homes), result.names[0])))
    name = st.selectbox("Sense", result.names, result.names.index(current))
    with st.container(horizontal=True):
        if st.button("Keep it there", type="primary", icon=":material/check:"):
            editing.save(view, placing(result.selection, [picture.id], name))
            st.rerun()
        if st.button("Drop it", icon=":material/close:"):
            editing.save(view, [Correction(Edit.DROP_PICTURE, picture.id)])
            st.rerun()


def _credit(picture: Picture) -> str:
    hit = picture.hit
    parts = [(hit.title.partition("\n")[0] or hit.file, hit.page), (hit.creator, ""), (hit.licence, hit.licence_url)]
    links = (
        f'<a href="{escape(url)}" target="_blank" rel="noreferrer">{escape(text)}</a>'
        if url.startswith(("http://", "https://"))
        else escape(text)
        for text, url in parts
        if text
    )
    return f"<small>{' · '.join(links)}</small>"
