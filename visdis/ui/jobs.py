"""Slow work on threads of its own, with progress and cooperative cancelling."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

from visdis.errors import VisdisError
from visdis.progress import Progress

T = TypeVar("T")

_log = logging.getLogger(__name__)


class Cancelled(Exception):
    """Raised inside a job's work at its next report of progress."""


class Job(Generic[T]):
    """Starts at once. When it has finished it has a `value`, a `fault`, or was `cancelled`."""

    value: T

    def __init__(self, work: Callable[[Progress], T]) -> None:
        self.progress = ("Starting", 0, 1)
        self.fault: str | None = None
        self.cancelled = False
        self.watchers: set[Hashable] = set()
        self._finished = threading.Event()
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has finished."""
        return self._finished.wait(seconds)

    @property
    def succeeded(self) -> bool:
        return hasattr(self, "value")

    def cancel(self) -> None:
        self.cancelled = True

    def _report(self, step: str, done: int, total: int) -> None:
        if self.cancelled:
            raise Cancelled
        self.progress = (step, done, total)

    def _run(self, work: Callable[[Progress], T]) -> None:
        try:
            self.value = work(self._report)
        except Cancelled:
            pass
        except VisdisError as error:
            self.fault = str(error)
        except Exception as error:  # a bug: nobody else would ever hear of it from this thread
            _log.exception("A job failed")
            self.fault = f"visdis met a fault of its own ({type(error).__name__}). The server's log has the details."
        finally:
            self._finished.set()


class Jobs:
    """Jobs by key, so that all who ask for the same thing share one. The latest finished ones stay in memory."""

    def __init__(self, remembered: int = 48) -> None:
        self._remembered = remembered
        self._jobs: OrderedDict[Hashable, Job[Any]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, work: Callable[[Progress], T], watcher: Hashable = None) -> Job[T]:
        """A watcher wants one job at a time. A job that every watcher has left for another is cancelled."""
        with self._lock:
            for other, job in list(self._jobs.items()):
                if other != key and watcher in job.watchers:
                    job.watchers.remove(watcher)
                    if not job.watchers and not job.succeeded:
                        self._jobs.pop(other).cancel()
            if key not in self._jobs:
                self._jobs[key] = Job(work)
            self._jobs.move_to_end(key)
            if watcher is not None:
                self._jobs[key].watchers.add(watcher)
            for old in [other for other, job in self._jobs.items() if job.wait(0)][: -self._remembered]:
                del self._jobs[old]
            return self._jobs[key]

    def has(self, key: Hashable) -> bool:
        return key in self._jobs

    def forget(self, doomed: Callable[[Any], bool]) -> None:
        """Cancel and drop the jobs with such a key, so that they start afresh when next asked for."""
        with self._lock:
            for key in [key for key in self._jobs if doomed(key)]:
                self._jobs.pop(key).cancel()
