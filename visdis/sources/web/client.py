"""Calls a JSON API within its rate limits, and turns every failure into a plain message."""

import asyncio
import functools
import ssl
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from time import perf_counter
from typing import Any

import httpx2

from visdis.environment import VERSION, offline
from visdis.errors import Unavailable, VisdisError
from visdis.progress import first_done
from visdis.sources.web import loop, settings
from visdis.sources.web.fields import text
from visdis.sources.web.pacing import Paused, Rate, RateLimiter, on_loopback, retry_after, retrying

Arguments = Mapping[str, str | int]
Exchange = Callable[[], Awaitable[httpx2.Response]]  # sends one request

NEEDS_SOCKS = "A SOCKS proxy is set in the environment. To use it, run: pip install socksio"
_BACK_OFF_SECONDS = 5.0  # the least that Wikimedia asks for. It doubles with each refusal
_LOOPBACK_BACK_OFF_SECONDS = 0.01
_MAX_POST_REPLY_BYTES = 1_000_000
_MAX_QUOTE_LENGTH = 200

# All threads must share one limiter for each service. `setdefault` is atomic, and `functools.cache` is not.
_limiters: dict[tuple[str, bytes], RateLimiter] = {}


class Busy(Unavailable):
    """The service may answer if asked again."""


@functools.cache
def tls() -> ssl.SSLContext:
    """Return the shared TLS context, as loading the certificates takes longer than a request."""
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
    """The client of one web service. A subclass gives its URL, its rate limit and the form of its errors."""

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
        if not self.key_variable:
            return ""
        return settings.key(self.key_variable)

    def required_key(self, sign_up_url: str) -> str:
        """Return the API key, or raise an error that says where to get one."""
        if not self.key:
            raise VisdisError(
                f"{self.title} needs a key. Get one at {sign_up_url} and set {self.key_variable} "
                "in the environment. The app also reads it from .streamlit/secrets.toml."
            )
        return self.key

    def calls_per_minute(self) -> int:
        return 60

    def raise_for_error(self, status: int, body: Any) -> None:
        """Raise the errors that are particular to the service. `body` is None when the reply is not JSON."""

    def advice(self) -> str:
        """Return a sentence that tells the user how to get higher limits, or "" if there is no way."""
        return ""

    def user_agent(self) -> str:
        return settings.user_agent(for_wikimedia=False)

    def pause_after(self, response: httpx2.Response) -> float:
        """Return how many seconds the service expects a client to wait after this reply."""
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
        limiter = self._limiter()
        call_with_retries: Coroutine[Any, Any, Any] = retrying(Busy, self.attempts)(self._call, exchange, limiter)
        call = loop.submit(call_with_retries)
        try:
            return first_done([call], limiter.countdown).result()
        except Paused as pause:
            raise self.busy(f"is limiting requests and {pause}") from None
        finally:
            call.cancel()

    def _limiter(self) -> RateLimiter:
        """Return the operator's rate limiter. Each server on the user's own machine has a separate one."""
        name = self.operator or self.title
        local_address = self.url.netloc if on_loopback(self.url) else b""
        return _limiters.setdefault((name, local_address), RateLimiter(name))

    async def _call(self, exchange: Exchange, limiter: RateLimiter) -> Any:
        """Make one request when the limiter allows it, and tell the limiter how it ended."""
        if on_loopback(self.url):
            turn = limiter.turn()
            back_off = _LOOPBACK_BACK_OFF_SECONDS
        else:
            turn = limiter.turn(Rate(self.calls_per_minute(), 60), self.gap)
            back_off = _BACK_OFF_SECONDS
        async with turn:
            asked_at = time.monotonic()
            try:
                response = await self._send(exchange)
                stated_wait = retry_after(response)
                if stated_wait is not None:
                    back_off = stated_wait
                body = self._read(response)
            except Busy:
                limiter.refused(asked_at, back_off)
                raise
            limiter.served(asked_at)
            limiter.pause(self.pause_after(response))
            return body

    def quoted(self, service_message: object) -> str:
        """Return the service's own message in brackets, shortened and with the API key hidden."""
        words = text(service_message)
        if self.key:
            words = words.replace(self.key, "hidden")
        if not words:
            return ""
        return f' ("{words[:_MAX_QUOTE_LENGTH]}")'

    def busy(self, why: str) -> Busy:
        """Return the error for a failure that is worth a retry. `why` follows the service's name."""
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
                if len(content) > _MAX_POST_REPLY_BYTES:
                    raise VisdisError(f"{self.title} sent more than {_MAX_POST_REPLY_BYTES:,} bytes.")
        retry_header = {"Retry-After": response.headers.get("Retry-After", "")}
        return httpx2.Response(response.status_code, headers=retry_header, content=bytes(content))

    async def _send(self, exchange: Exchange) -> httpx2.Response:
        """Return the response, or raise a network failure as a plain message."""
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
        # Raised outside the handlers, so that it is not chained to an error whose URL holds the key.
        raise fault

    def _read(self, response: httpx2.Response) -> Any:
        """Return the JSON of a successful response, and raise an error for any other."""
        try:
            body = response.json()
        except (ValueError, RecursionError):
            body = None
        status = response.status_code
        self.raise_for_error(status, body)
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
        """Return the error for a reply that does not have the service's documented form."""
        message = (
            f"{self.title} gave an unexpected reply (HTTP {status}). "
            f"Check {self.url_variable} if you set it, and that the network is not showing a sign-in page."
        )
        if status == 200:
            return Unavailable(message)
        return VisdisError(message)
