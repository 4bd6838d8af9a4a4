"""Downloads pictures in the background while the caller works on those that have arrived."""

import asyncio
import time
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import nullcontext
from itertools import islice

import httpx2

from visdis.environment import offline
from visdis.errors import BadPicture, VisdisError
from visdis.progress import first_done
from visdis.sources.web import loop, settings
from visdis.sources.web.client import NEEDS_SOCKS, tls
from visdis.sources.web.guard import PublicOnly, guarded_proxies
from visdis.sources.web.hosts import LIMITS, Limits, limited_host
from visdis.sources.web.pacing import Paused, Rate, RateLimiter, SharedTurn, retry_after, retrying

MAX_SECONDS_PER_URL = 30.0  # of network time, over all its redirects and retries
MAX_PENDING_URLS = 128  # under way, or finished and waiting for the caller
MAX_BUFFERED_BYTES = 256 * 2**20  # waiting for the caller. Past this, no new download starts
_MAX_PARALLEL_DOWNLOADS = 32
_MAX_REDIRECTS = 5
_MAX_ATTEMPTS = 3  # for a download that breaks off
_MAX_TIME_OUTS = 8  # in a row, after which a host's other URLs are not tried
# After this many refusals in a row, a host gets a long pause.
_MAX_REFUSALS = 10  # outlasts a minute of "Retry-After: 1"
_MAX_REFUSALS_WITHOUT_RETRY_AFTER = 3
_LONG_PAUSE_SECONDS = 300.0  # Flickr prolongs a block if it is asked again
_DEFAULT_WAIT_SECONDS = 5.0  # after a refusal without Retry-After. It is the least that Wikimedia asks for
_TEMPORARY_STATUSES = (408, 424)  # a time-out, and Openverse's status for a failure upstream

# The state of each host, by name and port, which all batches share. Its thumbnails and originals have separate rate
# limits, but one limit on connections.
_limiters: dict[tuple[str, int | None, Rate | None], RateLimiter] = {}
_connections: dict[tuple[str, int | None], asyncio.Semaphore] = {}

Download = tuple[str, bytes | BadPicture]


def download(
    urls: Iterable[str], *, allow_private: bool, max_bytes: int, shared_turn: SharedTurn | None = None
) -> Generator[Download, None, None]:
    """Yield every URL with its bytes or the reason for none, as they finish. Closing the generator stops the rest.

    With `shared_turn`, other processes download too, and the limits of the hosts in LIMITS hold for all together.
    """
    batch = _Batch(allow_private, max_bytes, shared_turn)
    waiting = iter(urls)
    pending = {loop.submit(batch.outcome(url)) for url in islice(waiting, MAX_PENDING_URLS)}
    try:
        while pending:
            finished = first_done(pending, batch.countdown)
            pending.remove(finished)
            url, result = finished.result()
            if isinstance(result, bytes):
                batch.bytes_taken += len(result)
            next_url = next(waiting, None)
            if next_url is not None:
                pending.add(loop.submit(batch.outcome(next_url)))
            yield url, result
    finally:
        loop.submit(batch.close())


class _BrokenOff(BadPicture):
    """The download broke off, and is worth another try as soon as the host allows."""


class _Refused(BadPicture):
    """The host is limiting requests, which says nothing about this URL."""


