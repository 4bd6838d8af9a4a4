"""Asking for a file, whose name then goes into the URL."""

from collections.abc import Collection, Sequence

import streamlit as st

from visdis.errors import VisdisError
from visdis.packs.archive import SUFFIX
from visdis.sources.files.archive import ARCHIVE_SUFFIXES
from visdis.sources.files.tables import TABLE_SUFFIXES
from visdis.ui.shared import access, backend, controls, url
from visdis.ui.shared.text import plain


def ask(
    label: str, suffixes: Sequence[str], key: str, name: str = "source", clears: Collection[str] = url.SUBJECT
) -> None:
    def open_upload() -> None:
        upload, opened = st.session_state[key], st.session_state.setdefault("uploads", set())
        try:
            if upload and upload.file_id not in opened:  # a late browser may send it again
                opened.add(upload.file_id)
                path = backend.save_upload(upload)
                # A pack starts from its own settings.
                outdated = (*clears, *url.SETTINGS * (name == "source" and path.suffix == SUFFIX))
                url.update(**dict.fromkeys(outdated) | {name: backend.linked(str(path))})
        except VisdisError as fault:
            st.toast(plain(backend.discreet(str(fault))))

    st.file_uploader(label, suffixes, key=key, on_change=open_upload, max_upload_size=most_megabytes())


def ask_for_path(label: str, name: str, unset: str = "", clears: Collection[str] = ()) -> None:
    """One that is typed in, or uploaded. The URL holds `unset` until there is one, and loses `clears` with each."""
    typed, uploaded = st.columns(2)
    value = url.get(name) if url.get(name) != unset else ""
    bound = controls.bound(name, value, clears=clears, kind="path", written=lambda text: text.strip() or unset)
    typed.text_input(label, value, **bound)
    with uploaded.container(key=f"upload-{name}"):
        suffixes = [*ARCHIVE_SUFFIXES, *TABLE_SUFFIXES, SUFFIX]
        ask("Or upload an archive or a table", suffixes, f"upload.{name}", name, clears)


def most_megabytes() -> int | None:
    """Where it is less than the server's own limit."""
    return access.MOST_UPLOADED // 10**6 if access.is_public() else None
