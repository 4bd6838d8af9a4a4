"""The one event loop on which every request is made, so that a server's limits hold across all threads."""

import asyncio
import threading
from collections.abc import Callable, Collection, Coroutine
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache
from typing import Any, TypeVar

from visdis.progress import still_waiting

T = TypeVar("T")

_HEARTBEAT = 0.25  # seconds between reports while waiting, which is how soon Cancel is noticed
_starting = threading.Lock()


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    with _starting:
        return asyncio.run_coroutine_threadsafe(coroutine, _loop())


def first_done(futures: Collection[Future[T]], note: Callable[[], str]) -> Future[T]:
    """Waits for one of them, and meanwhile reports what `note` says."""
    while not (done := wait(futures, _HEARTBEAT, FIRST_COMPLETED).done):
        still_waiting(note())
    return done.pop()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="visdis-web", daemon=True).start()
    return loop
