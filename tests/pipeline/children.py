"""Real processes that start in an instant, as forks of one that has imported the heavy libraries."""

import multiprocessing
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.answers import remember_answers
from visdis.cli import main

PATIENCE = 300  # seconds, after which a child counts as hung
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals and resource limits")


@dataclass(frozen=True)
class Ended:
    code: int
    out: str
    err: str


class Child:
    """Runs `function(*args)`, a function of an importable module, and exits with what it returns."""

    def __init__(self, function, *args):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["visdis.pipeline", "visdis.encoders.towers", "pandas"])
        self._folder = tempfile.TemporaryDirectory()
        self._logs = [Path(self._folder.name, name) for name in ("out", "err")]
        self.process = context.Process(target=_enter, args=(dict(os.environ), self._logs, function, args), daemon=True)
        self.process.start()

    def wait(self):
        self.process.join(PATIENCE)
        if self.process.is_alive():
            self.process.kill()
            pytest.fail("The child process hung.")
        with self._folder:
            return Ended(self.process.exitcode, *(log.read_text() for log in self._logs))


def visdis(*words):
    return Child(main, list(map(str, words)))


def _enter(environment, logs, function, args):
    os.environ.clear()
    os.environ.update(environment)
    remember_answers()
    for stream, log in enumerate(logs, start=1):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), stream)
    sys.exit(function(*args))
