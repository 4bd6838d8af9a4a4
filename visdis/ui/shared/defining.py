"""Saying what one means: a sense by words or examples, "not that", and the filters. They all live in the URL."""

import re
from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from visdis.errors import VisdisError
from visdis.images.decode import MAX_BYTES
from visdis.types import LONGEST_TEXT, Request, tidy
from visdis.types.definition import definitions
from visdis.ui.shared import backend, controls, uploads, url
from visdis.ui.shared.text import count, plain
from visdis.ui.shared.view import View

_FORMS = {
    "add": ("Add a sense", "cutting board", "Add"),
    "not": ("Not that", "leopard", "Rule out"),
}


def show(view: View) -> None:
    with st.expander("Add a sense, rule something out, or filter", icon=":material/add_circle:"):
        *forms, filters = st.columns(3, gap="large")
        for column, kind in zip(forms, _FORMS, strict=True):
            with column:
                _ask(kind)
        with filters:
            st.markdown("**Filters**")
            controls.tunable("photos_only", view.request.params)
            controls.tunable("min_size", view.request.params)
    given = [(kind, each) for kind in _FORMS for each in definitions(url.defined(kind))]
    with st.container(horizontal=True, gap="xsmall", key="chips-defined") if given else st.empty():
        for kind, each in given:
            examples = f", by {count(len(each.paths), 'file')}" * bool(each.paths)
            st.button(
                plain(f"{'Added' if kind == 'add' else 'Not'}: {each.name}{examples}"),
                f"undefine.{kind}.{each.name}",
                help="Take this back",
                icon=":material/close:",
                on_click=_remove,
                args=(kind, each.name),
            )


def show_absent(view: View) -> None:
    """List the senses that the word has and the results lack, each as a button that searches for it anyway."""
    added = {each.name for each in definitions(view.request.add)}
    absent = [name for name in view.result.selection.absent if name not in added]
    if not absent:
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="chips-absent"):
        st.caption("Not in these results:", width="content")
        for name in absent:
            st.button(
                plain(name),
                f"absent.{name}",
                help="Search for it anyway",
                icon=":material/add:",
                on_click=_add,
                args=("add", [re.sub(r"[/\\=]", " ", name)]),
            )


def _add(kind: str, texts: Sequence[str]) -> None:
    url.update(**{kind: list(dict.fromkeys([*st.query_params.get_all(kind), *texts]))})


def _ask(kind: str) -> None:
    title, example, verb = _FORMS[kind]
    with st.form(f"define.{kind}", True, border=False):
        st.markdown(f"**{title}**")
        st.text_input(
            "Words, or a name for your pictures", max_chars=LONGEST_TEXT, key=f"words.{kind}", placeholder=example
        )
        st.file_uploader(
            "Example pictures",
            accept_multiple_files=True,
            key=f"examples.{kind}",
            max_upload_size=uploads.most_megabytes() or MAX_BYTES // 10**6,
            label_visibility="collapsed",
        )
        st.form_submit_button(verb, type="primary", on_click=_define, args=(kind,))


def _define(kind: str) -> None:
    # On the command line, a slash would make a path of the words.
    words, files = tidy(re.sub(r"[/\\]", " ", st.session_state[f"words.{kind}"])), st.session_state[f"examples.{kind}"]
    try:
        if not (words or files):
            raise VisdisError("Type some words, or upload a few pictures.")
        name = words.replace("=", " ") or Path(files[0].name).stem.replace("=", " ")
        texts = [f"{name}={backend.linked(str(backend.save_upload(file)))}" for file in files] or [words]
        Request("any", add=tuple(texts))  # so that no link holds what it would refuse
        _add(kind, texts)
    except VisdisError as fault:
        st.toast(plain(backend.discreet(str(fault))), icon=":material/warning:")


def _remove(kind: str, name: str) -> None:
    texts = zip(st.query_params.get_all(kind), url.defined(kind), strict=True)
    url.update(**{kind: [text for text, meant in texts if definitions([meant])[0].name.casefold() != name.casefold()]})
