"""Widgets that show what the URL says, and write their changes to it."""

import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import streamlit as st

from visdis.params import TUNABLES, Params
from visdis.ui.shared import url


def bound(
    name: str,
    value: Any,
    default: Any = None,
    *,
    clears: Collection[str] = (),
    kind: str = "url",
    written: Callable[[Any], Any] = lambda value: value,
) -> dict[str, Any]:
    """The arguments that put a widget's changes in the URL, taking `clears` out of it. Give the widget `value` too.

    A widget is never told a new value, since the browser may miss that, or send the old one back. Once the URL says
    something else than the widget holds, a new widget takes its place.
    """
    held, slot = st.session_state.setdefault("widgets", {}), f"{kind}.{name}"
    key, _ = held.get(slot, (slot, None))
    if key not in st.session_state or st.session_state[key] != value:
        key = f"{slot}.{uuid.uuid4().hex[:8]}"
    held[slot] = key, value

    def changed() -> None:
        """Streamlit also calls this when a late browser sends what a widget held before it left the page."""
        now, (present, before) = st.session_state[key], held[slot]
        if key == present and now != before:
            held[slot] = key, now
            url.update_at_redraw(**dict.fromkeys(clears) | {name: None if now == default else written(now)})

    return {"key": key, "on_change": changed}


def tunable(name: str, now: Params) -> None:
    """The slider or the switch for one parameter."""
    about, source = TUNABLES[name], url.source()
    value, default, span = getattr(now, name), getattr(url.base_params(source), name), url.span(source, name)
    fixed = bool(span and span[0] == span[1])
    shared = {
        "help": about.help + " It cannot be changed here." * fixed,
        "disabled": fixed,
        **bound(name, value, default),
    }
    if about.choices:
        st.segmented_control(about.title, about.choices, default=value, required=True, **shared)
    else:
        ends = span if span and not fixed else (about.low, about.high)
        low, high, step = (type(value)(number) for number in (*ends, about.step))
        st.slider(about.title, low, high, value, step, format="%g", **shared)


def part(titles: Mapping[str, str], name: str = "part") -> str:
    """Which of a page's parts to show, the first by default."""
    first = next(iter(titles))
    value = url.get(name) if url.get(name) in titles else first
    st.segmented_control(
        "Show",
        list(titles),
        default=value,
        format_func=titles.__getitem__,
        required=True,
        label_visibility="collapsed",
        **bound(name, value, first),
    )
    return value


def choice(label: str, name: str, options: Sequence[str], **extras: Any) -> str:
    """One of several, the first by default. A select box shows any text as text."""
    value = url.get(name) if url.get(name) in options else options[0]
    st.selectbox(label, options, options.index(value), **bound(name, value, options[0]), **extras)
    return value


def share(label: str, name: str, default: float, most: float = 1.0, **extras: Any) -> float:
    """A number from 0 to `most`."""
    steps = {f"{step / 20:g}": step / 20 for step in range(round(20 * most) + 1)}
    value = steps.get(url.get(name).removesuffix(".0"), default)
    st.slider(label, 0.0, most, value, 0.05, **bound(name, value, default), **extras)
    return value


def switch(label: str, name: str, **extras: Any) -> bool:
    value = url.get(name) == "True"
    st.toggle(label, value, **bound(name, value, False), **extras)
    return value
