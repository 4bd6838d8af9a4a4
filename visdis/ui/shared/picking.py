"""Selecting many pictures at once, and the bar that acts on them."""

import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from html import escape

import streamlit as st

from visdis.errors import VisdisError
from visdis.ui.shared import gallery, scripts
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.text import count, plain

_MAX_CROPPED_SIZE = 72  # pixels. Larger tiles show the whole picture


def show_group(title: str, note: str, tiles: Sequence[Tile], size: int, whole_group: Sequence[Tile] = ()) -> None:
    """Show selectable tiles under a title. If they are one page of `whole_group`, "Select all" takes all of that."""
    names = escape(" ".join(tile.pick for tile in whole_group or tiles if tile.pick))
    button = f'<button class="vd-all" data-pick-all="{names}">Select all</button>'
    heading = f'<div class="vd-heading"><b>{escape(title)}</b>{button}<small>{escape(note)}</small></div>'
    style = "vd-whole" if size > _MAX_CROPPED_SIZE else ""
    st.html(f'<div class="vd-pickable">{heading}{gallery.grid(tiles, size, style)}</div>')


def show_paged(title: str, note: str, tiles: Sequence[Tile], key: str, size: int, page_size: int) -> None:
    """Show a group of selectable tiles with a pager, or nothing if it is empty."""
    if not tiles:
        return
    above_the_pager = st.container()
    page = gallery.page_of(tiles, f"{title}.{key}", page_size)
    with above_the_pager:
        show_group(title, note, page, size, tiles)


@st.fragment
def action_bar(
    gallery_name: str,
    known: Collection[str],
    destinations: Sequence[str],
    move: Callable[[list[str], str], None],
    actions: Mapping[str, Callable[[list[str]], None]],
    *,
    accepts_new_name: bool = False,
    move_label: str = "",
    locked: Mapping[str, str] | None = None,
) -> None:
    """Show the buttons that act on the selected tiles.

    Parameters
    ----------
    gallery_name : str
        A selection ends when this changes.
    known : collection of str
        The names of the tiles that can be selected.
    destinations : sequence of str
        The senses or classes that pictures can be moved to. With `accepts_new_name`, the user can type another.
    move, actions : callables
        They are given the selected tiles' names. `actions` holds further buttons by their labels.
    locked : mapping
        For each tile that no action may take, what it is.
    """
    locked = locked or {}
    generation = st.session_state.setdefault("picking", 0)  # a new one empties the selection and the select box
    selected = [name for name in _selected_names(gallery_name, generation) if name in known]
    usable = [name for name in selected if name not in locked]
    with st.container(border=True, horizontal=True, vertical_alignment="center", key="actions"):
        st.markdown(_status(selected, locked), width="stretch")
        destination = st.selectbox(
            "Where to",
            destinations,
            None,
            placeholder="Choose, or type a new name" if accepts_new_name else "Choose",
            accept_new_options=accepts_new_name,
            label_visibility="collapsed",
            width=250,
            key=f"destination-{generation}",
        )
        is_new = destination and destination not in destinations
        label = move_label or ("Make it a sense" if is_new else "Move there")
        try:
            is_done = st.button(label, type="primary", disabled=not (usable and destination), key="move")
            if is_done and destination:
                move(usable, destination)
            for name, action in actions.items():
                if st.button(name, disabled=not usable):
                    action(usable)
                    is_done = True
            is_done |= st.button("Deselect", type="tertiary", disabled=not selected)
        except VisdisError as fault:
            st.warning(plain(str(fault)))
            return
    if is_done:
        st.session_state["picking"] += 1
        st.rerun()


def _selected_names(gallery_name: str, generation: int) -> Sequence[str]:
    key = f"picks-{abs(hash(gallery_name))}-{generation}"
    if key not in st.session_state:  # Streamlit forgot the selection on another page, so the browser must too
        st.session_state["picking.gallery"] = uuid.uuid4().hex
    state = scripts.run("picks", key=key, data=st.session_state["picking.gallery"], on_picked_change=lambda: None)
    return state.picked or ()


def _status(selected: Sequence[str], locked: Mapping[str, str]) -> str:
    if not selected:
        return "Click, shift-click or drag over pictures."
    status = f"**{count(len(selected), 'picture')} selected.**"
    reasons = [locked[name] for name in selected if name in locked]
    if reasons:
        subject = "it is" if len(reasons) == 1 else "they are"
        status += f" {len(reasons)} cannot be changed: {subject} {reasons[0]}."
    return status
