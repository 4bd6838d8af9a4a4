"""Files that are made on request, and then offered for download."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from visdis.pipeline import Pipeline
from visdis.ui.shared import work
from visdis.ui.shared.text import plain

Made = tuple[str, Sequence[str], str]  # what the file holds, any warnings, and a last remark
# A click must not redraw the page, as Streamlit then discards the file that the browser is about to fetch.
button = partial(st.download_button, on_click="ignore")


def offer(
    task: work.Task, label: str, name: str, make: Callable[[Pipeline, Path], Made], *, primary: bool = True
) -> None:
    """`make` writes a file at the path that it is given, or a folder, which is then zipped."""

    def prepare(pipeline: Pipeline) -> tuple[TemporaryDirectory[str], Path, Made]:
        scratch = TemporaryDirectory(prefix="visdis-")  # removes itself once the job is forgotten
        made = make(pipeline, path := Path(scratch.name) / "made")
        if not path.is_dir():
            return scratch, path, made
        archive = Path(shutil.make_archive(str(path), "zip", path))
        shutil.rmtree(path)
        return scratch, archive, made

    asked = work.started(task) or st.button(
        label, type="primary" if primary else "secondary", icon=":material/folder_zip:"
    )
    if asked and (ready := work.outcome(task, prepare, slow=True)):
        _, file, (what, warnings, remark) = ready
        label = f"Download {what} ({file.stat().st_size / 1e6:.1f} MB)"
        button(label, file.read_bytes, name, type="primary", icon=":material/download:", key=f"get.{task.kind}")
        for warning in warnings:
            st.warning(plain(warning), icon=":material/warning:")
        if remark:
            st.info(plain(remark), icon=":material/info:")
