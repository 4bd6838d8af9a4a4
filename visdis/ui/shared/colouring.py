"""A sense keeps its colour through every slider, correction and page of a session."""

from collections.abc import Sequence

import streamlit as st

from visdis.images.palette import COLOURS, GREY
from visdis.types import Bag

_REMEMBERED = 40  # senses of one keyword
_SAME = 0.2  # of the smaller one's pictures, which two settings of a sense share at the least


def colours_of(subject: tuple[str, str], bags: Sequence[Bag]) -> dict[str | None, str]:
    """By name. After a merge the larger part's colour stays, and after a split the larger part keeps it."""
    known: list[tuple[frozenset[str], str]] = st.session_state.setdefault(f"colours.{subject}", [])
    ids = {bag.name: frozenset(picture.id for picture in bag.pictures) for bag in bags}
    likeness = (
        (len(own & old) / len(own | old), name, colour)
        for name, own in ids.items()
        for old, colour in known
        if len(own & old) > _SAME * min(len(own), len(old))
    )
    chosen: dict[str | None, str] = {None: GREY}
    for _, name, colour in sorted(likeness, reverse=True):
        if name not in chosen and colour not in chosen.values():
            chosen[name] = colour
    for name, own in ids.items():
        if name not in chosen:
            used = [*chosen.values()] * _REMEMBERED + [colour for _, colour in known]
            chosen[name] = min(COLOURS, key=used.count)
        if (own, chosen[name]) not in known:
            known.append((own, chosen[name]))
    del known[:-_REMEMBERED]
    return chosen
