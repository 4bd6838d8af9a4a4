"""One keyword on a worker. It embeds, and asks the driver for all that a service limits."""

import os
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from distributed import get_worker

from visdis.batch.outcome import Outcome, failure, run_keyword
from visdis.batch.questions import ask
from visdis.errors import BadPicture, VisdisError
from visdis.packs.measurements import Measurements
from visdis.pipeline import Pipeline
from visdis.pipeline.packing import write_pack
from visdis.sources.base import PictureReader, PictureSource, QuerySource, SourceOptions
from visdis.sources.files.sample import SAMPLE, Sample
from visdis.sources.locations import Locations
from visdis.sources.web.hosts import limited_host
from visdis.store import Store
from visdis.types import Candidate, Hit, Label, Page, Reading, Request

SHARED = ("VISDIS_CONTACT", "VISDIS_OFFLINE", "VISDIS_PRECISION")  # the settings that workers take from the driver
_OWN = {name: os.environ.get(name, "") for name in SHARED}  # which hold again for a driver that sets none
_AT_A_TIME = 32  # pictures in one answer of the driver


@dataclass(frozen=True)
class Job:
    """What a worker is told. It holds no key."""

    request: Request
    topic: str  # under which the driver hears questions
    live: bool
    notice: str
    allow_private: bool
    exporting: bool
    environment: Mapping[str, str]


def run_job(job: Job) -> tuple[Outcome, bytes]:
    """With a pack of the run. The cache lasts for one keyword, and the models for as long as the worker."""
    os.environ.update({**_OWN, **job.environment})
    with TemporaryDirectory(dir=get_worker().local_directory) as folder:
        store = Store(folder)
        ask_for_entry = partial(ask, job.topic, job.request.keyword, "entry")
        options = SourceOptions(store.uploads, allow_private=job.allow_private, ask_for_entry=ask_for_entry)
        pipeline = Pipeline(store, replace(options, own_sources={job.request.source: _Remote(job, options)}))
        outcome = run_keyword(pipeline, job.request, exporting=job.exporting)
        if outcome.row.error:
            return outcome, b""
        try:
            write_pack(pipeline, [job.request], pack := Path(folder, "run.visdis"), whole_range=False, for_store=True)
        except VisdisError as error:
            return failure(job.request.keyword, error), b""
        return outcome, pack.read_bytes()


class _Remote(PictureSource):
    def __init__(self, job: Job, options: SourceOptions) -> None:
        self.name, self.live, self.notice = job.request.source, job.live, job.notice
        self._ask = partial(ask, job.topic, job.request.keyword)
        self._sample = Sample(options) if self.name == SAMPLE else None
        self.reader = _RemoteReader(Locations(job.allow_private), self._ask)

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        return self._ask("search", query, cursor)

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        return [_RemoteQueries(name, self._ask) for name in self._ask("query_sources")]

    def reading(self, keyword: str) -> Reading:
        return self._ask("reading")

    def labels(self, keyword: str) -> Sequence[Label]:
        return self._sample.labels(keyword) if self._sample else ()

    def measurements(self) -> Measurements | None:
        return self._sample.measurements() if self._sample else None


@dataclass
class _RemoteQueries(QuerySource):
    name: str
    ask: Callable[..., Any]

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        return self.ask("candidates", self.name, len(results))


@dataclass(frozen=True)
class _RemoteReader(PictureReader):
    own: Locations
    ask: Callable[..., Any]

    def stamp(self, hit: Hit) -> str:
        return self.own.stamp(hit)

    def read(self, hits: Sequence[Hit]) -> Generator[tuple[Hit, bytes | BadPicture]]:
        yield from self.own.read([hit for hit in hits if not limited_host(hit.location)])
        limited = {hit.location: hit for hit in hits if limited_host(hit.location)}
        urls = list(limited)
        for start in range(0, len(urls), _AT_A_TIME):
            yield from ((limited[url], data) for url, data in self.ask("download", urls[start : start + _AT_A_TIME]))
