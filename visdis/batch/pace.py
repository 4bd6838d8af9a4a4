"""Keeps all workers together within a picture host's limits, with Dask's semaphores."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache

from distributed import Semaphore, Worker

from visdis.sources.web.hosts import LIMITS
from visdis.sources.web.pacing import MAX_WAIT_SECONDS, Rate, RateLimiter

# Acquiring a lease blocks. In the event loop's own threads, that would hold up the look-ups of hosts' names.
_waiting_threads = ThreadPoolExecutor(64)


@asynccontextmanager
async def cluster_turn(worker: Worker, host: RateLimiter, rate: Rate | None) -> AsyncIterator[None]:
    """Wait until the cluster may make one more request to a host. The block then makes it."""

    def pause_seconds() -> float:
        return min(host.seconds_paused(), MAX_WAIT_SECONDS)

    async with AsyncExitStack() as leases:
        if rate:
            # For 100 calls in 10 s there are 100 leases, and each is kept for 10 s after its call.
            calls = _semaphore(worker, f"visdis: {host.name}, {rate}", rate.calls)
            await leases.enter_async_context(_lease(calls, kept_for=lambda: rate.seconds))
        # A connection is kept during a pause that the host asks for, so that the other workers pause too.
        connections = _semaphore(worker, f"visdis: {host.name}", LIMITS[host.name].at_once)
        await leases.enter_async_context(_lease(connections, kept_for=pause_seconds))
        yield


@cache
def _semaphore(worker: Worker, name: str, leases: int) -> Semaphore:
    """Return the scheduler's semaphore of this name. The leases of a worker that dies expire by themselves."""
    return Semaphore(leases, name, scheduler_rpc=worker.scheduler, loop=worker.loop)


@asynccontextmanager
async def _lease(semaphore: Semaphore, kept_for: Callable[[], float]) -> AsyncIterator[None]:
    """Hold a lease during the block, and for `kept_for()` seconds after it."""

    def release_later(_: object) -> None:
        timer = threading.Timer(kept_for(), semaphore.release)
        timer.daemon = True
        timer.start()

    acquired = asyncio.wrap_future(_waiting_threads.submit(semaphore.acquire))
    try:
        await asyncio.shield(acquired)
        yield
    finally:
        # If the download is cancelled while it waits, the lease still arrives, and must be released then.
        acquired.add_done_callback(release_later)
