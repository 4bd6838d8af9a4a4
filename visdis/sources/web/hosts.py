"""What each picture host tolerates. The state is the whole process's, and only the download loop touches it."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx2

from visdis.errors import BadPicture

_AT_ONCE = 8
_LIMITS = {  # domain: downloads at once, bytes a second
    "wikimedia.org": (2, 25e6 / 8),
    "staticflickr.com": (4, math.inf),
    "openverse.org": (4, math.inf),
}
_LONGEST_WAIT = 15.0  # seconds; while a host asks for more, its URLs fail without being tried
_UNSTATED_WAIT = 5.0
_STRIKES = 3  # pauses in a row, after which the host is left alone
_LEFT_ALONE = 300.0


class Host:
    def __init__(self, at_once: int, bytes_per_second: float) -> None:
        self._slots = asyncio.Semaphore(at_once)
        self._seconds_per_byte = at_once / bytes_per_second
        self._resume_at = -math.inf
        self._strikes = 0
        self._probing = asyncio.Lock()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Waits for a free slot, and for the end of any pause that the host has asked for."""
        async with self._slots:
            async with self._probing:
                while (wait := self._resume_at - time.monotonic()) > 0:
                    if wait > _LONGEST_WAIT:
                        raise BadPicture("the host is limiting downloads", passing=True)
                    await asyncio.sleep(wait)
                if self._strikes:  # after a pause, one request alone finds out whether the host is willing
                    yield
                    return
            yield

    def refused(self, asked_at: float, retry_after: float | None) -> None:
        """Pauses the host. Requests that were under way together count as one refusal."""
        now = time.monotonic()
        if asked_at >= self._resume_at:
            self._strikes += 1
        wait = _UNSTATED_WAIT if retry_after is None else retry_after
        self._resume_at = max(self._resume_at, now + (max(wait, _LEFT_ALONE) if self._strikes >= _STRIKES else wait))

    async def answered(self, asked_at: float, size: int = 0) -> None:
        """Holds the slot for as long as the host's bandwidth limit needs."""
        if asked_at >= self._resume_at:
            self._strikes = 0
        await asyncio.sleep(asked_at + size * self._seconds_per_byte - time.monotonic())


_hosts: dict[tuple[str, int | None], Host] = {}


def host_of(url: httpx2.URL) -> Host:
    domain = ".".join(url.host.split(".")[-2:])
    name = (domain if domain in _LIMITS else url.host, url.port)
    if name not in _hosts:
        _hosts[name] = Host(*_LIMITS.get(domain, (_AT_ONCE, math.inf)))
    return _hosts[name]
