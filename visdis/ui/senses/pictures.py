"""Each sense's pictures and those of no sense, to be selected and then moved, confirmed or dropped."""

from collections.abc import Callable, Iterable

import streamlit as st

from visdis.pipeline.corrections.edits import placing
from visdis.pipeline.corrections.questions import held_out, likes_of, next_questions
from visdis.types import NONE_OF_THESE, Bag, Correction, Edit, Member, Picture, Sense
from visdis.ui.senses import editing
from visdis.ui.shared import corrections, gallery, overview, picking
from visdis.ui.shared.gallery import Tile, name_line
from visdis.ui.shared.text import count
from visdis.ui.shared.view import View

_MAX_QUESTIONS = 12  # pictures that the user is asked about at once
_SENSES_PER_PAGE = 8


def show_action_bar(view: View, *, can_confirm: bool) -> None:
    result = view.result
    nearest = {prediction.picture.id: prediction.nearest for prediction in result.results}

    def move(ids: list[str], sense: str) -> None:
        corrections.save(view, placing(result.selection, ids, sense))

    def confirm(ids: list[str]) -> None:
        placements = []
        for picture_id in ids:
            sense = nearest.get(picture_id)
            if sense:
                placements += placing(result.selection, [picture_id], sense)
        corrections.save(view, placements)

    def drop(ids: list[str]) -> None:
        corrections.save(view, _dropping(ids))

    actions: dict[str, Callable[[list[str]], None]] = {"Confirm": confirm} if can_confirm else {}
    actions["Drop"] = drop
    known = {picture.id for picture in result.analysis.results}
    known |= {member.picture.id for sense in result.senses for member in sense.members}
    locked = dict.fromkeys(held_out(result), "labelled, and so held out of every sense to score them")
    gallery_name = f"{view.subject} {can_confirm}"
    picking.action_bar(gallery_name, known, result.names, move, actions, accepts_new_name=True, locked=locked)


def _dropping(ids: Iterable[str]) -> list[Correction]:
    return [Correction(Edit.DROP_PICTURE, picture_id) for picture_id in ids]


def _tile(picture: Picture, caption: str = "", colour: str = "") -> Tile:
    return Tile(picture, caption, colour, pick=picture.id)


def show_by_sense(view: View) -> None:
    result = view.result
    bags = {bag.name: bag for bag in result.selection.bags}
    for sense in gallery.page_of(overview.commonest_first(result), "senses", _SENSES_PER_PAGE):
        bag = bags[sense.name]
        with st.container(border=True, gap="xsmall"):
            _show_heading(view, bag)
            editing.offer_likely_edits(view, bag)
            _show_pictures(view, sense)
    strays = [_tile(picture) for picture in overview.results_of(result, None)]
    if strays:
        with st.container(border=True):
            title = f"{NONE_OF_THESE.capitalize()}: {len(strays)}"
            picking.show_paged(title, "Results that fit no sense.", strays, "", size=60, page_size=39)


def _show_heading(view: View, bag: Bag) -> None:
    result = view.result
    note = f"{result.percentages[bag.name]}% of the results"
    if not bag.is_users:
        note += f", and {bag.confidence:.0%} sure to be one sense of its own"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(f'<div class="vd-sense">{name_line(bag.name, view.colours[bag.name], note)}</div>')
        key = f"edit.{overview.names_in_order(result)}{bag.name}"
        menu = st.popover("Edit", icon=":material/edit:", key=key, on_change="rerun")
        if menu.open:
            with menu:
                editing.offer_other_edits(view, bag)


def _show_pictures(view: View, sense: Sense) -> None:
    """Show what an export of a sense holds, and then every other picture of it with the reason why not."""
    result = view.result
    kept = [_tile(member.picture) for member in gallery.coloured_first(sense.kept, lambda member: member.picture)]
    picking.show_paged(f"Kept: {len(kept)}", "These are exported.", kept, sense.name, size=60, page_size=26)

    dropped_members = sorted((member for member in sense.members if not member.kept), key=_is_copy)
    # A copy's reason names the original's file, which would fill five lines.
    dropped = [_tile(member.picture, "a copy" if _is_copy(member) else member.reason) for member in dropped_members]
    picking.show_paged(f"Dropped: {len(dropped)}", "", dropped, sense.name, size=84, page_size=10)

    rows, labelled = result.analysis.index.row, held_out(result)
    member_rows = {rows.get(member.picture.id) for member in sense.members}
    recognised = []
    for picture in overview.results_of(result, sense.name):
        if rows[picture.id] not in member_rows:
            recognised.append(_tile(picture, "labelled" if picture.id in labelled else ""))
    note = "Results that are sorted here, but were not gathered. Move one here to export it."
    picking.show_paged(f"Recognised: {len(recognised)}", note, recognised, sense.name, size=60, page_size=13)


def _is_copy(member: Member) -> bool:
    return member.reason.startswith("duplicate")


def show_least_sure(view: View) -> None:
    tiles = []
    for prediction in next_questions(view.result)[:_MAX_QUESTIONS]:
        caption = f"{prediction.nearest}? {prediction.score:.0%}"
        tiles.append(_tile(prediction.picture, caption, view.colours[prediction.nearest]))
    note = "Confirm, move or drop them. Each answer teaches, and brings the next."
    picking.show_group("Are these right?", note, tiles, 150)


def offer_to_drop_similar(view: View) -> None:
    """If the user's last action dropped pictures, offer to drop the kept ones that are like those."""
    actions = corrections.actions(view.result.request.corrections)
    last_action = actions[0] if actions else []
    dropped_ids = [each.target for each in last_action if each.edit == Edit.DROP_PICTURE and each.id]
    if st.session_state.get("declined") == dropped_ids:
        return
    similar = [each.picture for each in likes_of(view.result, dropped_ids)[:_MAX_QUESTIONS]]
    if not similar:
        return
    with st.container(border=True):
        title = f"{count(len(similar), 'kept picture')} like what you dropped"
        picking.show_group(title, "", [_tile(picture) for picture in similar], 60)
        with st.container(horizontal=True):
            drops = _dropping(picture.id for picture in similar)
            key = f"similar.{hash(tuple(drops))}"  # so that a late press never drops others than were shown
            st.button("Drop these too", key, type="primary", on_click=corrections.save, args=(view, drops))
            st.button("Keep them", type="tertiary", on_click=st.session_state.update, args=({"declined": dropped_ids},))
