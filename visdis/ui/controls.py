"""Widgets that read from the URL and write to it."""

from collections.abc import Iterable, Sequence
from typing import Any

import streamlit as st

from visdis.params import TUNABLES, Params
from visdis.ui import url


def bound(
    name: str, value: Any, default: Any = None, *, clears: Iterable[str] = (), prefix: str = "url"
) -> dict[str, Any]:
    """The arguments that make a widget show `value` and put its changes in the URL, taking `clears` out of it."""
    key, cleared = f"{prefix}.{name}", dict.fromkeys(clears)
    if key not in st.session_state or st.session_state[key] != value:  # setting it would wipe what is being typed
        st.session_state[key] = value

    def changed() -> None:
        url.update(**cleared | {name: None if st.session_state[key] == default else st.session_state[key]})

    return {"key": key, "on_change": changed}


def tunable(name: str, now: Params | None = None) -> None:
    """The slider or the switch for one parameter. `now` saves reading the URL again for each of several."""
    about, source = TUNABLES[name], url.source()
    value, default = getattr(now or url.params(source), name), getattr(url.base_params(source), name)
    span = url.span(source, name)
    fixed = bool(span and span[0] == span[1])
    shared = {
        "help": about.help + " It cannot be changed here." * fixed,
        "disabled": fixed,
        **bound(name, value, default),
    }
    if about.choices:
        st.segmented_control(about.title, about.choices, required=True, **shared)
    else:
        ends = span if span and not fixed else (about.low, about.high)
        low, high, step = (type(value)(number) for number in (*ends, about.step))
        st.slider(about.title, low, high, step=step, format="%g", **shared)


def tunables(*names: str, more: Sequence[str] = ()) -> None:
    """A panel of controls, with the lesser ones folded away."""
    now = url.params(url.source())
    with st.container(border=True):
        with st.grid(len(names), min_column_width=150, gap="medium"):
            for name in names:
                tunable(name, now)
        # Drawn only when open, as are the other folded parts: hidden widgets cost a redraw as much as shown ones.
        if more and (fold := st.expander("More settings", type="compact", key="more", on_change="rerun")).open:
            with fold, st.grid(4, min_column_width=180, gap="medium"):
                for name in more:
                    tunable(name, now)


def choice(label: str, name: str, options: Sequence[str], **extras: Any) -> str:
    """One of several, the first by default. A select box shows any text as text."""
    value = url.get(name) if url.get(name) in options else options[0]
    st.selectbox(label, options, **bound(name, value, options[0]), **extras)
    return value


def share(label: str, name: str, default: float, most: float = 1.0, **extras: Any) -> float:
    """A number from 0 to `most`."""
    steps = {f"{step / 20:g}": step / 20 for step in range(round(20 * most) + 1)}
    value = steps.get(url.get(name).removesuffix(".0"), default)
    st.slider(label, 0.0, most, step=0.05, **bound(name, value, default), **extras)
    return value


def switch(label: str, name: str, **extras: Any) -> bool:
    st.toggle(label, **bound(name, value := url.get(name) == "True", False), **extras)
    return value
