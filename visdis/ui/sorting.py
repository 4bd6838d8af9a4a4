"""The parts of the Senses page: each sense's pictures, those of no sense, and the scores behind them."""

from collections.abc import Iterable

import streamlit as st

from visdis.pipeline.corrections.edits import placing
from visdis.pipeline.corrections.questions import held_out, least_sure, likes_of
from visdis.types import NONE_OF_THESE, Correction, Edit, Member, Picture, Result
from visdis.ui.shared import controls, editing, figures, gallery, picking
from visdis.ui.shared.gallery import Tile, name_line
from visdis.ui.shared.text import count, section
from visdis.ui.shared.view import View

_ASKED = 12
_HELD_OUT = "labelled, and so held out of every sense to score them"


def show_actions(view: View, *, confirm: bool) -> None:
    result, nearest = view.result, {each.picture.id: each.nearest for each in view.result.results}

    def move(ids: list[str], name: str) -> None:
        editing.save(view, placing(result.selection, ids, name))

    def keep(ids: list[str]) -> None:
        homes = ((id, nearest.get(id)) for id in ids)
        editing.save(view, (c for id, name in homes if name for c in placing(result.selection, [id], name)))

    def drop(ids: list[str]) -> None:
        editing.save(view, [Correction(Edit.DROP_PICTURE, id) for id in ids])

    picking.action_bar(
        f"{view.subject} {confirm}",
        {picture.id for picture in _pictures(result)},
        result.names,
        move,
        {"Confirm": keep, "Drop": drop} if confirm else {"Drop": drop},
        new_homes=True,
        barred=dict.fromkeys(held_out(result), _HELD_OUT),
    )


def show_senses(view: View) -> None:
    """Kept is what an export holds, and every other picture that is shown with a sense says why it is not."""
    result, colour, labelled = view.result, view.colours, held_out(view.result)
    for sense, bag in gallery.page_of(list(zip(result.senses, result.selection.bags, strict=True)), "senses", 8):
        members = {result.analysis.index.row.get(member.picture.id) for member in sense.members}
        others = [
            Tile(each.picture, "labelled" * (each.picture.id in labelled), pick=each.picture.id)
            for each in result.results
            if each.sense == sense.name and result.analysis.index.row[each.picture.id] not in members
        ]
        dropped = sorted((member for member in sense.members if not member.kept), key=_is_copy)
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                share = f"{result.percentages[sense.name]}% of the results, confidence {bag.confidence:.2f}"
                st.html(f'<div class="vd-sense">{name_line(sense.name, colour[sense.name], share)}</div>')
                menu = st.popover(
                    "Edit", icon=":material/edit:", key=f"edit.{result.names}{bag.name}", on_change="rerun"
                )
                if menu.open:
                    with menu:
                        editing.edit_sense(view, result, bag)
            editing.offer_likely_edits(view, result, bag)
            kept = [Tile(member.picture, pick=member.picture.id) for member in sense.kept]
            picking.show_paged(f"Kept: {len(kept)}", "These are exported.", kept, sense.name, 60, 26)
            tiles = [Tile(member.picture, _why(member), pick=member.picture.id) for member in dropped]
            picking.show_paged(f"Dropped: {len(tiles)}", "", tiles, sense.name, 84, 10)
            note = "Results that are sorted here, but were not gathered. Move one here to export it."
            picking.show_paged(f"Recognised: {len(others)}", note, others, sense.name, 60, 13)
    strays = [Tile(each.picture, pick=each.picture.id) for each in result.results if each.sense is None]
    if strays:
        with st.container(border=True):
            title = f"{NONE_OF_THESE.capitalize()}: {len(strays)}"
            picking.show_paged(title, "Results that fit no sense.", strays, "", 60, 39)


def show_least_sure(view: View) -> None:
    colour, asked = view.colours, least_sure(view.result)[:_ASKED]
    tiles = [Tile(a.picture, f"{a.nearest}? {a.score:.0%}", colour[a.nearest], pick=a.picture.id) for a in asked]
    picking.show_group(
        "Are these right?", "Confirm, move or drop them. Each answer teaches, and brings the next.", tiles, 150
    )


def offer_likes(view: View) -> None:
    """Straight after pictures were dropped."""
    latest = editing.actions(view.result.request.corrections)[:1]
    dropped = [each.target for some in latest for each in some if each.edit == Edit.DROP_PICTURE and each.id]
    if st.session_state.get("declined") == dropped or not (likes := likes_of(view.result, dropped)[:_ASKED]):
        return
    with st.container(border=True):
        title = f"{count(len(likes), 'kept picture')} like what you dropped"
        picking.show_group(title, "", [Tile(each.picture, pick=each.picture.id) for each in likes], 60)
        with st.container(horizontal=True):
            more = [Correction(Edit.DROP_PICTURE, each.picture.id) for each in likes]
            key = f"likes.{hash(tuple(more))}"  # so that a late press never drops others than were shown
            st.button("Drop these too", key, type="primary", on_click=editing.save, args=(view, more))
            st.button("Keep them", type="tertiary", on_click=st.session_state.__setitem__, args=("declined", dropped))


def show_scores(view: View) -> None:
    result = view.require_senses()
    name = controls.choice("Sense", "sense", result.names, width=320)
    sense = result.senses[result.names.index(name)]
    left, right = st.columns([3, 2], gap="large")
    with left:
        section(
            f"{count(len(sense.kept), 'picture')} kept, of {len(sense.members)}",
            "A picture goes if its probability of showing the sense is below the strictness, or if it is a copy.",
        )
        figures.show(figures.score_histogram(sense, result.request.params.strictness, view.colours[name]), "scores")
    with right:
        section(
            "Training",
            "Deep multiple-instance learning (DMIL) learns from small bags, so a wrong picture misleads it little.",
            r"L = -\sum_i t_i \log \operatorname{softmax}_i f_j(h_{ij})",
            "h are the instances' logits. The pooling f is their max, their mean, or log(1 + Σ exp).",
        )
        assert result.classifier
        figures.show(figures.training_curve(result.classifier.weights["curve"]), "curve")


def _pictures(result: Result) -> Iterable[Picture]:
    return (*result.analysis.results, *(member.picture for sense in result.senses for member in sense.members))


def _is_copy(member: Member) -> bool:
    return member.reason.startswith("duplicate")


def _why(member: Member) -> str:
    """The original's file would fill five lines."""
    return "a copy" if _is_copy(member) else member.reason
