"""When a server may next be asked."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

import httpx2
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt

LONGEST_WAIT = 120.0  # seconds; a server that asks for more is reported instead, as nobody would sit through it
_LONGEST_BACK_OFF = 16.0  # seconds, unless the server asks for more
_RECOVERY = 0.95  # of the spacing that refusals have taught, kept after each call that is served


class Paused(Exception):
    """The server has asked for a pause too long to wait out."""


class Rate(NamedTuple):
    """At most so many calls in any span of so many seconds."""

    calls: int
    seconds: float


class Pace:
    """The limits of one search service or picture host. Only the web loop changes it."""

    def __init__(self, name: str, at_once: int = 1) -> None:
        self.name = name
        self.refusals = 0  # in a row
        self._spacing = 0.0  # seconds between calls, for a server that allows less than it states
        self._resume_at = -math.inf  # the server asked for silence until then
        self._last_at = self._next_at = -math.inf
        self._calls: deque[float] = deque(maxlen=1000)
        self._slots, self._gate = asyncio.Semaphore(at_once), asyncio.Lock()

    def book(self, now: float, rate: Rate | None = None, gap: float = 0) -> float:
        """Books a call and returns 0 if the limits allow one now, and else the seconds until they do."""
        start = max(now, self._resume_at, self._last_at + max(gap, self._spacing))
        if rate and len(self._calls) >= rate.calls:
            start = max(start, self._calls[-rate.calls] + rate.seconds)
        if start == now:
            self._calls.append(now)
            self._last_at = now
        self._next_at = start
        return start - now

    @asynccontextmanager
    async def turn(self, rate: Rate | None = None, gap: float = 0) -> AsyncIterator[None]:
        """Waits for a free slot, for the rate limit, and for the end of any pause."""
        async with self._slots:
            async with self._gate:
                while wait := self.book(time.monotonic(), rate, gap):
                    if wait > LONGEST_WAIT:
                        raise Paused(f"asks for a wait of {math.ceil(wait / 60)} minutes")
                    await asyncio.sleep(wait)
                if self.refusals:  # after a pause, one request alone finds out whether the server is willing
                    with self._counted_at_end():
                        yield
                    return
            with self._counted_at_end():
                yield

    @contextmanager
    def _counted_at_end(self) -> Iterator[None]:
        """For the call just booked. A server counts it when it arrives, which may be as late as its end."""
        booked = self._last_at
        try:
            yield
        finally:
            with suppress(ValueError):  # it has dropped out of the log
                self._calls.remove(booked)
            self._calls.append(time.monotonic())

    def pause(self, seconds: float) -> None:
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def served(self, asked_at: float) -> None:
        if asked_at >= self._resume_at:
            self.refusals, self._spacing = 0, self._spacing * _RECOVERY

    def refused(self, asked_at: float, wait: float) -> None:
        """Pauses for longer after each refusal in a row, and goes slower from then on.

        Wikimedia asks for a second however long it will refuse. Requests that were under way together count as one.
        """
        if asked_at >= self._resume_at:
            self.refusals += 1
            if self.refusals == 1:
                self._spacing = min(max(2 * self._spacing, min(wait, 1)), _LONGEST_BACK_OFF)
        self.pause(max(wait, min(wait * 2 ** min(self.refusals - 1, 10), _LONGEST_BACK_OFF)))

    def countdown(self) -> str:
        """What to tell the user, if the next call must wait."""
        seconds = self._next_at - time.monotonic()
        return f"Waiting {math.ceil(seconds)} s, as {self.name} asks" if 1 < seconds <= LONGEST_WAIT else ""


def retrying(fault: type[Exception], attempts: int) -> AsyncRetrying:
    """Tries again at once, as the server's pace does the waiting."""
    return AsyncRetrying(retry=retry_if_exception_type(fault), stop=stop_after_attempt(attempts), reraise=True)


def retry_after(response: httpx2.Response) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    value = response.headers.get("Retry-After", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            moment = parsedate_to_datetime(value)
        except (ValueError, OverflowError):
            return None
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return max(seconds, 0) if math.isfinite(seconds) else None


def on_loopback(url: httpx2.URL) -> bool:
    """A server on the user's own machine needs no sparing."""
    return url.host in ("localhost", "127.0.0.1", "::1")
