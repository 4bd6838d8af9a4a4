"""Asks for a file, whose name then goes into the URL."""

from collections.abc import Collection, Sequence

import streamlit as st

from visdis.errors import VisdisError
from visdis.images.decode import MAX_BYTES
from visdis.packs.archive import SUFFIX
from visdis.sources.files.archive import ARCHIVE_SUFFIXES
from visdis.sources.files.tables import TABLE_SUFFIXES
from visdis.ui.shared import access, backend, controls, url
from visdis.ui.shared.text import plain


def ask(
    label: str, suffixes: Sequence[str], key: str, name: str = "source", clears: Collection[str] = url.SUBJECT
) -> None:
    """Show an uploader. An upload becomes the URL's setting `name`, and removes the settings in `clears`."""

    def open_upload() -> None:
        upload = st.session_state[key]
        opened_ids = st.session_state.setdefault("uploads", set())
        if not upload or upload.file_id in opened_ids:  # a late browser may send it again
            return
        opened_ids.add(upload.file_id)
        try:
            path = backend.save_upload(upload)
        except VisdisError as fault:
            warn(fault)
            return
        changes: dict[str, str | None] = dict.fromkeys(clears)
        if name == "source" and path.suffix == SUFFIX:
            changes |= dict.fromkeys((*url.SUBJECT, *url.SETTINGS))  # a pack starts from its own settings
        changes[name] = backend.path_to_link(str(path))
        url.update(**changes)

    max_megabytes = access.MAX_UPLOAD_BYTES // 10**6 if access.is_public() else None
    st.file_uploader(label, suffixes, key=key, on_change=open_upload, max_upload_size=max_megabytes)


def ask_for_path(label: str, name: str, unset: str = "", clears: Collection[str] = ()) -> None:
    """Show a box for a path beside an uploader. The URL's setting `name` holds `unset` until either is used."""
    left, right = st.columns(2)
    value = "" if url.get(name) == unset else url.get(name)
    bound = controls.bound(name, value, clears=clears, kind="path", to_url=lambda text: text.strip() or unset)
    left.text_input(label, value, **bound)
    with right.container(key=f"upload-{name}"):
        suffixes = [*ARCHIVE_SUFFIXES, *TABLE_SUFFIXES, SUFFIX]
        ask("Or upload an archive or a table", suffixes, f"upload.{name}", name, clears)


def max_picture_megabytes() -> int:
    max_bytes = access.MAX_UPLOAD_BYTES if access.is_public() else MAX_BYTES
    return max_bytes // 10**6


def warn(fault: VisdisError) -> None:
    """Show a fault as a toast, which is all that a widget's callback can show."""
    st.toast(plain(backend.without_server_paths(str(fault))), icon=":material/warning:")
