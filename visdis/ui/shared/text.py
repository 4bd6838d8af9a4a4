"""Keeps users' and the web's text as text, and words the app's own."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

import streamlit as st

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_SHORTCODE = re.compile(r":(?=[\w+/-]+[:\[])")


def plain(text: str) -> str:
    """Escape a text for anything that renders Markdown. An invisible joiner stops Streamlit's own :shortcodes:."""
    without_shortcodes = _SHORTCODE.sub(":\u2060", text)
    return _PUNCTUATION.sub(r"\\\g<0>", without_shortcodes)


def for_chart(text: str) -> str:
    """Escape a text for Plotly, which renders HTML in labels."""
    return escape(text, quote=False)


def shortened(text: str, max_length: int = 26) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, such as "1 sense" or "1,200 pictures"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"


def listed(names: Sequence[str]) -> str:
    """Return names as "a, b and c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def source_label(source: str) -> str:
    """Return a source's name without its folders."""
    return Path(source).name


def section(title: str, sentence: str = "", formula: str = "", note: str = "") -> None:
    """Show a heading with one plain sentence. A formula, and a note on its symbols, are a click away."""
    with st.container(gap=None, key=f"section-{title}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(plain(title), anchor=False, width="content")
            if formula:
                with st.popover("Formula", type="tertiary", icon=":material/function:"):
                    st.latex(formula)
                    st.caption(note)
        if sentence:
            st.caption(plain(sentence))
