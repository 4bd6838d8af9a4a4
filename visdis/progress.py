"""Progress reports for slow work. A report is also the moment at which a run can be cancelled."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# A callback that takes a step's name, the amount done and the total. It may raise, which cancels the run.
Progress = Callable[[str, int, int], None]

_HEARTBEAT_SECONDS = 0.25  # between reports during a wait, and so the time in which Cancel is noticed
_heartbeat: ContextVar[Callable[[str], None]] = ContextVar("heartbeat", default=lambda note: None)


def silent(step: str, done: int, total: int) -> None:
    """Ignore a progress report."""


@contextmanager
def while_waiting(progress: Progress) -> Iterator[Progress]:
    """Yield a wrapper of `progress` whose last report `first_done` repeats, so that the user can cancel a wait."""
    last_report = ("Waiting for a reply", 0, 1)

    def report(step: str, done: int, total: int) -> None:
        nonlocal last_report
        last_report = (step, done, total)
        progress(step, done, total)

    def repeat_last_report(note: str) -> None:
        step, done, total = last_report
        progress(note or step, done, total)

    token = _heartbeat.set(repeat_last_report)
    try:
        yield report
    finally:
        _heartbeat.reset(token)


def first_done(futures: Collection[Future[T]], note: Callable[[], str]) -> Future[T]:
    """Return the first future to finish. During the wait, report the text that `note` returns as the step's name."""
    while True:
        finished, _ = wait(futures, _HEARTBEAT_SECONDS, FIRST_COMPLETED)
        if finished:
            return finished.pop()
        heartbeat = _heartbeat.get()
        heartbeat(note())