class _Batch:
    """The downloads of one call to `download`. Its coroutines run on the web event loop."""

    def __init__(self, allow_private: bool, max_bytes: int, shared_turn: SharedTurn | None) -> None:
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=_MAX_PARALLEL_DOWNLOADS)
        try:
            self._client = httpx2.AsyncClient(
                headers={"Accept": "image/*,*/*;q=0.5"},
                timeout=httpx2.Timeout(None, connect=10),
                limits=limits,
                verify=tls(),
                transport=None if allow_private else PublicOnly(limits),
                mounts=None if allow_private else guarded_proxies(limits),
            )
        except ImportError:
            raise VisdisError(NEEDS_SOCKS) from None
        self._max_bytes = max_bytes
        self._shared_turn = shared_turn
        self._slots = asyncio.Semaphore(_MAX_PARALLEL_DOWNLOADS)
        self._tasks: set[asyncio.Task] = set()
        self._time_outs: Counter[RateLimiter] = Counter()
        self._hosts: set[RateLimiter] = set()
        self._bytes_fetched = 0
        self.bytes_taken = 0  # only the caller's thread writes this

    async def outcome(self, url: str) -> Download:
        """Return the URL with its bytes, or with the reason why it could not be downloaded."""
        task = asyncio.current_task()
        if task:
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        async with self._slots:
            while self._bytes_fetched - self.bytes_taken > MAX_BUFFERED_BYTES:
                await asyncio.sleep(0.05)
            try:
                data = await self._fetch(url)
            except BadPicture as fault:
                # A new error, because the traceback of the old one holds the downloaded bytes.
                return url, BadPicture(str(fault), passing=fault.passing)
            except Paused as pause:
                return url, BadPicture(f"the host {pause}", passing=True)
            except (httpx2.InvalidURL, UnicodeError):
                return url, BadPicture("not a valid URL")
        self._bytes_fetched += len(data)
        return url, data

    async def close(self) -> None:
        """Cancel the downloads that are under way, and close the connections."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._client.aclose()

    def countdown(self) -> str:
        """Return a progress message if a host is making the batch wait."""
        return max((host.countdown() for host in list(self._hosts)), default="")

    async def _fetch(self, address: str) -> bytes:
        """Return the bytes at a URL, following redirects and retrying where that may help."""
        if offline():
            raise BadPicture("not stored, and --offline allows no download", passing=True)
        url = httpx2.URL(address)
        durations: list[float] = []
        for _ in range(_MAX_REDIRECTS + 1):
            _check_url(url)
            request_until_accepted = retrying(_Refused, _MAX_REFUSALS).wraps(self._request_in_turn)
            retry_if_broken_off = retrying(_BrokenOff, _MAX_ATTEMPTS)
            reply: bytes | httpx2.URL = await retry_if_broken_off(request_until_accepted, url, durations)
            if isinstance(reply, bytes):
                return reply
            url = reply
        raise BadPicture("too many redirects")

    async def _request_in_turn(self, url: httpx2.URL, durations: list[float]) -> bytes | httpx2.URL:
        """Make one request within the host's limits, and add its seconds to `durations`. Waiting does not count."""
        domain = limited_host(str(url))
        name = domain or url.host
        limits = LIMITS.get(domain, Limits())
        rate = limits.rate(url.path)
        host = _limiters.setdefault((name, url.port, rate), RateLimiter(name, limits.at_once))
        connections = _connections.setdefault((name, url.port), asyncio.Semaphore(limits.at_once))
        self._hosts.add(host)
        user_agent = settings.user_agent(for_wikimedia=limits.is_wikimedia)
        shared_turn = self._shared_turn(host, rate) if self._shared_turn and domain else nullcontext()
        async with host.turn(rate), shared_turn, connections:
            seconds_left = MAX_SECONDS_PER_URL - sum(durations)
            began = time.monotonic()
            try:
                reply = await self._request(url, user_agent, host, seconds_left)
            finally:
                durations.append(time.monotonic() - began)
            if isinstance(reply, bytes):
                # Holding the connection keeps the average speed within the host's limit.
                await asyncio.sleep(len(reply) / limits.speed - durations[-1])
            return reply

    async def _request(self, url: httpx2.URL, user_agent: str, host: RateLimiter, seconds: float) -> bytes | httpx2.URL:
        """Make one request, and return the picture or the URL that it has moved to."""
        if self._time_outs[host] >= _MAX_TIME_OUTS:
            raise BadPicture("the host keeps timing out", passing=True)
        asked_at = time.monotonic()
        headers = {"User-Agent": user_agent}
        try:
            async with asyncio.timeout(seconds), self._client.stream("GET", url, headers=headers) as response:
                _raise_if_refused(response, host, asked_at)
                status = response.status_code
                data = await self._body(response) if status == 200 else b""
        except (TimeoutError, httpx2.TimeoutException):
            self._time_outs[host] += 1
            raise BadPicture("timed out", passing=True) from None
        except httpx2.ProxyError:
            raise BadPicture("the proxy refused the connection", passing=True) from None
        except httpx2.ConnectError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise BadPicture("the host's certificate is not valid") from None
            raise BadPicture("the host cannot be reached", passing=True) from None
        except httpx2.DecodingError:
            raise BadPicture("damaged in transfer") from None
        except (httpx2.RequestError, OSError):
            raise _BrokenOff("the download broke off", passing=True) from None
        self._time_outs[host] = 0
        host.served(asked_at)
        if response.next_request:
            return response.next_request.url
        if status != 200:
            raise BadPicture(f"HTTP {status}", passing=status >= 500 or status in _TEMPORARY_STATUSES)
        return data

    async def _body(self, response: httpx2.Response) -> bytes:
        """Return the body of a response, and stop reading as soon as it is too large."""
        too_large = BadPicture(f"larger than {self._max_bytes:,} bytes")
        if int(response.headers.get("Content-Length", 0)) > self._max_bytes:
            raise too_large
        data = bytearray()
        async for chunk in response.aiter_bytes():  # decompressed, a megabyte at most at a time
            data += chunk
            if len(data) > self._max_bytes:
                raise too_large
        return bytes(data)


def _raise_if_refused(response: httpx2.Response, host: RateLimiter, asked_at: float) -> None:
    """Slow the host's rate limiter and raise `_Refused` if the response says that the host is limiting requests."""
    status = response.status_code
    wait = retry_after(response)
    is_refusal = status == 429 or (status == 503 and wait is not None)
    if not is_refusal:
        return
    max_refusals = _MAX_REFUSALS
    if wait is None:
        wait = _DEFAULT_WAIT_SECONDS
        max_refusals = _MAX_REFUSALS_WITHOUT_RETRY_AFTER
    host.refused(asked_at, wait)
    if host.refusals >= max_refusals:
        host.pause(_LONG_PAUSE_SECONDS)
    raise _Refused(f"HTTP {status}", passing=True)


def _check_url(url: httpx2.URL) -> None:
    if url.scheme not in ("http", "https"):
        raise BadPicture("not an http or https URL")
    if not url.host or not 0 <= (url.port or 0) <= 65535:
        raise BadPicture("not a valid URL")
