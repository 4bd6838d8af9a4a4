"""Runs keywords on a Dask cluster. This process is the driver, which makes the searches and stores the results."""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, LocalCluster, Status
from distributed.scheduler import DEFAULT_EXTENSIONS

from visdis.batch.answers import Answers, first_answers, more_answers
from visdis.batch.outcome import Outcome, failure
from visdis.batch.stored import store_result, stored_outcome
from visdis.batch.worker import Finished, Job, run_job, shared_environment
from visdis.corpus.opening import OpenSource
from visdis.errors import VisdisError
from visdis.pipeline import Pipeline
from visdis.types import Request

_LOOPBACK = "127.0.0.1"
# Keywords under way. A worker's thread has others to run while the driver searches for one, or stores one.
_MAX_KEYWORDS_PER_THREAD = 3
_MAX_KEYWORDS = 1000
# Dask's records would make the driver's memory grow with the keywords.
_SHORT_LOGS = {
    "distributed.admin.low-level-log-length": 10,  # messages, which hold the keywords' search results
    "distributed.admin.system-monitor.log-length": 120,
    "distributed.diagnostics.computations.max-history": 0,
}
_LOCAL_CLUSTER_CONFIG = {
    "distributed.scheduler.allowed-failures": 1,
    # By default Dask gives up on a worker that takes over 15 s to restart, as one does on a busy machine.
    "distributed.deploy.lost-worker-timeout": "1000 days",
}
_HOW_TO_RESUME = "Run the same command to go on from here."
_SCHEDULER_GONE = f"The scheduler has gone. {_HOW_TO_RESUME}"


