"""Calls a JSON API politely, and turns whatever goes wrong into one plain message."""

import asyncio
import functools
import ssl
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from time import perf_counter
from typing import Any

import httpx2

from visdis.environment import VERSION, offline
from visdis.errors import Unavailable, VisdisError
from visdis.progress import first_done
from visdis.sources.web import loop, settings
from visdis.sources.web.fields import text
from visdis.sources.web.pacing import Pace, Paused, Rate, on_loopback, retry_after, retrying

Arguments = Mapping[str, str | int]
Exchange = Callable[[], Awaitable[httpx2.Response]]  # sends one request

NEEDS_SOCKS = "A SOCKS proxy is set in the environment. To use it, run: pip install socksio"
_BACK_OFF = 5.0  # seconds, doubling; the least that Wikimedia asks for
_MAX_POST_REPLY = 1_000_000  # bytes
_paces: dict[tuple[str, bytes], Pace] = {}


class Busy(Unavailable):
    """The service may answer if asked again."""


@functools.cache
def tls() -> ssl.SSLContext:
    """Shared, as loading the certificates takes longer than a call."""
    return httpx2.create_ssl_context()


class _ReplyTimer:
    """Times the service alone, from a request's last byte to the reply's headers, without connecting or transfer."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._sent_at = 0.0

    async def trace(self, event: str, _details: Mapping[str, Any]) -> None:
        if event.endswith("receive_response_headers.started"):
            self._sent_at = perf_counter()
        elif event.endswith("receive_response_headers.complete"):
            self.seconds = perf_counter() - self._sent_at


class Api:
    """One service. A subclass says where it is, how fast it may be called, and what its errors look like."""

    title: str
    default_url: str
    url_variable: str
    key_variable = ""
    operator = ""  # services of one operator share their limits
    unreachable_advice = "Check the network connection"
    gap = 0.2  # seconds between calls
    attempts = 4
    timeout = 20.0

    @property
    def url(self) -> httpx2.URL:
        return settings.base_url(self.url_variable, self.default_url)

    @property
    def key(self) -> str:
        return settings.key(self.key_variable) if self.key_variable else ""

    def required_key(self, where_from: str) -> str:
        if not self.key:
            raise VisdisError(
                f"{self.title} needs a key. Get one at {where_from} and set {self.key_variable} "
                "in the environment. The app also reads it from .streamlit/secrets.toml."
            )
        return self.key

    def calls_per_minute(self) -> int:
        return 60

    def inspect(self, status: int, body: Any) -> None:
        """Raises for the errors that are particular to the service. `body` is None when it is not JSON."""

    def advice(self) -> str:
        """How to be limited less, as a sentence."""
        return ""

    def user_agent(self) -> str:
        return settings.user_agent(for_wikimedia=False)

    def rest(self, response: httpx2.Response) -> float:
        """The seconds of silence that the service expects after this reply."""
        return 0

    def get(self, params: Arguments, headers: Mapping[str, str] | None = None) -> Any:
        """Return the JSON with which the service answers these query parameters."""
        return self._ask(functools.partial(self._get, self.url.copy_merge_params(params), headers or {}))

    def post(self, body: Any, headers: Mapping[str, str]) -> Any:
        """Return the JSON with which the service answers this JSON."""
        return self._ask(functools.partial(self._post, body, headers))

    def _ask(self, exchange: Exchange) -> Any:
        """Return the reply's JSON. Calls go one at a time, and a busy service is asked again after a pause."""
        if offline():
            raise Unavailable(f"The answer of {self.title} is not stored, and --offline allows no request.")
        url, name = self.url, self.operator or self.title
        pace = _paces.setdefault((name, url.netloc if on_loopback(url) else b""), Pace(name))
        call: Future[Any] = loop.submit(retrying(Busy, self.attempts)(self._call, exchange, pace))
        try:
            return first_done([call], pace.countdown).result()
        except Paused as pause:
            raise self.busy(f"is limiting requests and {pause}") from None
        finally:
            call.cancel()

    async def _call(self, exchange: Exchange, pace: Pace) -> Any:
        local, asked = on_loopback(self.url), None
        async with pace.turn() if local else pace.turn(Rate(self.calls_per_minute(), 60), self.gap):
            asked_at = time.monotonic()
            try:
                response = await self._send(exchange)
                asked = retry_after(response)
                body = self._read(response)
            except Busy:
                pace.refused(asked_at, (0.01 if local else _BACK_OFF) if asked is None else asked)
                raise
            pace.served(asked_at)
            pace.pause(self.rest(response))
            return body

    def quoted(self, said: object) -> str:
        """The service's own words, made fit for a message."""
        words = text(said).replace(self.key, "hidden") if self.key else text(said)
        return f' ("{words[:200]}")' if words else ""

    def busy(self, why: str) -> Busy:
        return Busy(f"{self.title} {why}. Run again later to go on from what is stored. {self.advice()}".strip())

    def _client(self, *, use_proxy: bool = True) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(timeout=httpx2.Timeout(self.timeout, connect=4), verify=tls(), trust_env=use_proxy)

    async def _get(self, url: httpx2.URL, headers: Mapping[str, str]) -> httpx2.Response:
        """Return the reply, with the time that the service took over it as its extension `reply_seconds`."""
        headers = {"User-Agent": self.user_agent(), **headers}
        timer = _ReplyTimer()
        async with self._client() as client:
            response = await client.get(url, headers=headers, extensions={"trace": timer.trace})
        response.extensions["reply_seconds"] = timer.seconds
        return response

    async def _post(self, body: Any, headers: Mapping[str, str]) -> httpx2.Response:
        """Return the reply, bounded in size and in time, as the server is whichever the user named."""
        headers = {"User-Agent": f"visdis/{VERSION}", **headers}
        content = bytearray()
        async with (
            asyncio.timeout(self.timeout),
            self._client(use_proxy=not on_loopback(self.url)) as client,
            client.stream("POST", self.url, json=body, headers=headers) as response,
        ):
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > _MAX_POST_REPLY:
                    raise VisdisError(f"{self.title} sent more than {_MAX_POST_REPLY:,} bytes.")
        retry_header = {"Retry-After": response.headers.get("Retry-After", "")}
        return httpx2.Response(response.status_code, headers=retry_header, content=bytes(content))

    async def _send(self, exchange: Exchange) -> httpx2.Response:
        try:
            return await exchange()
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
            fault: VisdisError = Unavailable(
                f"{self.title} cannot be reached. {self.unreachable_advice}, then run again."
            )
        except (httpx2.TimeoutException, TimeoutError):
            fault = Unavailable(f"{self.title} did not answer within {self.timeout:g} seconds. Run again later.")
        except ImportError:
            fault = VisdisError(NEEDS_SOCKS)
        except httpx2.RequestError:
            fault = self.busy("broke off its reply")
        raise fault  # out here, so that it is not chained to an error that holds the URL and so the key

    def _read(self, response: httpx2.Response) -> Any:
        try:
            body = response.json()
        except (ValueError, RecursionError):
            body = None
        status = response.status_code
        self.inspect(status, body)
        if status == 429:
            raise self.busy("is limiting requests (HTTP 429)")
        if status >= 500:
            raise self.busy(f"is out of order (HTTP {status})")
        if status in (401, 403):
            raise VisdisError(
                f"{self.title} refused the request (HTTP {status}). {self.advice() or 'Try another network.'}"
            )
        if status != 200 or not isinstance(body, dict | list):
            raise self.unexpected(status)
        return body

    def unexpected(self, status: int) -> VisdisError:
        return (Unavailable if status == 200 else VisdisError)(
            f"{self.title} gave an unexpected reply (HTTP {status}). "
            f"Check {self.url_variable} if you set it, and that the network is not showing a sign-in page."
        )
