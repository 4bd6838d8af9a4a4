"""How slow work reports on itself."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# Told the step's name, how much of it is done, and its total. It may raise, which cancels the run.
Progress = Callable[[str, int, int], None]


def silent(step: str, done: int, total: int) -> None:
    """The Progress that reports nothing."""


_heartbeat: ContextVar[Callable[[str], None]] = ContextVar("heartbeat", default=lambda note: None)


@contextmanager
def while_waiting(progress: Progress) -> Iterator[Progress]:
    """A `progress` whose last report is repeated while a server is awaited, so that the user can always cancel."""
    last = ("Waiting for a reply", 0, 1)

    def report(step: str, done: int, total: int) -> None:
        nonlocal last
        progress(*(last := (step, done, total)))

    token = _heartbeat.set(lambda note: progress(note or last[0], *last[1:]))
    try:
        yield report
    finally:
        _heartbeat.reset(token)


_HEARTBEAT = 0.25  # seconds between reports while waiting, which is how soon Cancel is noticed


def first_done(futures: Collection[Future[T]], note: Callable[[], str]) -> Future[T]:
    """Waits for one of them, and meanwhile reports what `note` says."""
    while not (done := wait(futures, _HEARTBEAT, FIRST_COMPLETED).done):
        _heartbeat.get()(note())
    return done.pop()
