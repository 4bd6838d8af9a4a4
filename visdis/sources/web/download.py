"""Downloads pictures in the background while the caller works on those that have arrived."""

import asyncio
import functools
import queue
import threading
import time
from collections import Counter
from collections.abc import Generator, Iterable
from concurrent.futures import Future
from itertools import islice

import httpx2

from visdis.errors import BadPicture
from visdis.sources.web import settings
from visdis.sources.web.client import tls
from visdis.sources.web.guard import PublicOnly
from visdis.sources.web.hosts import Host, host_of
from visdis.sources.web.pacing import retry_after

SECONDS = 30.0  # on the wire for one URL, over all its redirects and tries
AHEAD = 128  # URLs under way or waiting for the caller
BUFFER = 256 * 2**20  # bytes waiting for the caller, past which nothing new starts
_AT_ONCE = 32
_REDIRECTS = 5
_TRIES = 3
_TIME_OUTS = 8  # in a row, after which a host's other URLs are not tried
_starting = threading.Lock()

Download = tuple[str, bytes | BadPicture]


def download(urls: Iterable[str], *, allow_private: bool, max_bytes: int) -> Generator[Download, None, None]:
    """Yields every URL with its bytes or the reason for none, as they finish. Closing it stops the rest."""
    with _starting:
        loop = _loop()
    batch = _Batch(allow_private, max_bytes)
    waiting = iter(urls)
    finished: queue.SimpleQueue[Future[Download]] = queue.SimpleQueue()

    def start(count: int) -> int:
        chosen = list(islice(waiting, count))
        for url in chosen:
            asyncio.run_coroutine_threadsafe(batch.outcome(url), loop).add_done_callback(finished.put)
        return len(chosen)

    try:
        unfinished = start(AHEAD)
        while unfinished:
            url, result = finished.get().result()
            batch.bytes_taken += len(result) if isinstance(result, bytes) else 0
            unfinished += start(1) - 1
            yield url, result
    finally:
        asyncio.run_coroutine_threadsafe(batch.close(), loop)


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for the process, so that a host's limits hold across all callers."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="visdis-downloads", daemon=True).start()
    return loop


class _Again(BadPicture):
    """Worth another try at once, as far as the host allows."""


class _Batch:
    """The downloads of one call. Its coroutines run on the download loop."""

    def __init__(self, allow_private: bool, max_bytes: int) -> None:
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=_AT_ONCE)
        self._client = httpx2.AsyncClient(
            headers={"User-Agent": settings.user_agent(), "Accept": "image/*,*/*;q=0.5"},
            timeout=httpx2.Timeout(None, connect=10),
            limits=limits,
            verify=tls(),
            transport=None if allow_private else PublicOnly(limits),
        )
        self._max_bytes = max_bytes
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._tasks: set[asyncio.Task] = set()
        self._time_outs: Counter[Host] = Counter()
        self._bytes_fetched = 0
        self.bytes_taken = 0  # only the caller's thread writes this

    async def outcome(self, url: str) -> Download:
        if task := asyncio.current_task():
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        async with self._slots:
            while self._bytes_fetched - self.bytes_taken > BUFFER:
                await asyncio.sleep(0.05)
            try:
                data = await self._fetch(url)
            except BadPicture as fault:
                return url, BadPicture(str(fault), passing=fault.passing)  # without the frames, which hold bytes
            except (httpx2.InvalidURL, UnicodeError):
                return url, BadPicture("not a valid URL")
        self._bytes_fetched += len(data)
        return url, data

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._client.aclose()

    async def _fetch(self, address: str) -> bytes:
        url, seconds, redirects, tries = httpx2.URL(address), SECONDS, 0, 1
        while redirects <= _REDIRECTS:
            _check(url)
            host = host_of(url)
            async with host.turn():
                began = time.monotonic()
                try:
                    reply = await self._ask(url, host, seconds)
                except _Again:
                    if tries == _TRIES:
                        raise
                    tries += 1
                    continue
                finally:
                    seconds -= time.monotonic() - began
            if isinstance(reply, bytes):
                return reply
            url, redirects = reply, redirects + 1
        raise BadPicture("too many redirects")

    async def _ask(self, url: httpx2.URL, host: Host, seconds: float) -> bytes | httpx2.URL:
        """One request. Gives the picture, or the URL that it has moved to."""
        if self._time_outs[host] >= _TIME_OUTS:
            raise BadPicture("the host keeps timing out", passing=True)
        asked_at = time.monotonic()
        try:
            async with asyncio.timeout(seconds), self._client.stream("GET", url) as response:
                status, wait = response.status_code, retry_after(response)
                if status == 429 or (status == 503 and wait is not None):
                    host.refused(asked_at, wait)
                    raise _Again(f"HTTP {status}", passing=True)
                data = await self._body(response) if status == 200 else b""
        except (TimeoutError, httpx2.TimeoutException):
            self._time_outs[host] += 1
            raise BadPicture("timed out", passing=True) from None
        except (httpx2.ConnectError, httpx2.ProxyError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise BadPicture("the host's certificate is not valid") from None
            raise BadPicture("the host cannot be reached", passing=True) from None
        except httpx2.DecodingError:
            raise BadPicture("damaged in transfer") from None
        except (httpx2.RequestError, OSError):
            raise _Again("the download broke off", passing=True) from None
        self._time_outs[host] = 0
        await host.answered(asked_at, len(data))
        if response.next_request:
            return response.next_request.url
        if status != 200:
            raise BadPicture(f"HTTP {status}", passing=status >= 500 or status == 408)
        return data

    async def _body(self, response: httpx2.Response) -> bytes:
        too_large = BadPicture(f"larger than {self._max_bytes:,} bytes")
        if int(response.headers.get("Content-Length", 0)) > self._max_bytes:
            raise too_large
        data = bytearray()
        async for chunk in response.aiter_bytes():  # decompressed, a megabyte at most at a time
            data += chunk
            if len(data) > self._max_bytes:
                raise too_large
        return bytes(data)


def _check(url: httpx2.URL) -> None:
    if url.scheme not in ("http", "https"):
        raise BadPicture("not an http or https URL")
    if not url.host or not 0 <= (url.port or 0) <= 65535:
        raise BadPicture("not a valid URL")