@contextmanager
def connect(workers: int | None, scheduler: str | None, *, dashboard: bool = False) -> Iterator[Client]:
    """Yield a client of a new local cluster with this many workers, or else of the scheduler at this address."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SHORT_LOGS))
        address = scheduler
        if workers:
            address = stack.enter_context(_local_cluster(workers, dashboard=dashboard))
        try:
            client = Client(address, timeout=20, set_as_default=False)
        except (OSError, ValueError) as error:
            raise VisdisError(
                f"No Dask scheduler answers at {scheduler}. Check the address, and that it runs."
            ) from error
        with client:
            yield client


@contextmanager
def _local_cluster(workers: int, *, dashboard: bool) -> Iterator[LocalCluster]:
    """Yield a cluster that listens only on loopback, and whose workers share this machine's cores."""
    cores_per_worker = str(max((os.cpu_count() or 1) // workers, 1))
    thread_limits = {
        "distributed.nanny.pre-spawn-environ.OMP_NUM_THREADS": cores_per_worker,
        "distributed.nanny.pre-spawn-environ.MKL_NUM_THREADS": cores_per_worker,
    }
    # The spans extension, which is also the workers' only one, keeps a record of every task for good.
    extensions = {name: extension for name, extension in DEFAULT_EXTENSIONS.items() if name != "spans"}
    with (
        dask.config.set(thread_limits | _LOCAL_CLUSTER_CONFIG),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host=_LOOPBACK,
            scheduler_port=0,
            scheduler_kwargs={"dashboard": dashboard, "dashboard_address": f"{_LOOPBACK}:0", "extensions": extensions},
            extensions={},
            dashboard_address=None,
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def run_on_cluster(
    client: Client, pipeline: Pipeline, requests: Iterable[Request], warn: Callable[[str], None], *, exporting: bool
) -> Iterator[Outcome]:
    """Yield each request's outcome as it finishes. It is in the store by then, so a later batch does not repeat it."""
    with futures.ThreadPoolExecutor(_MAX_KEYWORDS) as threads:
        batch = _Batch(client, threads, pipeline, warn, exporting)
        try:
            # Dask blames a worker's death on every task that was waiting there too. So those keywords run again at
            # the end, one at a time, and only the one that causes the deaths fails.
            to_retry: list[Request] = []
            yield from batch.run(requests, to_retry)
            for request in to_retry:
                yield from batch.run([request], to_retry=None)
        finally:
            batch.stopped.set()


@dataclass
class _Batch:
    """Follows each keyword in a thread of its own. The caller's thread stores the results, one at a time."""

    client: Client
    threads: futures.Executor
    pipeline: Pipeline
    warn: Callable[[str], None]
    exporting: bool
    running: dict[futures.Future[Future], OpenSource] = field(default_factory=dict)
    stopped: threading.Event = field(default_factory=threading.Event)
    local_search: threading.Lock = field(default_factory=threading.Lock)

    def run(self, requests: Iterable[Request], to_retry: list[Request] | None) -> Iterator[Outcome]:
        """Yield the outcomes. A request whose worker dies is added to `to_retry`, or fails if that is None."""
        for request in requests:
            while len(self.running) >= _MAX_KEYWORDS_PER_THREAD * max(self._count_threads(), 1):
                yield from self._collect_one(to_retry)
            outcome = stored_outcome(self.pipeline, request, exporting=self.exporting)
            if outcome:
                yield outcome
            else:
                opened = replace(self.pipeline, progress=self._raise_if_stopped).open(request)
                self.running[self.threads.submit(self._follow_keyword, opened)] = opened
        while self.running:
            yield from self._collect_one(to_retry)

    def _follow_keyword(self, opened: OpenSource) -> Future:
        """Search and submit tasks in turn, until one needs no more searches. Return that task."""
        job = Job(opened.request, opened.options.allow_private, self.exporting, shared_environment())
        answers = self._first_answers(opened)
        task = None
        while True:
            # The previous task's result stays on its worker, so Dask prefers that worker for this one.
            task = self.client.submit(run_job, job, answers, task, pure=False)
            error = self._wait_for(task.exception)
            if error or task.type is Finished:
                return task
            needed = self.client.submit(attrgetter("needed"), task, pure=False, priority=1)
            answers = more_answers(opened, answers, self._wait_for(needed.result))

    def _first_answers(self, opened: OpenSource) -> Answers:
        if opened.source.live:
            return first_answers(opened)
        # A folder's first search indexes it. Searches that began together would each embed all its pictures.
        with self.local_search:
            self._raise_if_stopped()
            return first_answers(opened)

    def _wait_for(self, get: Callable[..., Any]) -> Any:
        """Return what a method of a Dask future returns, unless the batch stops first."""
        while True:
            self._raise_if_stopped()
            with suppress(TimeoutError):
                return get(timeout=1)

    def _raise_if_stopped(self, *_: object) -> None:
        """End a keyword's thread once the batch has stopped. As a progress callback, it also ends the searches."""
        if self.stopped.is_set():
            raise futures.CancelledError

    def _collect_one(self, to_retry: list[Request] | None) -> Iterator[Outcome]:
        """Wait for a keyword to finish, store its result, and yield its outcome unless it is to be retried."""
        followed = self._wait_for_a_keyword()
        opened = self.running.pop(followed)
        keyword = opened.request.keyword
        try:
            task = followed.result()
            outcome, pack = task.result()
        except KilledWorker:
            if to_retry is None:
                yield failure(keyword, VisdisError("Its worker died each time, perhaps for lack of memory."))
            else:
                to_retry.append(opened.request)
        except Exception as error:
            if self.client.status != "running":
                raise VisdisError(_SCHEDULER_GONE) from error
            yield failure(keyword, error)
        else:
            yield store_result(opened, outcome, pack)

    def _wait_for_a_keyword(self) -> futures.Future[Future]:
        """Return the next one to finish. There is no time limit, as a cluster may wait in a queue for its workers."""
        had_workers = True
        while True:
            finished, _ = futures.wait(self.running, timeout=1, return_when=futures.FIRST_COMPLETED)
            if finished:
                return finished.pop()
            if self._has_lost_all_local_workers():
                raise VisdisError(f"No worker could be started again. {_HOW_TO_RESUME}")
            has_workers = self._count_threads() > 0
            if had_workers and not has_workers:
                self.warn("The cluster has no worker. Waiting for one.")
            had_workers = has_workers

    def _has_lost_all_local_workers(self) -> bool:
        if not self.client.cluster:
            return False
        return all(nanny.status == Status.closed for nanny in self.client.cluster.workers.values())

    def _count_threads(self) -> int:
        try:
            return sum(self.client.nthreads().values())
        except OSError as error:
            raise VisdisError(_SCHEDULER_GONE) from error
