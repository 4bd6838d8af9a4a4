"""Shows slow work without blocking: a progress bar with Cancel, and the last outcome meanwhile."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import streamlit as st

from visdis.pipeline import Pipeline
from visdis.ui import backend
from visdis.ui.jobs import Job
from visdis.ui.text import plain

T = TypeVar("T")

_PATIENCE = 0.6  # seconds to wait, so that quick work paints without a flash of progress


class Task(NamedTuple):
    """A job's key. A session runs one job of a kind and subject at a time."""

    kind: str
    subject: tuple[str, str]  # source and keyword
    inputs: Hashable


def outcome(task: Task, work: Callable[[Pipeline], T], *, stale_ok: bool = False) -> T | None:
    """What `work` returns, or None while it runs or if it failed, both of which the page then says.

    With `stale_ok`, the session's last outcome for the same subject stands in, marked as out of date.
    """
    pipeline = backend.pipeline()
    watcher = backend.session_id(), task.kind, task.subject
    job = backend.jobs().get(task, lambda progress: work(replace(pipeline, progress=progress)), watcher)
    finished = job.wait(_PATIENCE)
    if job.succeeded:
        st.session_state[f"last.{task.kind}"] = task.subject, job.value
        return job.value
    stale = last(task.kind, task.subject) if stale_ok else None
    if finished:
        _show_failure(task, job, stale=stale is not None)
    else:
        _show_progress(task.kind, job, stale=stale is not None)
    return stale


def last(kind: str, subject: tuple[str, str]) -> Any:
    """This session's latest outcome of a kind, if it was about this subject."""
    about, value = st.session_state.get(f"last.{kind}", (None, None))
    return value if about == subject else None


def started(task: Task) -> bool:
    return backend.jobs().has(task)


def forget(keyword: str | None) -> None:
    """Drop what is held in memory about one keyword, or all."""
    backend.jobs().forget(lambda task: keyword in (None, task.subject[1]))
    for key in [key for key in st.session_state if str(key).startswith("last.")]:
        del st.session_state[key]


def start_afresh(subject: tuple[str, str]) -> None:
    """Ask again for all that a fault kept back."""
    backend.pipeline().store.searches.forget_faults(*subject)
    backend.jobs().forget(lambda task: task.subject == subject)


@st.fragment(run_every=0.4)
def _show_progress(kind: str, job: Job[Any], *, stale: bool) -> None:
    if job.wait(0):
        st.rerun()
    step, done, total = job.progress
    text = "Stopping…" if job.cancelled else f"{step}: {done:,} of {total:,}" if total > 1 else f"{step}…"
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.progress(
            min(done / max(total, 1), 1.0), ("**What you see is out of date.** " if stale else "") + plain(text)
        )
        st.button("Cancel", key=f"cancel.{kind}", on_click=job.cancel)


def _show_failure(task: Task, job: Job[Any], *, stale: bool) -> None:
    shown = " **What you see is the last result, not the one you asked for.**" if stale else ""
    if job.fault:
        st.error(plain(job.fault) + shown, icon=":material/error:")
    else:
        st.info("Cancelled. What was done so far is stored." + shown, icon=":material/pause_circle:")

    if job.fault:
        st.button("Try again", key=f"retry.{task.kind}", on_click=start_afresh, args=(task.subject,))
    else:
        st.button("Resume", key=f"retry.{task.kind}", on_click=backend.jobs().forget, args=(task.__eq__,))
