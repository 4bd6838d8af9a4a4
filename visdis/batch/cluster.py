"""Runs keywords on a Dask cluster, one task for each.

The driver, which is this process, makes every search and every download from a host with rate limits. So limits and
quotas hold for the whole cluster, a retry pays for no search twice, and no API key leaves this process.
"""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from queue import Empty, SimpleQueue

import dask
from distributed import Client, Future, KilledWorker, LocalCluster, Status

from visdis.batch.channel import CallServer
from visdis.batch.outcome import Outcome, failure
from visdis.batch.services import KeywordServices
from visdis.batch.stored import store_result, stored_outcome
from visdis.batch.worker import SHARED_VARIABLES, Job, run_job
from visdis.corpus.opening import OpenSource
from visdis.errors import VisdisError
from visdis.pipeline import Pipeline
from visdis.progress import silent
from visdis.types import Request

_LOOPBACK = "127.0.0.1"
_MAX_TASKS_PER_THREAD = 2  # that are submitted and not yet stored, which bounds the driver's memory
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
    with (
        dask.config.set(thread_limits | _LOCAL_CLUSTER_CONFIG),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host=_LOOPBACK,
            scheduler_port=0,
            scheduler_kwargs={"dashboard": dashboard, "dashboard_address": f"{_LOOPBACK}:0"},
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
    with closing(CallServer(client)) as server:
        batch = _Batch(client, server, pipeline, warn, exporting)
        # Dask blames a worker's death on every task that was waiting there too. So those keywords run again at the
        # end, one at a time, and only the one that causes the deaths fails.
        to_retry: list[Request] = []
        yield from batch.run(requests, to_retry)
        for request in to_retry:
            yield from batch.run([request], to_retry=None)


@dataclass
class _Batch:
    client: Client
    server: CallServer
    pipeline: Pipeline
    warn: Callable[[str], None]
    exporting: bool
    running: dict[str, str] = field(default_factory=dict)  # each task's keyword, by the task's key
    finished: SimpleQueue[Future] = field(default_factory=SimpleQueue)

    def run(self, requests: Iterable[Request], to_retry: list[Request] | None) -> Iterator[Outcome]:
        """Yield the outcomes. A request whose worker dies is added to `to_retry`, or fails if that is None."""
        for request in requests:
            while len(self.running) >= _MAX_TASKS_PER_THREAD * max(self._count_threads(), 1):
                yield from self._collect_one(to_retry)
            outcome = stored_outcome(self.pipeline, request, exporting=self.exporting)
            if outcome:
                yield outcome
            else:
                self._submit(request)
        while self.running:
            yield from self._collect_one(to_retry)

    def _submit(self, request: Request) -> None:
        opened = replace(self.pipeline, progress=silent).open(request)
        self.server.add(request.keyword, KeywordServices(opened))
        job = Job(
            request,
            queue_name=self.server.queue_name,
            live=opened.source.live,
            notice=opened.source.notice,
            allow_private=self.pipeline.options.allow_private,
            exporting=self.exporting,
            environment={name: os.environ[name] for name in SHARED_VARIABLES if name in os.environ},
        )
        future = self.client.submit(run_job, job, pure=False)
        future.add_done_callback(self.finished.put)
        self.running[future.key] = request.keyword

    def _collect_one(self, to_retry: list[Request] | None) -> Iterator[Outcome]:
        """Wait for a task to finish, and yield its outcome unless it is to be retried."""
        future = self._wait_for_a_task()
        keyword = self.running.pop(future.key)
        opened = self.server.remove(keyword).opened
        opened.searcher.save()
        worker_died = future.status == "error" and isinstance(future.exception(), KilledWorker)
        if not worker_died:
            yield self._fetch_result(future, opened)
        elif to_retry is not None:
            to_retry.append(opened.request)
        else:
            yield failure(keyword, VisdisError("Its worker died each time, perhaps for lack of memory."))
        future.release()

    def _wait_for_a_task(self) -> Future:
        """Return the next task to finish. There is no time limit, as a cluster may wait in a queue for its workers."""
        had_workers = True
        while True:
            with suppress(Empty):
                return self.finished.get(timeout=1)
            if self._has_lost_all_local_workers():
                raise VisdisError(f"No worker could be started again. {_HOW_TO_RESUME}")
            has_workers = self._count_threads() > 0
            if had_workers and not has_workers:
                self.warn("The cluster has no worker. Waiting for one.")
            had_workers = has_workers

    def _fetch_result(self, future: Future, opened: OpenSource) -> Outcome:
        try:
            outcome, pack = future.result()
        except Exception as error:
            if self.client.status != "running":
                raise VisdisError(_SCHEDULER_GONE) from error
            return failure(opened.request.keyword, error)
        if pack:
            store_result(opened, outcome, pack)
        return outcome

    def _has_lost_all_local_workers(self) -> bool:
        if not self.client.cluster:
            return False
        return all(nanny.status == Status.closed for nanny in self.client.cluster.workers.values())

    def _count_threads(self) -> int:
        try:
            return sum(self.client.nthreads().values())
        except OSError as error:
            raise VisdisError(_SCHEDULER_GONE) from error
