"""When a server may next be asked."""

import math
import threading
from collections import deque
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx2


class Pace:
    """One service's recent calls, shared by every thread. Hold `lock` for the length of a call."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.resume_at = -math.inf  # the service asked for silence until then
        self._calls: deque[float] = deque(maxlen=1000)

    def book(self, now: float, *, per_minute: int, gap: float) -> float:
        """Books the earliest call that keeps to the limits, and returns the seconds until it."""
        start = max(now, self.resume_at)
        if self._calls:
            start = max(start, self._calls[-1] + gap)
        if len(self._calls) >= per_minute:
            start = max(start, self._calls[-per_minute] + 60)
        self._calls.append(start)
        return start - now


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
