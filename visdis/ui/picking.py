"""Selecting many pictures at once, and the bar that acts on them."""

import uuid
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

import streamlit as st

from visdis.errors import VisdisError
from visdis.ui import gallery
from visdis.ui.gallery import Tile
from visdis.ui.text import count, plain

_SCRIPT = (Path(__file__).parent / "picks.js").read_text(encoding="utf-8")


def show_group(heading: str, tiles: Iterable[Tile], size: int = 72, style: str = "") -> None:
    button = '<button class="vd-all" data-pick-all="">Select all</button>'
    grid = gallery.grid(tiles, size, style)
    st.html(f'<div class="vd-pickable"><div class="vd-heading">{heading}{button}</div>{grid}</div>')


@st.fragment
def action_bar(
    about: str,
    known: Collection[str],
    homes: Sequence[str],
    move: Callable[[list[str], str], None],
    actions: dict[str, Callable[[list[str]], None]],
    new_homes: bool = False,
) -> None:
    """`about` names the gallery, so that no selection outlives it. Each action is given the selected tiles' names."""
    turn = st.session_state.setdefault("picking", 0)
    key = f"picks-{abs(hash(about))}-{turn}"
    listen = st.components.v2.component("visdis_picks", js=_SCRIPT)
    if key not in st.session_state:  # Streamlit forgot it on another page, so the browser must too
        st.session_state["picking.gallery"] = uuid.uuid4().hex
    state = listen(key=key, data=st.session_state["picking.gallery"], on_picked_change=lambda: None)
    picked = [name for name in state.picked or () if name in known]
    with st.container(border=True, horizontal=True, vertical_alignment="center", key="actions"):
        st.markdown(
            f"**{count(len(picked), 'picture')} selected**" if picked else "Click, shift-click or drag over pictures.",
            width="stretch",
        )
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
        label = "Make it a sense" if home and home not in homes else "Move there"
        try:
            pressed = st.button(label, type="primary", disabled=not (picked and home), key="move")
            if pressed and home:
                move(picked, home)
            for name, act in {**actions, "Clear": lambda _: None}.items():
                if st.button(name, type="tertiary" if name == "Clear" else "secondary", disabled=not picked):
                    act(picked)
                    pressed = True
        except VisdisError as fault:
            st.warning(plain(str(fault)))
            return
    if pressed:
        st.session_state["picking"] += 1
        st.rerun()
