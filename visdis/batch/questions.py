"""A worker's questions to the driver. One goes out as an event of Dask's, and the answer comes by `Client.run`."""

import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from distributed import Client, get_worker

from visdis.batch.outcome import failure
from visdis.corpus.entry import read_entry
from visdis.corpus.opening import OpenSource
from visdis.errors import Unavailable, VisdisError
from visdis.images.decode import MAX_BYTES
from visdis.sources.base import QuerySource
from visdis.sources.web.download import Download, download
from visdis.store.searches import Failure
from visdis.types import Candidate, Page, Reading

_ANSWERING = 32  # threads, so that a slow service does not hold up the questions to another
_awaited: dict[str, Future[Any]] = {}  # on a worker


class Desk:
    """What a worker may ask about its keyword."""

    def __init__(self, context: OpenSource) -> None:
        self.context = context
        self.lock = threading.Lock()  # a retry may ask while the question of a dead worker is still being answered

    def search(self, query: str, cursor: str | None) -> Page:
        return self.context.searcher.page(query, cursor)

    def query_sources(self) -> list[str]:
        return list(self._query_sources())

    def candidates(self, name: str, results: int) -> list[Candidate]:
        hits = self.context.searcher.results(results)
        answer = self.context.searcher.candidates(self._query_sources()[name], hits)
        if isinstance(answer, Failure):
            message = answer.message.removeprefix(f"No candidates from {name}. ")
            raise (Unavailable if answer.passing else VisdisError)(message)
        return answer

    def entry(self, keyword: str) -> list[Candidate]:
        """Return the keyword's entry. Only the driver has the user's lexicons and the language model's key."""
        answer = read_entry(keyword, self.context.options, self.context.store)
        if isinstance(answer, Failure):
            raise (Unavailable if answer.passing else VisdisError)(answer.message)
        return answer

    def reading(self) -> Reading:
        return self.context.reading

    def download(self, urls: Sequence[str]) -> list[Download]:
        return list(download(urls, allow_private=self.context.options.allow_private, max_bytes=MAX_BYTES))

    def close(self) -> OpenSource:
        with self.lock:
            self.context.searcher.save()
        return self.context

    def _query_sources(self) -> dict[str, QuerySource]:
        return {source.name: source for source in self.context.query_sources}


def ask(topic: str, keyword: str, method: str, *arguments: Any) -> Any:
    """On a worker: what that method of the keyword's desk returns."""
    worker, id = get_worker(), uuid.uuid4().hex
    answer = _awaited[id] = Future[Any]()
    try:
        worker.log_event(topic, [worker.address, id, keyword, method, *arguments])
        while not wait([answer], timeout=2).done:
            if worker.state.tasks[worker.get_current_task()].state == "cancelled":
                raise VisdisError("The driver has gone.")
    finally:
        del _awaited[id]
    if isinstance(value := answer.result(), VisdisError):
        raise value
    return value


@contextmanager
def answering(client: Client, desks: Mapping[str, Desk]) -> Iterator[str]:
    """On the driver: the topic under which it answers."""

    def answer(worker: str, id: str, keyword: str, method: str, *arguments: Any) -> None:
        try:
            with desks[keyword].lock:
                value = getattr(desks[keyword], method)(*arguments)
        except Exception as error:
            value = (Unavailable if isinstance(error, Unavailable) else VisdisError)(failure(keyword, error).row.error)
        client.run(_deliver, id, value, workers=[worker], on_error="ignore")  # it may have died meanwhile

    topic, pool = f"visdis-{uuid.uuid4().hex}", ThreadPoolExecutor(_ANSWERING)
    client.subscribe_topic(topic, lambda event: pool.submit(answer, *event[1]))
    try:
        yield topic
    finally:
        if client.status == "running":
            client.unsubscribe_topic(topic)
        pool.shutdown(wait=False, cancel_futures=True)


def _deliver(id: str, value: Any) -> None:
    _awaited[id].set_result(value)
