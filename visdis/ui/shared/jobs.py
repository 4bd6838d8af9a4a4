"""Slow work on threads of its own, with a bounded queue, progress and cooperative cancelling."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, TypeVar

from visdis.errors import VisdisError
from visdis.types import Preview, QueryAnalysis, Result

T = TypeVar("T")
_log = logging.getLogger(__name__)
_GIVES_WAY = 1.0  # seconds at most, at each report of progress


class Cancelled(Exception):
    """Raised inside a job's work at its next report of progress."""


class Job(Generic[T]):
    """When it has finished it has a `value`, a `fault`, or was `cancelled`. It is its own work's Progress."""

    value: T

    def __init__(self, work: Callable[["Job[T]"], T]) -> None:
        self.progress = ("Starting", 0, 1)
        self.preview: Preview | None = None
        self.fault: str | None = None
        self.cancelled = False
        self.watchers: set[Hashable] = set()
        self.queue: Queue | None = None
        self.awaited = False  # a page waits for it
        self.others: Callable[[], Iterable[Job[Any]]] = tuple
        self._work: Callable[[Job[T]], T] | None = work
        self._finished = threading.Event()

    def __call__(self, step: str, done: int, total: int) -> None:
        # Python runs one thread at a time. The wait is bounded, as this job may hold a lock that the other needs.
        for other in () if self.awaited else self.others():
            other.wait(_GIVES_WAY)
        if self.cancelled:
            raise Cancelled
        self.progress = (step, done, total)

    def show(self, preview: Preview) -> None:
        self.preview = preview

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has finished."""
        return self._finished.wait(seconds)

    @property
    def succeeded(self) -> bool:
        return hasattr(self, "value")

    @property
    def place(self) -> int:
        """In its queue, from 1. It is 0 once the job has begun."""
        return self.queue.place(self) if self.queue else 0

    def cancel(self) -> None:
        self.cancelled = True
        if self.queue and self.queue.withdraw(self):
            self._finished.set()

    def run(self) -> None:
        work, self._work = self._work, None  # which may hold much that the outcome does not
        try:
            assert work
            self.value = work(self)
        except Cancelled:
            pass
        except VisdisError as error:
            self.fault = str(error)
        except Exception as error:  # a bug: nobody else would ever hear of it from this thread
            _log.exception("A job failed")
            self.fault = f"visdis met a fault of its own ({type(error).__name__}). The server's log has the details."
        finally:
            self._finished.set()


class Queue:
    """Runs so many jobs at once, in the order in which they came."""

    def __init__(self, at_once: int, most_waiting: int) -> None:
        self._free, self._most_waiting = at_once, most_waiting
        self._waiting: list[Job[Any]] = []
        self._lock = threading.Lock()

    def add(self, job: Job[Any]) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                threading.Thread(target=self._serve, args=(job,), daemon=True).start()
            elif len(self._waiting) < self._most_waiting:
                self._waiting.append(job)
            else:
                raise VisdisError("The app is busy with other visitors. Try again in a minute.")
            job.queue = self

    def place(self, job: Job[Any]) -> int:
        with self._lock:
            return self._waiting.index(job) + 1 if job in self._waiting else 0

    def withdraw(self, job: Job[Any]) -> bool:
        with self._lock:
            if waiting := job in self._waiting:
                self._waiting.remove(job)
            return waiting

    def _serve(self, job: Job[Any] | None) -> None:
        while job:
            job.run()
            with self._lock:
                job = self._waiting.pop(0) if self._waiting else None
                self._free += job is None


class Jobs:
    """Jobs by key, so that all who ask for the same thing share one. The latest finished ones stay in memory."""

    def __init__(self, remembered: int = 120, heavy: int = 40, at_once: int = 6, most_waiting: int = 200) -> None:
        """Of the jobs that are `remembered`, only so many may be `heavy`: an analysis, or a result."""
        self._remembered, self._heavy = remembered, heavy
        # A quick job never waits behind one that downloads or embeds, or behind one that nobody waits for.
        self._queues = {
            lane: Queue(n, most_waiting)
            for lane, n in (("quick", at_once), ("slow", max(at_once // 2, 1)), ("idle", 2))
        }
        self._jobs: dict[Hashable, Job[Any]] = {}  # the one last asked for is the last
        self._lock = threading.Lock()

    def get(self, key: Hashable, work: Callable[[Job[T]], T], watcher: Hashable = None, lane: str = "quick") -> Job[T]:
        """A watcher wants one job at a time. A job that every watcher has left for another is cancelled."""
        with self._lock:
            for other, job in list(self._jobs.items()):
                if watcher in job.watchers and other != key:
                    job.watchers.remove(watcher)
                    if not job.watchers and not job.succeeded:
                        self._jobs.pop(other).cancel()
            if (found := self._jobs.get(key)) is None:
                found = Job(work)
                found.others = self._awaited
                self._queues[lane].add(found)
                self._jobs[key] = found
                self._trim()
            else:
                self._jobs[key] = self._jobs.pop(key)
            if watcher is not None and not found.succeeded:
                found.watchers.add(watcher)
            return found

    def _awaited(self) -> list[Job[Any]]:
        """The quick jobs that pages wait for, to which work in the background gives way."""
        with self._lock:
            return [
                job
                for job in self._jobs.values()
                if job.awaited and job.queue is self._queues["quick"] and not job.place
            ]

    def has(self, key: Hashable) -> bool:
        with self._lock:
            return key in self._jobs

    def forget(self, doomed: Callable[[Any], bool]) -> None:
        """Cancel and drop the jobs with such a key, so that they start afresh when next asked for."""
        with self._lock:
            for key in [key for key in self._jobs if doomed(key)]:
                self._jobs.pop(key).cancel()

    def _trim(self) -> None:
        finished = [(key, job) for key, job in self._jobs.items() if job.wait(0)]
        heavy = [each for each in finished if isinstance(getattr(each[1], "value", None), QueryAnalysis | Result)]
        for key, _ in (*finished[: -self._remembered], *heavy[: -self._heavy]):
            self._jobs.pop(key, None)
