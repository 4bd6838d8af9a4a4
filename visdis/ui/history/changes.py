"""Which senses arrived, left, grew or shrank between two searches."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import streamlit as st

from visdis.errors import VisdisError
from visdis.evaluation.changes import Change, Changes, compare
from visdis.images.palette import GREY
from visdis.pipeline import Pipeline
from visdis.sources.web import is_web
from visdis.types import Request, Snapshot
from visdis.ui.shared import backend, controls, gallery, url, work
from visdis.ui.shared.text import plain, section, source_label
from visdis.ui.shared.view import View


def show(view: View) -> None:
    result = view.result
    can_search_again = view.pipeline.keeps_history and view.source.can_fetch
    if can_search_again:
        _offer_to_search_again(view)

    history = backend.pipeline().with_gone_sources()
    current = result.analysis.snapshot
    snapshots = {}
    for snapshot in (current, *history.store.searches.snapshots(current.keyword)):
        if _is_readable(history, snapshot):
            snapshots[str(snapshot.id)] = snapshot
    if len(snapshots) < 2:
        if can_search_again:
            st.info("This keyword has been searched once. Search again later, or run it with another source on Home.")
        else:
            st.info("There is one search of this keyword here, and so nothing to compare it with.")
        return
    requests = [_request_for(history, snapshot, result.request) for snapshot in _pick_two(snapshots, current)]

    def find_changes(pipeline: Pipeline) -> tuple[Changes, tuple[str, ...]]:
        before, after = map(pipeline.with_gone_sources().run, requests)
        return compare(before, after), (*before.missing, *after.missing)

    outcome = view.compute("changes", find_changes, *requests, slow=True)
    if outcome is None:
        return
    changes, missing = outcome
    if missing:
        st.warning(f"**This comparison is incomplete.** {plain(' '.join(missing))}", icon=":material/cloud_off:")
    if not changes.all:
        st.info("Neither search has a visual sense.")
    _show_group(view, "Arrived", "New in the results.", changes.arrived)
    _show_group(view, "Left", "No longer in the results.", changes.left)
    _show_group(view, "Grew", "By more than chance would explain.", changes.grew)
    _show_group(view, "Shrank", "By more than chance would explain.", changes.shrank)
    _show_group(view, "Steady", "Senses are matched by their pictures, so a new name is no change.", changes.steady)


def _offer_to_search_again(view: View) -> None:
    if st.button("Search again", icon=":material/refresh:", help="The present search is kept as a dated snapshot."):
        backend.pipeline().search_again(view.request)
        work.forget(view.request.keyword)
        url.update(old=None, new=None)
        st.rerun()


def _is_readable(pipeline: Pipeline, snapshot: Snapshot) -> bool:
    """Return whether this user may see a search. A visitor sees neither the operator's files nor their web searches."""
    if is_web(snapshot.source) and not pipeline.keeps_history:
        return False
    try:
        pipeline.source(snapshot.source)
    except VisdisError:
        return False
    return True


def _pick_two(snapshots: Mapping[str, Snapshot], current: Snapshot) -> tuple[Snapshot, Snapshot]:
    """Let the user choose two searches. The default is the current one and the one before, or else the one after."""

    def describe(snapshot_id: str) -> str:
        snapshot = snapshots[snapshot_id]
        return f"{source_label(snapshot.source)}, {snapshot.time:%d %b %Y %H:%M:%S} UTC"

    def pick(label: str, name: str, default_id: str) -> Snapshot:
        options = list(dict.fromkeys([default_id, *ids]))
        return snapshots[controls.choice(label, name, options, format_func=describe)]

    ids = sorted(snapshots, key=int)
    later = max(ids.index(str(current.id)), 1)
    with st.container(border=True), st.grid(2):
        return pick("From", "old", ids[later - 1]), pick("To", "new", ids[later])


def _request_for(pipeline: Pipeline, snapshot: Snapshot, request: Request) -> Request:
    """Return the open request for another search, with that search's corrections and within its source's limits."""
    params = pipeline.source(snapshot.source).limits(request.keyword).clip(request.params)
    return pipeline.corrected(replace(request, source=snapshot.source, snapshot=snapshot.id, params=params))


def _show_group(view: View, title: str, sentence: str, changes: Sequence[Change]) -> None:
    if not changes:
        return
    section(title, sentence)
    rows = []
    for change in changes:
        note = f"{change.old_share:.0%} → {change.new_share:.0%}"
        old_names = [sense.name for sense in change.old if sense.name not in change.names]
        if old_names:
            note += f", was {' + '.join(old_names)}"
        heading = gallery.name_line(" + ".join(change.names), view.colours.get(change.names[0], GREY), note)
        sense = (change.new or change.old)[0]
        pictures = gallery.showcase(view.result.analysis, [member.picture for member in sense.kept], 7)
        rows.append(heading + gallery.strip(pictures, 64, clickable=False))
    gallery.show_rows(rows, "400px")
