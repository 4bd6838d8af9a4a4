"""Downloads pictures in the background while the caller works on those that have arrived."""

import asyncio
import time
from collections import Counter
from collections.abc import Generator, Iterable
from itertools import islice

import httpx2

from visdis.environment import offline
from visdis.errors import BadPicture, VisdisError
from visdis.progress import first_done
from visdis.sources.web import loop, settings
from visdis.sources.web.client import NEEDS_SOCKS, tls
from visdis.sources.web.guard import PublicOnly, guarded_proxies
from visdis.sources.web.hosts import LIMITS, Limits, limited_host
from visdis.sources.web.pacing import Pace, Paused, Rate, retry_after, retrying

SECONDS = 30.0  # on the wire for one URL, over all its redirects and tries
AHEAD = 128  # URLs under way or waiting for the caller
BUFFER = 256 * 2**20  # bytes waiting for the caller, past which nothing new starts
_AT_ONCE = 32
_REDIRECTS = 5
_TRIES = 3  # of a URL; and refusals in a row that state no wait, after which the host is left alone
_PATIENCE = 10  # the same for refusals that do, which outlasts a minute of "Retry-After: 1"
_UNSTATED_WAIT = 5.0  # seconds; the least that Wikimedia asks for
_LEFT_ALONE = 300.0  # seconds; Flickr prolongs a block if asked again
_PASSING = (408, 424)  # a time-out, and Openverse's word for a failure upstream
_TIME_OUTS = 8  # in a row, after which a host's other URLs are not tried
_paces: dict[tuple[str, int | None, Rate | None], Pace] = {}
_connections: dict[tuple[str, int | None], asyncio.Semaphore] = {}  # which a host's thumbnails and originals share

Download = tuple[str, bytes | BadPicture]


def download(urls: Iterable[str], *, allow_private: bool, max_bytes: int) -> Generator[Download, None, None]:
    """Yields every URL with its bytes or the reason for none, as they finish. Closing it stops the rest."""
    batch, waiting = _Batch(allow_private, max_bytes), iter(urls)
    unfinished = {loop.submit(batch.outcome(url)) for url in islice(waiting, AHEAD)}
    try:
        while unfinished:
            unfinished.remove(finished := first_done(unfinished, batch.countdown))
            url, result = finished.result()
            batch.bytes_taken += len(result) if isinstance(result, bytes) else 0
            unfinished |= {loop.submit(batch.outcome(url)) for url in islice(waiting, 1)}
            yield url, result
    finally:
        loop.submit(batch.close())


class _Again(BadPicture):
    """Worth another try at once, as far as the host allows."""


class _Refused(BadPicture):
    """The host is limiting requests, which says nothing about this URL."""


class _Batch:
    """The downloads of one call. Its coroutines run on the web loop."""

    def __init__(self, allow_private: bool, max_bytes: int) -> None:
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=_AT_ONCE)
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
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._tasks: set[asyncio.Task] = set()
        self._time_outs: Counter[Pace] = Counter()
        self._hosts: set[Pace] = set()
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
            except Paused as pause:
                return url, BadPicture(f"the host {pause}", passing=True)
            except (httpx2.InvalidURL, UnicodeError):
                return url, BadPicture("not a valid URL")
        self._bytes_fetched += len(data)
        return url, data

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._client.aclose()

    def countdown(self) -> str:
        return max((host.countdown() for host in list(self._hosts)), default="")

    async def _fetch(self, address: str) -> bytes:
        if offline():
            raise BadPicture("not stored, and --offline allows no download", passing=True)
        url, spent = httpx2.URL(address), list[float]()
        for _ in range(_REDIRECTS + 1):
            _check(url)
            patiently = retrying(_Refused, _PATIENCE).wraps(self._take_turn)
            reply: bytes | httpx2.URL = await retrying(_Again, _TRIES)(patiently, url, spent)
            if isinstance(reply, bytes):
                return reply
            url = reply
        raise BadPicture("too many redirects")

    async def _take_turn(self, url: httpx2.URL, spent: list[float]) -> bytes | httpx2.URL:
        """`spent` gathers the seconds on the wire, which waiting for a turn does not use up."""
        domain = limited_host(str(url))
        name, limits = domain or url.host, LIMITS.get(domain, Limits())
        rate = limits.rate(url.path)
        host = _paces.setdefault((name, url.port, rate), Pace(name, limits.at_once))
        self._hosts.add(host)
        user_agent = settings.user_agent(for_wikimedia=limits.is_wikimedia)
        async with host.turn(rate), _connections.setdefault((name, url.port), asyncio.Semaphore(limits.at_once)):
            began = time.monotonic()
            try:
                reply = await self._ask(url, user_agent, host, SECONDS - sum(spent))
            finally:
                spent.append(time.monotonic() - began)
            await asyncio.sleep(len(reply) / limits.speed - spent[-1] if isinstance(reply, bytes) else 0)
            return reply

    async def _ask(self, url: httpx2.URL, user_agent: str, host: Pace, seconds: float) -> bytes | httpx2.URL:
        """One request. Gives the picture, or the URL that it has moved to."""
        if self._time_outs[host] >= _TIME_OUTS:
            raise BadPicture("the host keeps timing out", passing=True)
        asked_at = time.monotonic()
        headers = {"User-Agent": user_agent}
        try:
            async with asyncio.timeout(seconds), self._client.stream("GET", url, headers=headers) as response:
                status, wait = response.status_code, retry_after(response)
                if status == 429 or (status == 503 and wait is not None):
                    host.refused(asked_at, _UNSTATED_WAIT if wait is None else wait)
                    if host.refusals >= (_TRIES if wait is None else _PATIENCE):
                        host.pause(_LEFT_ALONE)
                    raise _Refused(f"HTTP {status}", passing=True)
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
            raise _Again("the download broke off", passing=True) from None
        self._time_outs[host] = 0
        host.served(asked_at)
        if response.next_request:
            return response.next_request.url
        if status != 200:
            raise BadPicture(f"HTTP {status}", passing=status >= 500 or status in _PASSING)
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
