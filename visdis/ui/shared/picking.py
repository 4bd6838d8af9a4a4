"""Selecting many pictures at once, and the bar that acts on them."""

import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from html import escape
from pathlib import Path

import streamlit as st

from visdis.errors import VisdisError
from visdis.ui.shared import gallery
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.text import count, plain

_SCRIPT = (Path(__file__).parents[1] / "static" / "picks.js").read_text(encoding="utf-8")


def show_group(title: str, note: str, tiles: Sequence[Tile], size: int, every: Sequence[Tile] = ()) -> None:
    """`every` is the whole group, where `tiles` are one page of it."""
    names = escape(" ".join(tile.pick for tile in every or tiles if tile.pick))
    button = f'<button class="vd-all" data-pick-all="{names}">Select all</button>'
    heading = f'<div class="vd-heading"><b>{escape(title)}</b>{button}<small>{escape(note)}</small></div>'
    st.html(f'<div class="vd-pickable">{heading}{gallery.grid(tiles, size, "vd-whole" * (size > 72))}</div>')


def show_paged(title: str, note: str, tiles: Sequence[Tile], key: str, size: int, each: int) -> None:
    """Nothing, if there are no tiles."""
    if tiles:
        above_the_pager = st.container()
        shown = gallery.page_of(tiles, f"{title}.{key}", each)
        with above_the_pager:
            show_group(title, note, shown, size, tiles)


@st.fragment
def action_bar(
    about: str,
    known: Collection[str],
    homes: Sequence[str],
    move: Callable[[list[str], str], None],
    actions: dict[str, Callable[[list[str]], None]],
    *,
    new_homes: bool = False,
    verb: str = "",
    barred: Mapping[str, str] | None = None,
) -> None:
    """`about` names the gallery, so that no selection outlives it. Each action is given the selected tiles' names.

    `barred` says what those tiles are that no action takes.
    """
    turn = st.session_state.setdefault("picking", 0)
    key = f"picks-{abs(hash(about))}-{turn}"
    listen = st.components.v2.component("visdis_picks", js=_SCRIPT)
    if key not in st.session_state:  # Streamlit forgot it on another page, so the browser must too
        st.session_state["picking.gallery"] = uuid.uuid4().hex
    state = listen(key=key, data=st.session_state["picking.gallery"], on_picked_change=lambda: None)
    chosen, barred = [name for name in state.picked or () if name in known], barred or {}
    picked, left = [name for name in chosen if name not in barred], [barred[name] for name in chosen if name in barred]
    said = f"**{count(len(chosen), 'picture')} selected.**" if chosen else "Click, shift-click or drag over pictures."
    if left:
        said += f" {len(left)} cannot be changed: {'it is' if len(left) == 1 else 'they are'} {left[0]}."
    with st.container(border=True, horizontal=True, vertical_alignment="center", key="actions"):
        st.markdown(said, width="stretch")
        hint = "Choose, or type a new name" if new_homes else "Choose"
        home = st.selectbox(
            "Where to",
            homes,
            None,
            placeholder=hint,
            accept_new_options=new_homes,
            label_visibility="collapsed",
            width=250,
            key=f"home-{turn}",
        )
        label = verb or ("Make it a sense" if home and home not in homes else "Move there")
        try:
            pressed = st.button(label, type="primary", disabled=not (picked and home), key="move")
            if pressed and home:
                move(picked, home)
            for name, act in actions.items():
                if st.button(name, disabled=not picked):
                    act(picked)
                    pressed = True
            pressed |= st.button("Deselect", type="tertiary", disabled=not chosen)
        except VisdisError as fault:
            st.warning(plain(str(fault)))
            return
    if pressed:
        st.session_state["picking"] += 1
        st.rerun()
