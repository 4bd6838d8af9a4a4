"""Shows slow work without blocking: a progress bar with Cancel, and the last outcome meanwhile."""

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
from visdis.ui.shared.jobs import Job
from visdis.ui.shared.text import plain

T = TypeVar("T")

_PATIENCE = 0.6  # seconds to wait, so that quick work paints without a flash of progress
_PAINTING = 0.15  # seconds for which an aside leaves the processor to the page


class Task(NamedTuple):
    """A job's key. A session runs one job of a kind and subject at a time."""

    kind: str
    subject: tuple[str, str]  # source and keyword
    inputs: Hashable


def outcome(
    task: Task,
    work: Callable[[Pipeline], T],
    *,
    stale_ok: bool = False,
    slow: bool = False,
    pipeline: Pipeline | None = None,
) -> T | None:
    """What `work` returns, or None while it runs or if it failed, both of which the page then says.

    With `stale_ok`, the session's last outcome for the same subject stands in, marked as out of date.
    `slow` work may download or embed.
    """
    job = _job(task, work, "slow" if slow else "quick", pipeline)
    job.awaited = True
    finished = job.wait(_PATIENCE)
    if job.succeeded:
        st.session_state[f"last.{task.kind}"] = task, job.value
        return job.value
    stale = last(task.kind, task.subject) if stale_ok else None
    if finished:
        _show_failure(task, job, stale=stale is not None)
    else:
        _show_progress(task.kind, job, stale=stale is not None)
    return stale


def quietly(task: Task, work: Callable[[Pipeline], T], lane: str = "quick") -> T | None:
    """For an aside: what `work` returns, or None with no word while it runs. See `redraw_after_asides`."""

    def after_the_page(pipeline: Pipeline) -> T:
        time.sleep(_PAINTING)
        pipeline.progress("Starting", 0, 1)  # which ends it if the slider has moved on
        return work(pipeline)

    with suppress(VisdisError):
        job = _job(task, after_the_page, lane)
        if job.succeeded:
            return job.value
        if not job.wait(0):
            st.session_state.setdefault("asides", []).append(job)
    return None


def redraw_after_asides() -> None:
    """For the end of a page that has any."""
    if jobs := st.session_state.pop("asides", None):
        _redraw_when_done(jobs)


def in_background(task: Task, work: Callable[[Pipeline], object]) -> None:
    """For work that nobody waits for."""
    with suppress(VisdisError):
        _job(task, work, "idle")


def _job(task: Task, work: Callable[[Pipeline], T], lane: str, pipeline: Pipeline | None = None) -> Job[T]:
    opened = pipeline or backend.pipeline()
    # In a public app, a visitor who turns to another keyword leaves no job behind.
    subject = None if access.is_public() else task.subject
    key, watcher = (task, opened.store.folder), (backend.session_id(), task.kind, subject)
    return backend.jobs().get(key, lambda job: work(replace(opened, progress=job, preview=job.show)), watcher, lane)


@st.fragment(run_every=0.4)
def _redraw_when_done(jobs: list[Job[Any]]) -> None:
    if any(job.wait(0) for job in jobs):
        url.redraw_from_tick()


def is_done(task: Task) -> bool:
    """Whether this session's latest outcome of its kind is this task's own."""
    return bool(st.session_state.get(f"last.{task.kind}", [None])[0] == task)


def last(kind: str, subject: tuple[str, str]) -> Any:
    """This session's latest outcome of a kind, if it was about this subject."""
    task, value = st.session_state.get(f"last.{kind}", (None, None))
    return value if task and task.subject == subject else None


def started(task: Task) -> bool:
    return backend.jobs().has((task, backend.pipeline().store.folder))


def forget(keyword: str | None) -> None:
    """Drop what is held in memory about one keyword, or all."""
    _forget(lambda task: keyword in (None, task.subject[1]))
    for key in [key for key in st.session_state if str(key).startswith("last.")]:
        del st.session_state[key]


def start_afresh(subject: tuple[str, str]) -> None:
    """Ask again for all that a fault kept back."""
    backend.pipeline().store.searches.forget_faults(*subject)
    _forget(lambda task: task.subject == subject)


def _forget(doomed: Callable[[Task], bool]) -> None:
    store = backend.pipeline().store
    backend.analyses.clear()
    backend.jobs().forget(lambda key: key[1] == store.folder and doomed(key[0]))


@st.fragment(run_every=0.4)
def _show_progress(kind: str, job: Job[Any], *, stale: bool) -> None:
    if job.wait(0):
        url.redraw_from_tick()
    step, done, total = job.progress
    text = "Stopping…" if job.cancelled else f"{step}: {done:,} of {total:,}" if total > 1 else f"{step}…"
    text = f"Waiting for other visitors. You are number {place} in the queue" if (place := job.place) else text
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.progress(
            min(done / max(total, 1), 1.0), ("**What you see is out of date.** " if stale else "") + plain(text)
        )
        if len(job.watchers) < 2 or not access.is_public():
            st.button("Cancel", key=f"cancel.{kind}", on_click=job.cancel)
    if job.preview and not stale:
        _show_preview(job.preview)


def _show_preview(preview: Preview) -> None:
    if not preview.senses:
        st.markdown("**The results, as they arrive**")
        gallery.show((Tile(picture, clickable=False) for picture in preview.pictures), 80)
        return
    st.markdown(f"**Provisional senses**, from the first {len(preview.pictures)} results. They may still change.")
    colour = colours([name for name, _ in preview.senses])
    gallery.show_clusters(
        (
            (gallery.name_line(name, colour[name]), [Tile(p, clickable=False) for p in some])
            for name, some in preview.senses
        ),
        80,
    )


def _show_failure(task: Task, job: Job[Any], *, stale: bool) -> None:
    shown = " **What you see is the last result, not the one you asked for.**" if stale else ""
    if job.fault:
        st.error(plain(backend.discreet(job.fault)) + shown, icon=":material/error:")
    else:
        st.info("Cancelled. What was done so far is stored." + shown, icon=":material/pause_circle:")

    if job.fault:
        st.button("Try again", key=f"retry.{task.kind}", on_click=start_afresh, args=(task.subject,))
    else:
        st.button("Resume", key=f"retry.{task.kind}", on_click=_forget, args=(task.__eq__,))
