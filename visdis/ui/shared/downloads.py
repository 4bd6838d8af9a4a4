"""Files that are made on request, and then offered for download."""

import shutil
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

import streamlit as st

from visdis.pipeline import Pipeline
from visdis.ui.shared import scripts, work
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
    task: work.Task,
    label: str,
    file_name: str,
    write: Callable[[Pipeline, Path], Contents],
    *,
    primary: bool = True,
    at_once: bool = False,
) -> None:
    """Show a button that makes a file, and then one that downloads it.

    `write` makes a file at the path that it is given, or a folder, which is then zipped. With `at_once`, the page
    presses the second button itself, for a file whose size and warnings the user need not see first.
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
    asked_key, button_key = f"asked.{task.kind}", f"download-{task.kind}"
    if not work.is_started(task):
        if not st.button(label, type=button_type, icon=":material/download:" if at_once else ":material/folder_zip:"):
            return
        st.session_state[asked_key] = task, uuid.uuid4().hex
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
        key=button_key,
        on_click="ignore",
        type="primary",
        icon=":material/download:",
    )
    asked_task, click_id = st.session_state.get(asked_key, (None, None))
    if at_once and asked_task == task:
        scripts.run("download", key=f"press-{task.kind}", data={"button": button_key, "click": click_id})
    for warning in contents.warnings:
        st.warning(plain(warning), icon=":material/warning:")
    if contents.remark:
        st.info(plain(contents.remark), icon=":material/info:")
