"""Spreads keywords over Dask's workers.

The driver makes every search itself, through its own store, and every download from a host that has limits. So
limits and quotas hold for the whole cluster, a retry pays for no search twice, and no key ever leaves this process.
"""

import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

import dask
from distributed import Client, KilledWorker, LocalCluster, Status

from visdis.batch.outcome import Outcome, failure, run_keyword
from visdis.batch.questions import Desk, answering
from visdis.batch.worker import SHARED, Job, run_job
from visdis.corpus.imported import ImportedEncoder
from visdis.corpus.opening import OpenSource
from visdis.errors import NotStored, VisdisError
from visdis.pipeline import Pipeline
from visdis.pipeline.packing import take_in
from visdis.progress import silent
from visdis.store.memo import remembered_json, step_key
from visdis.types import Request

_LOOPBACK = "127.0.0.1"
_AHEAD = 2  # keywords under way for each thread of the cluster, which bounds the driver's memory
_LOCAL = {
    "distributed.scheduler.allowed-failures": 1,
    # Else Dask gives up for good on a worker that takes over 15 s to restart, as one does on a busy machine.
    "distributed.deploy.lost-worker-timeout": "1000 days",
}
_GO_ON = "Run the same command to go on from here."
_GONE = f"The scheduler has gone. {_GO_ON}"


@contextmanager
def connect(workers: int | None, scheduler: str | None, *, dashboard: bool = False) -> Iterator[Client]:
    """Joins the user's scheduler, or starts workers on this machine that share its cores."""
    with ExitStack() as stack:
        if workers:
            threads = str(max((os.cpu_count() or 1) // workers, 1))
            limits = {f"distributed.nanny.pre-spawn-environ.{name}_NUM_THREADS": threads for name in ("OMP", "MKL")}
            stack.enter_context(dask.config.set(limits | _LOCAL))
            local = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host=_LOOPBACK,
                scheduler_port=0,
                scheduler_kwargs={"dashboard": dashboard, "dashboard_address": f"{_LOOPBACK}:0"},
                dashboard_address=None,
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(local)
        try:
            client = Client(local if workers else scheduler, timeout=20, set_as_default=False)
        except (OSError, ValueError) as error:
            raise VisdisError(
                f"No Dask scheduler answers at {scheduler}. Check the address, and that it runs."
            ) from error
        with client:
            yield client


def run_on_cluster(
    client: Client, pipeline: Pipeline, requests: Iterable[Request], warn: Callable[[str], None], *, exporting: bool
) -> Iterator[Outcome]:
    """In the order in which they finish. Each is in the store by then, and is not sent out again."""
    desks: dict[str, Desk] = {}
    shared = {name: os.environ[name] for name in SHARED if name in os.environ}

    def spread(waiting: Iterator[Request], suspects: list[Request] | None) -> Iterator[Outcome]:
        ended, sent = SimpleQueue[Any](), dict[str, Request]()
        while True:
            room = _AHEAD * max(_threads(client), 1)
            while len(sent) < room and (request := next(waiting, None)):
                if outcome := _from_store(pipeline, request, exporting=exporting):
                    yield outcome
                    continue
                desks[request.keyword] = desk = Desk(replace(pipeline, progress=silent).open(request))
                source, private = desk.context.source, pipeline.options.allow_private
                job = Job(request, topic, source.live, source.notice, private, exporting, shared)
                future = client.submit(run_job, job, pure=False)
                future.add_done_callback(ended.put)
                sent[future.key] = request
            if not sent:
                return
            future = _next_ended(client, ended, warn)
            context = desks.pop(sent.pop(future.key).keyword).close()
            if suspects is not None and future.status == "error" and isinstance(future.exception(), KilledWorker):
                suspects.append(context.request)
            else:
                yield _taken_in(context, future)
            future.release()

    with answering(client, desks) as topic:
        # Dask blames a worker's death on every keyword that waits there too. Alone, only the guilty one fails.
        suspects: list[Request] = []
        yield from spread(iter(requests), suspects)
        for request in suspects:
            yield from spread(iter([request]), None)


def _next_ended(client: Client, ended: SimpleQueue[Any], warn: Callable[[str], None]) -> Any:
    """The wait has no limit, as a user's cluster may get its workers from a queue of jobs."""
    threads = 1
    while True:
        with suppress(Empty):
            return ended.get(timeout=1)
        if client.cluster and all(nanny.status == Status.closed for nanny in client.cluster.workers.values()):
            raise VisdisError(f"No worker could be started again. {_GO_ON}")
        before, threads = threads, _threads(client)
        if before and not threads:
            warn("The cluster has no worker. Waiting for one.")


def _threads(client: Client) -> int:
    try:
        return sum(client.nthreads().values())
    except OSError as error:
        raise VisdisError(_GONE) from error


def _taken_in(context: OpenSource, future: Any) -> Outcome:
    try:
        outcome, pack = future.result()
    except KilledWorker:
        return failure(context.request.keyword, VisdisError("Its worker died each time, perhaps for lack of memory."))
    except Exception as error:
        if future.client.status != "running":
            raise VisdisError(_GONE) from error
        return failure(context.request.keyword, error)
    if pack:
        with TemporaryDirectory() as folder:
            Path(folder, "run").write_bytes(pack)
            models = take_in(context.store, context.snapshot.id, Path(folder, "run"))
        remembered_json(context.store, context.snapshot.id, _finished_key(context), lambda: asdict(models))
        if outcome.row.senses and outcome.row.complete:
            context.store.history.add_run(context.snapshot.id, context.request.settings(), outcome.row.senses)
    return outcome


def _finished_key(context: OpenSource) -> str:
    return step_key("batch", context.snapshot.id, context.request.params.backbone)


def _from_store(pipeline: Pipeline, request: Request, *, exporting: bool) -> Outcome | None:
    """A keyword whose pictures are all measured needs no worker."""
    context, own = pipeline.open(request), pipeline.encoders
    if context.source.packed(request.keyword):
        return run_keyword(pipeline, request, exporting=exporting)
    if (stored := context.store.computed.step(_finished_key(context))) is not None:
        # A worker may have another device than this machine, and so other keys for its features.
        models = json.loads(stored["json"].tobytes())
        keys = {own.text.pictures: models["meanings"], models["backbone"]: models["features"]}
        own = replace(own, pictures=lambda name: ImportedEncoder(keys[name], pipeline.encoders.pictures(name)))
    with suppress(NotStored):
        return run_keyword(replace(pipeline, encoders=own, stored_only=True), request, exporting=exporting)
    return None
