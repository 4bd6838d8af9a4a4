"""Spreads keywords over Dask's workers.

The driver makes every search itself, through its own store. So a service's limits and quota hold for the whole
cluster, a retry pays for nothing twice, and no key ever leaves this process.
"""

import json
import logging
import os
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, astuple, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask
from distributed import Client, KilledWorker, LocalCluster, Queue, as_completed

from visdis.batch.outcome import Outcome, failure, run_keyword
from visdis.batch.worker import Job, run_job
from visdis.errors import NotStored, Unavailable, VisdisError
from visdis.pipeline import Pipeline
from visdis.pipeline.context import RunContext
from visdis.pipeline.measured import MeasuredEncoder
from visdis.pipeline.memo import remembered_json, step_key
from visdis.pipeline.packing import take_in
from visdis.progress import silent
from visdis.sources.queries.general import general_sources
from visdis.store.searches import Failure
from visdis.types import Request

_LOOPBACK = "127.0.0.1"
_SHARED = ("VISDIS_CONTACT", "VISDIS_OFFLINE", "VISDIS_PRECISION")  # the settings that workers take from the driver
_AHEAD = 2  # keywords under way for each thread of the cluster, which bounds the driver's memory
_ANSWERING = 8  # threads, so that a slow service does not hold up the questions to another


@contextmanager
def connect(workers: int | None, scheduler: str | None, *, dashboard: bool = False) -> Iterator[Client]:
    """Joins the user's scheduler, or starts workers on this machine that share its cores."""
    with ExitStack() as stack:
        if workers:
            threads = str(max((os.cpu_count() or 1) // workers, 1))
            limits = {f"distributed.nanny.pre-spawn-environ.{name}_NUM_THREADS": threads for name in ("OMP", "MKL")}
            stack.enter_context(dask.config.set(limits))
            local = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host=_LOOPBACK,
                scheduler_port=0,
                scheduler_kwargs={"dashboard": dashboard, "dashboard_address": f"{_LOOPBACK}:0"},
                dashboard_address=None,
                memory_limit=0,
                silence_logs=logging.ERROR,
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
    client: Client, pipeline: Pipeline, requests: Iterable[Request], *, exporting: bool
) -> Iterator[Outcome]:
    """In the order in which they finish. Each is in the store by then, and is not sent out again."""
    waiting, running = iter(requests), as_completed(loop=client.loop)
    with _Switchboard(client, replace(pipeline, progress=silent)) as board:
        sent: dict[str, Request] = {}
        while True:
            room = _AHEAD * max(sum(client.nthreads().values()), 1)
            while len(sent) < room and (request := next(waiting, None)):
                if outcome := _from_store(pipeline, request, exporting=exporting):
                    yield outcome
                    continue
                source, shared = board.open(request).source, {k: os.environ[k] for k in _SHARED if k in os.environ}
                job = Job(
                    request, board.name, source.live, source.notice, pipeline.options.allow_private, exporting, shared
                )
                running.add(future := client.submit(run_job, job, pure=False))
                sent[future.key] = request
            if not sent:
                return
            future = next(running)
            context = board.close(sent.pop(future.key))
            yield _taken_in(context, future)
            future.release()


def _taken_in(context: RunContext, future: Any) -> Outcome:
    try:
        outcome, pack = future.result()
    except KilledWorker:
        return failure(context.request.keyword, VisdisError("Its worker died each time, perhaps for lack of memory."))
    except Exception as error:
        if future.client.status != "running":
            raise VisdisError("The scheduler has gone. Run the same command to go on from here.") from error
        return failure(context.request.keyword, error)
    if pack:
        with TemporaryDirectory() as folder:
            Path(folder, "run").write_bytes(pack)
            models = take_in(context.store, context.snapshot.id, Path(folder, "run"))
        remembered_json(context.store, context.snapshot.id, _finished_key(context), lambda: asdict(models))
        if outcome.row.senses and outcome.row.complete:
            context.store.history.add_run(context.snapshot.id, context.request.settings(), outcome.row.senses)
    return outcome


def _finished_key(context: RunContext) -> str:
    return step_key("batch", context.snapshot.id, context.request.params.backbone)


def _from_store(pipeline: Pipeline, request: Request, *, exporting: bool) -> Outcome | None:
    """A keyword whose pictures are all measured needs no worker."""
    context, own = pipeline.context(request), pipeline.encoders
    if context.packed:
        return run_keyword(pipeline, request, exporting=exporting)
    if (stored := context.store.computed.step(_finished_key(context))) is not None:
        # A worker may have another device than this machine, and so other keys for its features.
        models = json.loads(stored["json"].tobytes())
        keys = {own.text.pictures: models["meanings"], models["backbone"]: models["features"]}
        own = replace(own, pictures=lambda name: MeasuredEncoder(keys[name], pipeline.encoders.pictures(name)))
    with suppress(NotStored):
        return run_keyword(replace(pipeline, encoders=own, stored_only=True), request, exporting=exporting)
    return None


class _Switchboard:
    """Answers the workers' questions to the source."""

    def __init__(self, client: Client, pipeline: Pipeline) -> None:
        self.name = f"visdis-{uuid.uuid4().hex}"
        self._client, self._pipeline = client, pipeline
        self._questions, self._closed = Queue(self.name, client), threading.Event()
        self._contexts: dict[str, tuple[RunContext, threading.Lock]] = {}
        self._listener = threading.Thread(target=self._listen, daemon=True)

    def __enter__(self) -> "_Switchboard":
        self._listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._listener.join(5)

    def open(self, request: Request) -> RunContext:
        self._contexts[request.keyword] = (context := self._pipeline.context(request)), threading.Lock()
        return context

    def close(self, request: Request) -> RunContext:
        context, lock = self._contexts.pop(request.keyword)
        with lock:
            context.searcher.save()
        return context

    def _listen(self) -> None:
        with ThreadPoolExecutor(_ANSWERING) as pool:
            while not self._closed.is_set() and self._client.status == "running":
                with suppress(TimeoutError, OSError):
                    pool.submit(self._answer, *json.loads(self._questions.get(timeout=0.5)))

    def _answer(self, reply_to: str, keyword: str, verb: str, arguments: list[Any]) -> None:
        try:
            context, lock = self._contexts[keyword]
            with lock:  # a retry may ask while the question of the worker that died is still being answered
                answer = {"value": _VERBS[verb](context, *arguments)}
        except Exception as error:
            answer = {"fault": failure(keyword, error).row.error, "passing": isinstance(error, Unavailable)}
        queue = Queue(reply_to, self._client)
        queue.put(json.dumps(answer))
        queue.close()


def _query_sources(context: RunContext) -> dict[str, Any]:
    sources = context.source.query_sources(context.request.keyword) or general_sources(context.options)
    return {source.name: source for source in sources}


def _candidates(context: RunContext, name: str, results: int) -> list[tuple[Any, ...]]:
    keyword = context.request.keyword
    answer = context.searcher.candidates(_query_sources(context)[name], context.search([keyword], results)[keyword])
    if isinstance(answer, Failure):
        raise (Unavailable if answer.passing else VisdisError)(
            answer.message.removeprefix(f"No candidates from {name}. ")
        )
    return list(map(astuple, answer))


_VERBS: dict[str, Callable[..., Any]] = {
    "search": lambda context, query, cursor: astuple(context.searcher.page(query, cursor)),
    "query_sources": lambda context: list(_query_sources(context)),
    "candidates": _candidates,
    "reading": lambda context: astuple(context.reading),
}
