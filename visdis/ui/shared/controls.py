"""Widgets that show what the URL says, and write their changes to it."""

import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import streamlit as st

from visdis.params import TUNABLES, Params
from visdis.ui.shared import url

_CHOICE_TITLES = {"mended": "improved", "literal": "paper's"}


def bound(
    name: str,
    value: Any,
    default: Any = None,
    *,
    clears: Collection[str] = (),
    kind: str = "url",
    to_url: Callable[[Any], Any] = lambda value: value,
) -> dict[str, Any]:
    """Return the `key` and `on_change` that put a widget's changes in the URL. Give the widget `value` too.

    A widget is never told a new value, since the browser may miss that or send the old one back. Once the URL differs
    from what the widget holds, a new widget takes its place.

    Parameters
    ----------
    name, value, default
        The setting's name in the URL, its present value, and the value that is left out of the URL.
    clears : collection of str
        Other settings that a change removes.
    kind : str
        Tells apart two widgets for the same setting.
    to_url : callable
        Turns the widget's value into the URL's.
    """
    widgets = st.session_state.setdefault("widgets", {})
    slot = f"{kind}.{name}"
    key, _ = widgets.get(slot, (slot, None))
    if key not in st.session_state or st.session_state[key] != value:
        key = f"{slot}.{uuid.uuid4().hex[:8]}"
    widgets[slot] = key, value

    def on_change() -> None:
        new_value = st.session_state[key]
        present_key, old_value = widgets[slot]
        if key != present_key or new_value == old_value:
            return  # a late browser has sent what a widget held before it left the page
        widgets[slot] = key, new_value
        changes = dict.fromkeys(clears)
        changes[name] = None if new_value == default else to_url(new_value)
        url.update_at_redraw(**changes)

    return {"key": key, "on_change": on_change}


def tunable(name: str, params: Params) -> None:
    """Show the slider or the switch for one parameter."""
    about, source = TUNABLES[name], url.source()
    value = getattr(params, name)
    limits = url.limits(source, name)
    is_fixed = limits is not None and limits[0] == limits[1]
    arguments = bound(name, value, getattr(url.base_params(source), name))
    arguments["disabled"] = is_fixed
    arguments["help"] = f"{about.help} It cannot be changed here." if is_fixed else about.help
    if about.choices:
        arguments["format_func"] = lambda choice: _CHOICE_TITLES.get(choice, choice)
        st.segmented_control(about.title, about.choices, default=value, required=True, **arguments)
        return
    low, high = limits if limits and not is_fixed else (about.low, about.high)
    kind = type(value)
    st.slider(about.title, kind(low), kind(high), value, kind(about.step), format="%g", **arguments)


def tabs(titles: Mapping[str, str], name: str = "part") -> str:
    """Let the user choose which part of a page to show, and return its key. The first is the default."""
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
    """Show a select box, and return the chosen option. The first is the default."""
    value = url.get(name) if url.get(name) in options else options[0]
    st.selectbox(label, options, options.index(value), **bound(name, value, options[0]), **extras)
    return value


def fraction(label: str, name: str, default: float, maximum: float = 1.0, **extras: Any) -> float:
    """Show a slider from 0 to `maximum` in steps of 0.05, and return its value."""
    values_by_text = {f"{step / 20:g}": step / 20 for step in range(round(20 * maximum) + 1)}
    value = values_by_text.get(url.get(name).removesuffix(".0"), default)
    st.slider(label, 0.0, maximum, value, 0.05, **bound(name, value, default), **extras)
    return value


def switch(label: str, name: str, **extras: Any) -> bool:
    """Show a toggle that is off by default, and return whether it is on."""
    value = url.get(name) == "True"
    st.toggle(label, value, **bound(name, value, False), **extras)
    return value
