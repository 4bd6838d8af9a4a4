"""Which senses arrived, left, grew or shrank between two searches."""

from dataclasses import replace

import streamlit as st

from visdis.errors import VisdisError
from visdis.evaluation.changes import Changes, compare
from visdis.images.palette import GREY
from visdis.pipeline import Pipeline
from visdis.sources.web import is_web
from visdis.types import Request, Snapshot
from visdis.ui.shared import backend, controls, gallery, sidebar, url, work
from visdis.ui.shared.text import plain, section
from visdis.ui.shared.view import View


def readable(pipeline: Pipeline, snapshot: Snapshot) -> bool:
    """Not one that lies outside the folders that this app may read, nor the operator's own search of the web."""
    if is_web(snapshot.source) and not pipeline.keeps_history:
        return False
    try:
        return bool(pipeline.source(snapshot.source))
    except VisdisError:
        return False


def asked_of(pipeline: Pipeline, snapshot: Snapshot, request: Request) -> Request:
    run = pipeline.source(snapshot.source).packed(request.keyword)
    params = run.within(request.params) if run else request.params
    return pipeline.corrected(replace(request, source=snapshot.source, snapshot=snapshot.id, params=params))


def show(view: View) -> None:
    result = view.result
    mine = view.pipeline.keeps_history and not view.source.packed(view.request.keyword)
    if mine and st.button(
        "Search again", icon=":material/refresh:", help="The present search is kept as a dated snapshot."
    ):
        backend.pipeline().search_again(view.request)
        work.forget(view.request.keyword)
        url.update(old=None, new=None)
        st.rerun()

    history = backend.pipeline().with_gone_sources()
    current = result.analysis.snapshot
    stored = {
        str(s.id): s for s in (current, *history.store.searches.snapshots(current.keyword)) if readable(history, s)
    }
    if len(stored) < 2:
        st.info(
            "This keyword has been searched once. Search again later, or run it with another source on the Home page."
            if mine
            else "There is one search of this keyword here, and so nothing to compare it with."
        )
        st.stop()

    def describe(number: str) -> str:
        return f"{sidebar.source_label(stored[number].source)}, {stored[number].time:%d %b %Y %H:%M:%S} UTC"

    # From the search before this one. Where this is the oldest, from it to the next.
    numbers = sorted(stored, key=int)
    at = max(numbers.index(str(current.id)), 1)
    with st.container(border=True), st.grid(2):
        old = stored[
            controls.choice("From", "old", list(dict.fromkeys([numbers[at - 1], *numbers])), format_func=describe)
        ]
        new = stored[controls.choice("To", "new", list(dict.fromkeys([numbers[at], *numbers])), format_func=describe)]

    asked = [asked_of(history, each, result.request) for each in (old, new)]

    def changed(pipeline: Pipeline) -> tuple[Changes, tuple[str, ...]]:
        before, after = map(pipeline.with_gone_sources().run, asked)
        return compare(before, after), (*before.missing, *after.missing)

    changes, missing = view.compute("changes", changed, *asked, slow=True) or st.stop()
    if missing:
        st.warning(f"**This comparison is incomplete.** {plain(' '.join(missing))}", icon=":material/cloud_off:")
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
