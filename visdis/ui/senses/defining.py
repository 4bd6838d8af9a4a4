"""Saying what one means: a sense by words or examples, "not that", and the filters. They all live in the URL."""

import re
from pathlib import Path

import streamlit as st

from visdis.errors import VisdisError
from visdis.types import LONGEST_TEXT, Request, tidy
from visdis.types.definition import definitions
from visdis.ui.shared import backend, controls, uploads, url
from visdis.ui.shared.text import count, plain
from visdis.ui.shared.view import View


def show(view: View) -> None:
    with st.expander("Add a sense, rule something out, or filter", icon=":material/add_circle:"):
        add_column, not_column, filter_column = st.columns(3, gap="large")
        with add_column:
            _show_form("add", "Add a sense", example="cutting board", button="Add")
        with not_column:
            _show_form("not", "Not that", example="leopard", button="Rule out")
        with filter_column:
            st.markdown("**Filters**")
            controls.tunable("photos_only", view.request.params)
            controls.tunable("min_size", view.request.params)
    if not (url.get("add") or url.get("not")):
        st.empty()  # so that what follows keeps its position, and with it its state
        return
    with st.container(horizontal=True, gap="xsmall", key="chips-defined"):
        _show_chips("add", "Added")
        _show_chips("not", "Not")


def _show_form(setting: str, title: str, example: str, button: str) -> None:
    with st.form(f"define.{setting}", clear_on_submit=True, border=False):
        st.markdown(f"**{title}**")
        label = "Words, or a name for your pictures"
        st.text_input(label, max_chars=LONGEST_TEXT, key=f"words.{setting}", placeholder=example)
        st.file_uploader(
            "Example pictures",
            accept_multiple_files=True,
            key=f"examples.{setting}",
            max_upload_size=uploads.max_picture_megabytes(),
            label_visibility="collapsed",
        )
        st.form_submit_button(button, type="primary", on_click=_define, args=(setting,))


def _define(setting: str) -> None:
    """Put a form's words or example pictures into the URL."""
    # On the command line, a slash would make a path of the words.
    words = tidy(re.sub(r"[/\\]", " ", st.session_state[f"words.{setting}"]))
    files = st.session_state[f"examples.{setting}"]
    try:
        if files:
            name = (words or Path(files[0].name).stem).replace("=", " ")
            texts = [f"{name}={backend.path_to_link(str(backend.save_upload(file)))}" for file in files]
        elif words:
            texts = [words]
        else:
            raise VisdisError("Type some words, or upload a few pictures.")
        Request("any", add=tuple(texts))  # which raises, so that no link holds what a run would refuse
        url.append(setting, texts)
    except VisdisError as fault:
        uploads.warn(fault)


def _show_chips(setting: str, prefix: str) -> None:
    """Show a button for each definition, which takes it back."""
    for definition in definitions(url.defined(setting)):
        label = f"{prefix}: {definition.name}"
        if definition.paths:
            label += f", by {count(len(definition.paths), 'file')}"
        st.button(
            plain(label),
            f"undefine.{setting}.{definition.name}",
            help="Take this back",
            icon=":material/close:",
            on_click=_remove,
            args=(setting, definition.name),
        )


def _remove(setting: str, name: str) -> None:
    others = []
    for in_url, with_path in zip(url.get_all(setting), url.defined(setting), strict=True):
        [definition] = definitions([with_path])
        if definition.name.casefold() != name.casefold():
            others.append(in_url)
    url.update(**{setting: others})
