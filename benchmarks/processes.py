"""Measures what a job costs in a process of its own. For Linux and macOS."""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple


class Cost(NamedTuple):
    seconds: float
    memory: int  # bytes at the peak
    outcome: Any


def in_new_process(job: Callable[..., Any], *args: Any) -> Cost:
    start = time.perf_counter()
    # Not "spawn": on Linux such a child would inherit the peak memory of this process, which holds the pictures.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        outcome, memory = pool.submit(_with_memory, dict(os.environ), job, *args).result()
    return Cost(time.perf_counter() - start, memory, outcome)


def _with_memory(environment: dict[str, str], job: Callable[..., Any], *args: Any) -> tuple[Any, int]:
    os.environ.update(environment)
    outcome = job(*args)
    return outcome, peak_memory()


def peak_memory() -> int:
    """Return the most bytes that this process has held in memory so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def visdis(*words: str) -> int:
    """Run the command line with its output discarded, and return its exit status."""
    from visdis.cli import main

    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    return main(list(words))
