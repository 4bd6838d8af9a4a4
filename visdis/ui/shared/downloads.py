"""Files that are made on request, and then offered for download."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

import streamlit as st

from visdis.pipeline import Pipeline
from visdis.ui.shared import work
from visdis.ui.shared.text import plain


class Contents(NamedTuple):
    """What the page says about a file that has been made."""

    summary: str  # such as "64 pictures"
    warnings: Sequence[str] = ()
    remark: str = ""


class _Prepared(NamedTuple):
    folder: TemporaryDirectory[str]  # which removes itself once the job is forgotten
    file: Path
    contents: Contents


def offer(
    task: work.Task, label: str, file_name: str, write: Callable[[Pipeline, Path], Contents], *, primary: bool = True
) -> None:
    """Show a button that makes a file, and then one that downloads it.

    `write` makes a file at the path that it is given, or a folder, which is then zipped.
    """

    def prepare(pipeline: Pipeline) -> _Prepared:
        folder = TemporaryDirectory(prefix="visdis-")
        path = Path(folder.name) / "download"
        contents = write(pipeline, path)
        if not path.is_dir():
            return _Prepared(folder, path, contents)
        archive = Path(shutil.make_archive(str(path), "zip", path))
        shutil.rmtree(path)
        return _Prepared(folder, archive, contents)

    button_type: Literal["primary", "secondary"] = "primary" if primary else "secondary"
    if not (work.is_started(task) or st.button(label, type=button_type, icon=":material/folder_zip:")):
        return
    prepared = work.outcome(task, prepare, slow=True)
    if prepared is None:
        return
    contents = prepared.contents
    # Bytes belong to this session for as long as it shows the button. The file that a callable makes belongs to no
    # session, and any other tab's next two redraws delete it before a slow browser has fetched it.
    data = prepared.file.read_bytes()
    st.download_button(
        f"Download {contents.summary} ({len(data) / 1e6:.1f} MB)",
        data,
        file_name,
        key=f"get.{task.kind}",
        on_click="ignore",
        type="primary",
        icon=":material/download:",
    )
    for warning in contents.warnings:
        st.warning(plain(warning), icon=":material/warning:")
    if contents.remark:
        st.info(plain(contents.remark), icon=":material/info:")
