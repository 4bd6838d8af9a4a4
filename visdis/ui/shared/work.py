"""Runs slow work without blocking the page: a progress bar with Cancel, and the last outcome meanwhile."""

import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import streamlit as st

from visdis.errors import VisdisError
from visdis.images.palette import colours
from visdis.pipeline import Pipeline
from visdis.types import Preview
from visdis.ui.shared import access, backend, gallery, url
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.jobs import Job, Pool
from visdis.ui.shared.text import plain

T = TypeVar("T")

WAIT_SECONDS = 0.6  # before a progress bar shows, so that quick work paints without a flash of one
_PAINT_SECONDS = 0.25  # for which work on an extra leaves the processor to the browser
_TICK_SECONDS = 0.4


class Task(NamedTuple):
    """A job's key. A session runs one job of a kind and subject at a time."""

    kind: str
    subject: tuple[str, str]  # the source and the keyword
    inputs: Hashable


def outcome(
    task: Task,
    work: Callable[[Pipeline], T],
    *,
    stale_ok: bool = False,
    slow: bool = False,
    pipeline: Pipeline | None = None,
) -> T | None:
    """Return what `work` returns. While it runs, or if it failed, say so on the page and return None.

    With `stale_ok`, the session's last outcome for the same subject stands in, marked as out of date. Set `slow` for
    work that may download or embed.
    """
    job = _job(task, work, "slow" if slow else "quick", pipeline)
    job.awaited = True
    is_finished = job.wait(WAIT_SECONDS)
    if job.succeeded:
        st.session_state[f"last.{task.kind}"] = task, job.value
        return job.value
    stale = last(task.kind, task.subject) if stale_ok else None
    if is_finished:
        _show_failure(task, job, shows_stale=stale is not None)
    else:
        _show_progress(task.kind, job, shows_stale=stale is not None)
    return stale


def extra(task: Task, work: Callable[[Pipeline], T], pool: Pool = "quick") -> T | None:
    """Return what `work` returns, or None without a word while it runs, for a part that the page can do without.

    The page must end with `redraw_when_extras_arrive`.
    """

    def work_after_painting(pipeline: Pipeline) -> T:
        time.sleep(_PAINT_SECONDS)
        pipeline.progress("Starting", 0, 1)  # which ends the job if the slider has moved on
        return work(pipeline)

    try:
        job = _job(task, work_after_painting, pool)
    except VisdisError:  # the queue is full
        return None
    is_finished = job.finished
    if job.succeeded:
        return job.value
    if not is_finished:
        st.session_state.setdefault("extras", []).append(job)
    return None


def redraw_when_extras_arrive() -> None:
    pending = st.session_state.pop("extras", None)
    if pending:
        _redraw_when_finished(pending)


def in_background(task: Task, work: Callable[[Pipeline], object]) -> None:
    """Start work that nobody waits for, unless the queue is full."""
    with suppress(VisdisError):
        _job(task, work, "idle")


def _job(task: Task, work: Callable[[Pipeline], T], pool: Pool, pipeline: Pipeline | None = None) -> Job[T]:
    opened = pipeline or backend.pipeline()

    def work_with_progress(job: Job[T]) -> T:
        return work(replace(opened, progress=job.report, preview=job.set_preview))

    # In a public app, a visitor who turns to another keyword leaves no job behind.
    subject = None if access.is_public() else task.subject
    watcher = (backend.session_id(), task.kind, subject)
    return backend.jobs().get((task, opened.store.folder), work_with_progress, watcher, pool)


def is_done(task: Task) -> bool:
    """Return whether this session's last outcome of a task's kind is that of this very task."""
    last_task, _ = st.session_state.get(f"last.{task.kind}", (None, None))
    return bool(last_task == task)


def last(kind: str, subject: tuple[str, str]) -> Any:
    """Return this session's last outcome of a kind, or None if that was about another subject."""
    task, value = st.session_state.get(f"last.{kind}", (None, None))
    return value if task and task.subject == subject else None


def is_started(task: Task) -> bool:
    return backend.jobs().has((task, backend.pipeline().store.folder))


def forget(keyword: str | None) -> None:
    """Drop what is held in memory about one keyword, or about all for None."""
    _forget_jobs(lambda task: keyword in (None, task.subject[1]))
    for key in list(st.session_state):
        if str(key).startswith("last."):
            del st.session_state[key]


def start_afresh(subject: tuple[str, str]) -> None:
    """Ask again for all that a fault kept back."""
    backend.pipeline().store.searches.forget_faults(*subject)
    _forget_jobs(lambda task: task.subject == subject)


def _forget_jobs(matches: Callable[[Task], bool]) -> None:
    folder = backend.pipeline().store.folder
    backend.analyses.cache_clear()
    backend.jobs().forget(lambda key: key[1] == folder and matches(key[0]))


@st.fragment(run_every=_TICK_SECONDS)
def _redraw_when_finished(jobs: list[Job[Any]]) -> None:
    if any(job.finished for job in jobs):
        url.redraw_from_tick()


@st.fragment(run_every=_TICK_SECONDS)
def _show_progress(kind: str, job: Job[Any], *, shows_stale: bool) -> None:
    if job.finished:
        url.redraw_from_tick()
    _, done, total = job.progress
    text = plain(_progress_text(job))
    if shows_stale:
        text = f"**What you see is out of date.** {text}"
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.progress(min(done / max(total, 1), 1.0), text)
        if len(job.watchers) < 2 or not access.is_public():  # no visitor may cancel another's job
            st.button("Cancel", key=f"cancel.{kind}", on_click=job.cancel)
    if job.preview and not shows_stale:
        _show_preview(job.preview)


def _progress_text(job: Job[Any]) -> str:
    position = backend.jobs().queue_position(job)
    if position:
        return f"Waiting for other visitors. You are number {position} in the queue"
    if job.cancelled:
        return "Stopping…"
    step, done, total = job.progress
    return f"{step}: {done:,} of {total:,}" if total > 1 else f"{step}…"


def _show_preview(preview: Preview) -> None:
    if not preview.senses:
        st.markdown("**The results, as they arrive**")
        gallery.show([Tile(picture, clickable=False) for picture in preview.pictures], 80)
        return
    st.markdown(f"**Provisional senses**, from the first {len(preview.pictures)} results. They may still change.")
    colour_of = colours([name for name, _ in preview.senses])
    rows = []
    for name, pictures in preview.senses:
        tiles = [Tile(picture, clickable=False) for picture in pictures[:12]]
        rows.append(gallery.name_line(name, colour_of[name]) + gallery.grid(tiles, 72))
    gallery.show_rows(rows, "440px")


def _show_failure(task: Task, job: Job[Any], *, shows_stale: bool) -> None:
    notice = " **What you see is the last result, not the one you asked for.**" if shows_stale else ""
    if job.fault:
        st.error(plain(backend.without_server_paths(job.fault)) + notice, icon=":material/error:")
        st.button("Try again", key=f"retry.{task.kind}", on_click=start_afresh, args=(task.subject,))
    else:
        st.info("Cancelled. What was done so far is stored." + notice, icon=":material/pause_circle:")
        st.button("Resume", key=f"retry.{task.kind}", on_click=_forget_jobs, args=(lambda other: other == task,))
