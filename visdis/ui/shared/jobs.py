"""Background jobs that sessions share, with progress, cancelling and a bounded queue."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, Generic, Literal, TypeVar

from visdis.errors import VisdisError
from visdis.types import Preview, QueryAnalysis, Result

T = TypeVar("T")

# Each has its own threads, so that a quick job never waits behind one that downloads or embeds (slow), or behind one
# that no page waits for (idle).
Pool = Literal["quick", "slow", "idle"]

_log = logging.getLogger(__name__)
_MAX_PAUSE_SECONDS = 1.0  # of a background job, which may hold a lock that the page or its job needs


class Cancelled(Exception):
    """Raised inside a job's work at its next report of progress."""


class Job(Generic[T]):
    """One piece of work. Once it has finished, it has a `value` or a `fault`, or it was `cancelled`."""

    value: T
    future: Future[None]

    def __init__(self, pool: Pool, pause: Callable[["Job[T]"], None]) -> None:
        self.pool = pool
        self.progress = ("Starting", 0, 1)
        self.preview: Preview | None = None
        self.fault: str | None = None
        self.cancelled = False
        self.awaited = False  # whether a page waits for it
        self.watchers: set[Hashable] = set()
        self._pause = pause

    def report(self, step: str, done: int, total: int) -> None:
        """Record the work's progress. This is also where the work pauses for others, or ends if it is cancelled."""
        self._pause(self)
        if self.cancelled:
            raise Cancelled
        self.progress = (step, done, total)

    def set_preview(self, preview: Preview) -> None:
        self.preview = preview

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for the job to finish, and return whether it has."""
        with suppress(TimeoutError, CancelledError):
            self.future.result(seconds)
        return self.finished

    @property
    def finished(self) -> bool:
        return self.future.done()

    @property
    def succeeded(self) -> bool:
        return hasattr(self, "value")

    def cancel(self) -> None:
        self.cancelled = True
        self.future.cancel()

    def run(self, work: Callable[["Job[T]"], T]) -> None:
        """Do the work, and keep its value or a message that is safe to show."""
        try:
            self.value = work(self)
        except Cancelled:
            pass
        except VisdisError as error:
            self.fault = str(error)
        except Exception as error:  # a bug, of which nobody would hear from this thread
            _log.exception("A job failed")
            self.fault = f"visdis met a fault of its own ({type(error).__name__}). The server's log has the details."


class Jobs:
    """Jobs by key, so that all who ask for the same thing share one. The latest finished ones stay in memory.

    Parameters
    ----------
    max_finished : int
        How many finished jobs stay in memory.
    max_large : int
        How many of those may hold an analysis or a result.
    threads : int
        How many quick jobs run at once. Half as many slow ones do.
    max_queued : int
        How many jobs may wait for each pool.
    """

    def __init__(self, max_finished: int = 120, max_large: int = 40, threads: int = 6, max_queued: int = 200) -> None:
        self._max_finished, self._max_large, self._max_queued = max_finished, max_large, max_queued
        self._threads: dict[Pool, int] = {"quick": threads, "slow": max(threads // 2, 1), "idle": 2}
        self._executors = {pool: ThreadPoolExecutor(count, f"visdis-{pool}") for pool, count in self._threads.items()}
        # The one last asked for comes last. An OrderedDict would hash every key, and so whole requests, to iterate.
        self._jobs: dict[Hashable, Job[Any]] = {}
        self._submitted: list[Job[Any]] = []  # in the order in which the executors take them
        self._redraws = 0
        self._lock = threading.Condition()

    def get(self, key: Hashable, work: Callable[[Job[T]], T], watcher: Hashable = None, pool: Pool = "quick") -> Job[T]:
        """Return the job with this key, and start it if there is none.

        A watcher wants one job at a time. A job that every watcher has left for another is cancelled.
        """
        with self._lock:
            self._leave_other_jobs(watcher, key)
            job = self._jobs.pop(key, None) or self._submit(work, pool)
            self._jobs[key] = job
            if watcher is not None and not job.succeeded:
                job.watchers.add(watcher)
            self._drop_oldest()
            return job

    def has(self, key: Hashable) -> bool:
        with self._lock:
            return key in self._jobs

    def queue_position(self, job: Job[Any]) -> int:
        """Return a job's position among those that wait for a thread, from 1, or 0 if it has a thread."""
        with self._lock:
            queued = self._unfinished(job.pool)[self._threads[job.pool] :]
        return queued.index(job) + 1 if job in queued else 0

    def forget(self, matches: Callable[[Any], bool]) -> None:
        """Cancel and drop the jobs whose key matches, so that they start afresh when they are next asked for."""
        with self._lock:
            for key in list(filter(matches, self._jobs)):
                self._jobs.pop(key).cancel()

    def cancel_all(self) -> list[Job[Any]]:
        """Cancel and drop every job, and return those that may still be running."""
        with self._lock:
            self.forget(lambda key: True)
            return list(self._submitted)

    @contextmanager
    def redrawing(self) -> Iterator[None]:
        """Pause the idle jobs while a page is drawn, as Python runs one thread at a time."""
        with self._lock:
            self._redraws += 1
        try:
            yield
        finally:
            with self._lock:
                self._redraws -= 1
                self._lock.notify_all()

    def _submit(self, work: Callable[[Job[T]], T], pool: Pool) -> Job[T]:
        if len(self._unfinished(pool)) >= self._threads[pool] + self._max_queued:
            raise VisdisError("The app is busy with other visitors. Try again in a minute.")
        job = Job[T](pool, self._pause)
        job.future = self._executors[pool].submit(job.run, work)
        self._submitted = [other for other in self._submitted if not other.finished]
        self._submitted.append(job)
        return job

    def _unfinished(self, pool: Pool) -> list[Job[Any]]:
        return [job for job in self._submitted if job.pool == pool and not job.finished]

    def _leave_other_jobs(self, watcher: Hashable, wanted_key: Hashable) -> None:
        for key, job in list(self._jobs.items()):
            if watcher in job.watchers and key != wanted_key:
                job.watchers.remove(watcher)
                if not job.watchers and not job.succeeded:
                    self._jobs.pop(key).cancel()

    def _pause(self, job: Job[Any]) -> None:
        """Let a job that no page waits for give way to redraws, and to the quick jobs that pages do wait for."""
        if job.awaited:
            return
        with self._lock:
            if job.pool == "idle":
                self._lock.wait_for(lambda: not self._redraws, _MAX_PAUSE_SECONDS)
            urgent = [other for other in self._unfinished("quick") if other.awaited and other.future.running()]
        for other in urgent:
            other.wait(_MAX_PAUSE_SECONDS)

    def _drop_oldest(self) -> None:
        if len(self._jobs) <= min(self._max_finished, self._max_large):
            return
        finished = [(key, job) for key, job in self._jobs.items() if job.finished]
        large = [(key, job) for key, job in finished if job.succeeded and isinstance(job.value, QueryAnalysis | Result)]
        for key, _ in finished[: -self._max_finished] + large[: -self._max_large]:
            self._jobs.pop(key, None)
