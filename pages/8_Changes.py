"""Which senses arrived, left, grew or shrank between two searches."""

from dataclasses import replace

import streamlit as st

from visdis.errors import VisdisError
from visdis.evaluation.changes import Changes, compare
from visdis.images.palette import GREY
from visdis.pipeline import Pipeline
from visdis.types import Snapshot
from visdis.ui import backend, controls, frame, gallery, url, work
from visdis.ui.text import section


def readable(snapshot: Snapshot) -> bool:
    """Not one whose file is gone, or lies outside the folders that this app may read."""
    try:
        return bool(backend.pipeline().source(snapshot.source))
    except VisdisError:
        return False


with frame.page("Changes", "Search results drift. See which senses arrived, left, grew or shrank."):
    view = frame.current_view()
    result = view.result
    if st.button("Search again", icon=":material/refresh:", help="The present search is kept as a dated snapshot."):
        backend.pipeline().search_again(view.request)
        work.forget(view.request.keyword)
        url.drop("old", "new")
        st.rerun()

    current = result.analysis.snapshot
    stored = {
        str(s.id): s for s in (current, *backend.pipeline().store.searches.snapshots(current.keyword)) if readable(s)
    }
    if len(stored) < 2:
        st.info(
            "This keyword has been searched once. Search again later, or run it with another source on the Home page."
        )
        st.stop()

    def describe(number: str) -> str:
        return f"{frame.source_label(stored[number].source)}, {stored[number].time:%d %b %Y %H:%M:%S} UTC"

    numbers = list(stored)
    with st.container(border=True), st.grid(2):
        old = stored[controls.choice("From", "old", [*numbers[1:], numbers[0]], format_func=describe)]
        new = stored[controls.choice("To", "new", numbers, format_func=describe)]

    def changed(pipeline: Pipeline) -> Changes:
        requests = (pipeline.corrected(replace(result.request, source=s.source, snapshot=s.id)) for s in (old, new))
        return compare(*map(pipeline.run, requests))

    changes = view.compute("changes", changed, old, new) or st.stop()
    if not changes.all:
        st.info("Neither search has a visual sense.")
    for title, sentence, found in (
        ("Arrived", "New in the results.", changes.arrived),
        ("Left", "No longer in the results.", changes.left),
        ("Grew", "By more than chance would explain.", changes.grew),
        ("Shrank", "By more than chance would explain.", changes.shrank),
        ("Steady", "Senses are matched by how they look, so a new name is no change.", changes.steady),
    ):
        if found:
            section(title, sentence)
            rows = []
            for change in found:
                was = [sense.name for sense in change.old if sense.name not in change.names]
                note = f"{change.old_share:.0%} → {change.new_share:.0%}" + (f", was {' + '.join(was)}" if was else "")
                tiles = (
                    gallery.Tile(member.picture, clickable=False) for member in (change.new or change.old)[0].kept[:7]
                )
                name = gallery.name_line(" + ".join(change.names), view.colours.get(change.names[0], GREY), note)
                rows.append(name + gallery.grid(tiles, 64, "vd-line"))
            gallery.show_rows(rows, "400px")
