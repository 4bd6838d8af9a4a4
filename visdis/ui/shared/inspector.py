"""A click on any picture opens its details, its credit, and the ways to correct it."""

from collections.abc import Iterator
from html import escape

import streamlit as st

from visdis.pipeline.corrections.edits import placing
from visdis.types import NONE_OF_THESE, Correction, Edit, Picture, QueryAnalysis, Result
from visdis.ui.shared import corrections, gallery, scripts, work
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.view import View


def open_clicked_picture(view: View) -> None:
    """Listen for clicks on pictures, and open a dialog for the one that was just clicked."""
    clicked_id = scripts.run("clicks", key="clicks", on_picture_change=lambda: None).picture
    if not clicked_id:
        return
    # The click was on what the session last saw, which may be older than what the URL asks for.
    analysis, result = work.last("analysis", view.subject), work.last("result", view.subject)
    for picture in _all_pictures(analysis, result):
        if picture.id == clicked_id:
            _show_details(view, picture, analysis, result)
            return


def _all_pictures(analysis: QueryAnalysis | None, result: Result | None) -> Iterator[Picture]:
    if result:
        for sense in result.senses:
            yield from (member.picture for member in sense.members)
    if analysis:
        yield from analysis.results
        for query in analysis.queries:
            yield from (*query.pictures, *query.probes)
        yield from analysis.tests


@st.dialog("Picture", width="medium")
def _show_details(view: View, picture: Picture, analysis: QueryAnalysis, result: Result | None) -> None:
    left, right = st.columns(2)
    with left:
        gallery.show([Tile(None, image=gallery.stored_image(picture))], 200, "vd-whole vd-fill")
        st.html(_credit_html(picture))
    labels = [label for labelled, label in analysis.held_out if labelled.id == picture.id]
    with right:
        if labels:
            st.text(f"Labelled {labels[0]}. It is held out of every sense, to score them.")
        elif result and result.senses:
            _offer_corrections(view, picture, result)


def _offer_corrections(view: View, picture: Picture, result: Result) -> None:
    kept_in, dropped_from = [], []
    for sense in result.senses:
        for member in sense.members:
            if member.picture.id != picture.id:
                continue
            if member.kept:
                kept_in.append(sense.name)
            else:
                dropped_from.append(sense.name)
            state = "Kept in" if member.kept else "Dropped from"
            reason = f": {member.reason}" if member.reason else ""
            st.text(f"{state} {sense.name}, with a probability of {member.score:.0%}{reason}.")
    sorted_into = [prediction.sense for prediction in result.results if prediction.picture.id == picture.id]
    if not kept_in and not dropped_from:
        if not sorted_into:
            st.text("It belongs to a query that is not among the senses.")
            return
        st.text(f"A search result, sorted into {sorted_into[0] or NONE_OF_THESE}.")

    likeliest = next(name for name in (*kept_in, *sorted_into, *dropped_from, *result.names) if name)
    chosen = st.selectbox("Sense", result.names, result.names.index(likeliest))
    with st.container(horizontal=True):
        if st.button("Keep it there", type="primary", icon=":material/check:"):
            corrections.save(view, placing(result.selection, [picture.id], chosen))
            st.rerun()
        if st.button("Drop it", icon=":material/close:"):
            corrections.save(view, [Correction(Edit.DROP_PICTURE, picture.id)])
            st.rerun()


def _credit_html(picture: Picture) -> str:
    hit = picture.hit
    parts = []
    for text, address in ((gallery.title_of(picture), hit.page), (hit.creator, ""), (hit.licence, hit.licence_url)):
        if text and address.startswith(("http://", "https://")):
            parts.append(f'<a href="{escape(address)}" target="_blank" rel="noreferrer">{escape(text)}</a>')
        elif text:
            parts.append(escape(text))
    return f"<small>{' · '.join(parts)}</small>"
