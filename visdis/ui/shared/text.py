"""Keeps users' and the web's text as text, and words the app's own."""

import re
from collections.abc import Sequence
from html import escape

import streamlit as st

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_SHORTCODE = re.compile(r":(?=[\w+/-]+[:\[])")


def plain(text: str) -> str:
    """For anything that renders Markdown. The invisible joiner stops Streamlit's own :shortcodes:."""
    return _PUNCTUATION.sub(r"\\\g<0>", _SHORTCODE.sub(":\u2060", text))


def for_chart(text: str) -> str:
    """For Plotly, which renders HTML in labels."""
    return escape(text, quote=False)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def section(title: str, sentence: str = "", formula: str = "", note: str = "") -> None:
    """A heading with one plain sentence, and the formula a click away."""
    with st.container(gap=None, key=f"section-{title}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(plain(title), anchor=False, width="content")
            if formula:
                with st.popover("Formula", type="tertiary", icon=":material/function:"):
                    st.latex(formula)
                    st.caption(note)
        if sentence:
            st.caption(plain(sentence))
