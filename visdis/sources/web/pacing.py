"""Rate limiting and retries for web services and picture hosts."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

import httpx2
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt

MAX_WAIT_SECONDS = 120.0  # a server that asks for more is reported instead, as nobody would sit through it
_MAX_BACK_OFF_SECONDS = 16.0  # unless the server asks for more
_SPACING_DECAY = 0.95  # each successful call shortens the spacing that refusals have added
_MAX_LOGGED_CALLS = 1000


class Paused(Exception):
    """The server has asked for a pause too long to wait out."""


class Rate(NamedTuple):
    """At most so many calls in any span of so many seconds."""

    calls: int
    seconds: float


class RateLimiter:
    """Keeps the calls to one search service or picture host within its limits. Only the web event loop changes it."""

    def __init__(self, name: str, at_once: int = 1) -> None:
        self.name = name
        self.refusals = 0  # in a row
        self._spacing = 0.0  # seconds between calls, for a server that allows less than it states
        self._resume_at = -math.inf  # the end of the pause that the server asked for
        self._last_call_at = -math.inf
        self._next_call_at = -math.inf
        self._call_times: deque[float] = deque(maxlen=_MAX_LOGGED_CALLS)
        self._slots = asyncio.Semaphore(at_once)
        self._queue = asyncio.Lock()

    def reserve(self, now: float, rate: Rate | None = None, gap: float = 0) -> float:
        """Record a call and return 0 if the limits allow one now. Otherwise return the seconds until they do."""
        after_last_call = self._last_call_at + max(gap, self._spacing)
        start = max(now, self._resume_at, after_last_call)
        if rate and len(self._call_times) >= rate.calls:
            window_end = self._call_times[-rate.calls] + rate.seconds
            start = max(start, window_end)
        if start == now:
            self._call_times.append(now)
            self._last_call_at = now
        self._next_call_at = start
        return start - now

    @asynccontextmanager
    async def turn(self, rate: Rate | None = None, gap: float = 0) -> AsyncIterator[None]:
        """Wait for a free slot, for the rate limit and for the end of any pause. The block then makes one call."""
        async with self._slots:
            async with self._queue:
                while wait := self.reserve(time.monotonic(), rate, gap):
                    if wait > MAX_WAIT_SECONDS:
                        raise Paused(f"asks for a wait of {math.ceil(wait / 60)} minutes")
                    await asyncio.sleep(wait)
                if self.refusals:
                    # The queue stays locked, so that one request alone tests whether the server accepts calls again.
                    with self._counted_at_end():
                        yield
                    return
            with self._counted_at_end():
                yield

    @contextmanager
    def _counted_at_end(self) -> Iterator[None]:
        """Move the call just reserved to the time when it ends, as the server may count it as late as that."""
        reserved_at = self._last_call_at
        try:
            yield
        finally:
            with suppress(ValueError):  # it has dropped out of the log
                self._call_times.remove(reserved_at)
            self._call_times.append(time.monotonic())

    def pause(self, seconds: float) -> None:
        """Allow no call for this many seconds."""
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def seconds_paused(self) -> float:
        """Return how much is left of the pause that the server asked for."""
        return max(self._resume_at - time.monotonic(), 0)

    def served(self, asked_at: float) -> None:
        """Record a successful call, and speed up a little. One that began before the last pause does not count."""
        if asked_at >= self._resume_at:
            self.refusals = 0
            self._spacing *= _SPACING_DECAY

    def refused(self, asked_at: float, wait: float) -> None:
        """Record a refusal: pause with exponential back-off, and space the later calls more widely.

        The stated wait is not enough, as Wikimedia asks for one second however long it will refuse. Requests that
        were under way together count as one refusal.
        """
        if asked_at >= self._resume_at:
            self.refusals += 1
            if self.refusals == 1:
                wider_spacing = max(2 * self._spacing, min(wait, 1))
                self._spacing = min(wider_spacing, _MAX_BACK_OFF_SECONDS)
        doublings = min(self.refusals - 1, 10)
        back_off = min(wait * 2**doublings, _MAX_BACK_OFF_SECONDS)
        self.pause(max(wait, back_off))

    def countdown(self) -> str:
        """Return a progress message if the next call must wait, and otherwise an empty string."""
        seconds = self._next_call_at - time.monotonic()
        if 1 < seconds <= MAX_WAIT_SECONDS:
            return f"Waiting {math.ceil(seconds)} s, as {self.name} asks"
        return ""


# Waits until other processes leave a host free for one more request, which the block then makes.
SharedTurn = Callable[[RateLimiter, Rate | None], AbstractAsyncContextManager[None]]


def retrying(fault: type[Exception], attempts: int) -> AsyncRetrying:
    """Return a policy that retries after `fault` without a delay, as the rate limiter does the waiting."""
    return AsyncRetrying(retry=retry_if_exception_type(fault), stop=stop_after_attempt(attempts), reraise=True)


def retry_after(response: httpx2.Response) -> float | None:
    """Return the seconds that the Retry-After header asks for, as a number or a date, or None if it asks for none."""
    value = response.headers.get("Retry-After", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            moment = parsedate_to_datetime(value)
        except (ValueError, OverflowError):
            return None
        moment = moment.replace(tzinfo=moment.tzinfo or UTC)
        seconds = (moment - datetime.now(UTC)).total_seconds()
    if not math.isfinite(seconds):
        return None
    return max(seconds, 0)


def on_loopback(url: httpx2.URL) -> bool:
    """Return whether the server is on the user's own machine, where no rate limit applies."""
    return url.host in ("localhost", "127.0.0.1", "::1")
