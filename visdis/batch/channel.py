"""Carries a task's calls of `KeywordServices` to the driver and back, over Dask's queues.

Dask's other tools do not fit. A semaphore bounds how many calls run at once, but the services limit calls a minute,
and workers that searched for themselves would need the user's keys. An actor lives on a worker. To keep the keys, the
driver would have to become one, and then be reachable from every other. Queues need only the scheduler.
"""

import pickle
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from distributed import Client, Queue, get_worker

from visdis.batch.outcome import error_message
from visdis.batch.services import KeywordServices
from visdis.errors import Unavailable, VisdisError

_MAX_CONCURRENT_CALLS = 32  # so that a slow service does not hold up the calls to another
_DRIVER_CHECK_SECONDS = 30  # how often a waiting task checks that its driver is still there
_STOP = b""


class _Call(NamedTuple):
    keyword: str
    method: str  # of KeywordServices
    arguments: tuple[Any, ...]
    reply_queue: str


class CallServer:
    """The driver's end. It answers calls in background threads until it is closed."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._calls = Queue(client=client)
        # A keyword's calls take turns, because a retry may call while a dead worker's call is still running.
        self._keywords: dict[str, tuple[KeywordServices, threading.Lock]] = {}
        self._pool = ThreadPoolExecutor(_MAX_CONCURRENT_CALLS)
        self._receiver = threading.Thread(target=self._receive, daemon=True)
        self._receiver.start()

    @property
    def queue_name(self) -> str:
        return self._calls.name

    def add(self, keyword: str, services: KeywordServices) -> None:
        """Start to answer the calls for a keyword."""
        self._keywords[keyword] = (services, threading.Lock())

    def remove(self, keyword: str) -> KeywordServices:
        """Stop answering for a keyword, and return its services once no call is using them."""
        services, lock = self._keywords.pop(keyword)
        with lock:
            return services

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError):  # the scheduler may have gone
                self._calls.put(_STOP)
                self._receiver.join()
                self._calls.close()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _receive(self) -> None:
        with suppress(OSError):  # the scheduler has gone, which the main thread reports
            for message in iter(self._calls.get, _STOP):
                self._pool.submit(self._answer, pickle.loads(message))

    def _answer(self, call: _Call) -> None:
        """Send back what the call returns, or a VisdisError. Only an error's message goes to the worker."""
        try:
            services, lock = self._keywords[call.keyword]
            with lock:
                reply = getattr(services, call.method)(*call.arguments)
        except Unavailable as error:
            reply = Unavailable(str(error))
        except Exception as error:
            reply = VisdisError(error_message(error))
        with closing(Queue(call.reply_queue, self._client)) as replies:
            replies.put(pickle.dumps(reply))


class Driver:
    """A task's end. `connect_to_driver` makes one."""

    def __init__(self, keyword: str, calls: Queue, replies: Queue) -> None:
        self._keyword = keyword
        self._calls = calls
        self._replies = replies
        self._lock = threading.Lock()  # so that each reply reaches the thread that made the call
        worker = get_worker()
        self._task = worker.state.tasks[worker.get_current_task()]

    def call(self, method: str, *arguments: Any) -> Any:
        """Return what this method of the keyword's `KeywordServices` returns on the driver, or raise its error."""
        call = _Call(self._keyword, method, arguments, self._replies.name)
        with self._lock:
            self._calls.put(pickle.dumps(call))
            reply = self._wait_for_reply()
        if isinstance(reply, VisdisError):
            raise reply
        return reply

    def _wait_for_reply(self) -> Any:
        # Dask cancels a task whose client has disconnected, but cannot stop its thread.
        while self._task.state != "cancelled":
            with suppress(TimeoutError):
                return pickle.loads(self._replies.get(timeout=_DRIVER_CHECK_SECONDS))
        raise VisdisError("The driver has gone.")


@contextmanager
def connect_to_driver(queue_name: str, keyword: str) -> Iterator[Driver]:
    """Yield a task's connection to the driver. It has a new reply queue, so a retry gets no dead worker's reply."""
    with closing(Queue(queue_name)) as calls, closing(Queue()) as replies:
        yield Driver(keyword, calls, replies)
