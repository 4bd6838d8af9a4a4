"""When a server may next be asked."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx2
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt

LONGEST_WAIT = 120.0  # seconds; a server that asks for more is reported instead, as nobody would sit through it


class Paused(Exception):
    """The server has asked for a pause too long to wait out."""


class Pace:
    """The limits of one search service or picture host. Only the web loop changes it."""

    def __init__(self, name: str, at_once: int = 1) -> None:
        self.name = name
        self.refusals = 0  # in a row
        self._resume_at = -math.inf  # the server asked for silence until then
        self._calls: deque[float] = deque(maxlen=1000)
        self._slots, self._gate = asyncio.Semaphore(at_once), asyncio.Lock()

    def book(self, now: float, *, per_minute: int, gap: float) -> float:
        """Books the earliest call that keeps to the limits, and returns the seconds until it."""
        start = max(now, self._resume_at, self._calls[-1] + gap if self._calls else now)
        if 0 < per_minute <= len(self._calls):
            start = max(start, self._calls[-per_minute] + 60)
        self._calls.append(start)
        return start - now

    @asynccontextmanager
    async def turn(self, *, per_minute: int = 0, gap: float = 0) -> AsyncIterator[None]:
        """Waits for a free slot, for the rate limit, and for the end of any pause."""
        async with self._slots:
            async with self._gate:
                while (pause := self._resume_at - time.monotonic()) > 0:
                    if pause > LONGEST_WAIT:
                        raise Paused(f"asks for a wait of {math.ceil(pause / 60)} minutes")
                    await asyncio.sleep(pause)
                await asyncio.sleep(self.book(time.monotonic(), per_minute=per_minute, gap=gap))
                if self.refusals:  # after a pause, one request alone finds out whether the server is willing
                    yield
                    return
            yield

    def pause(self, seconds: float) -> None:
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def record(self, asked_at: float, *, refused: bool) -> None:
        """Requests that were under way together count as one."""
        if asked_at >= self._resume_at:
            self.refusals = self.refusals + 1 if refused else 0

    def countdown(self) -> str:
        """What to tell the user, if the next call must wait."""
        seconds = max(self._resume_at, self._calls[-1] if self._calls else -math.inf) - time.monotonic()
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
