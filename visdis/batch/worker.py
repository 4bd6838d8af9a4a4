"""The task that runs one keyword on a Dask worker."""

import os
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import get_worker

from visdis.batch.channel import Driver, connect_to_driver
from visdis.batch.outcome import Outcome, failure, run_keyword
from visdis.errors import BadPicture, VisdisError
from visdis.pipeline import Pipeline
from visdis.pipeline.packing import write_pack
from visdis.sources.base import PictureReader, PictureSource, QuerySource, SourceOptions
from visdis.sources.files.sample import SAMPLE, Sample
from visdis.sources.locations import Locations
from visdis.sources.web.hosts import limited_host
from visdis.store import Store
from visdis.types import Candidate, Hit, Label, Page, Reading, Request

SHARED_VARIABLES = ("VISDIS_CONTACT", "VISDIS_OFFLINE", "VISDIS_PRECISION")  # workers take these from the driver
# A worker outlives a driver, and goes back to these values for one that sets none.
_WORKERS_OWN_VALUES = {name: os.environ.get(name, "") for name in SHARED_VARIABLES}
_PICTURES_PER_CALL = 32  # that the driver downloads


@dataclass(frozen=True)
class Job:
    """The argument of a task. It holds no API key."""

    request: Request
    queue_name: str  # of the queue on which the driver takes calls
    live: bool  # this and `notice` are those of the request's source
    notice: str
    allow_private: bool
    exporting: bool
    environment: Mapping[str, str]


def run_job(job: Job) -> tuple[Outcome, bytes]:
    """Run one keyword, and return its outcome and a pack of the run. The pack is empty if the keyword failed.

    The task has a temporary store. The models stay loaded for the worker's next task.
    """
    os.environ.update({**_WORKERS_OWN_VALUES, **job.environment})
    keyword = job.request.keyword
    with (
        TemporaryDirectory(dir=get_worker().local_directory) as folder,
        connect_to_driver(job.queue_name, keyword) as driver,
    ):
        pipeline = _open_pipeline(job, Store(folder), driver)
        outcome = run_keyword(pipeline, job.request, exporting=job.exporting)
        if outcome.row.error:
            return outcome, b""
        pack = Path(folder, "run.visdis")
        try:
            write_pack(pipeline, [job.request], pack, whole_range=False, for_store=True)
        except VisdisError as error:
            return failure(keyword, error), b""
        return outcome, pack.read_bytes()


def _open_pipeline(job: Job, store: Store, driver: Driver) -> Pipeline:
    """Return a pipeline that gets its searches and the keyword's entry from the driver."""
    options = SourceOptions(store.uploads, allow_private=job.allow_private, ask_for_entry=partial(driver.call, "entry"))
    source = _DriversSource(job, options, driver)
    return Pipeline(store, replace(options, own_sources={job.request.source: source}))


class _DriversSource(PictureSource):
    """A proxy for the picture source that the driver has opened."""

    def __init__(self, job: Job, options: SourceOptions, driver: Driver) -> None:
        self.name = job.request.source
        self.live = job.live
        self.notice = job.notice
        self.reader = _RateLimitedReader(Locations(job.allow_private), driver)
        self._driver = driver
        # Every installation has the sample, with its labels.
        self._sample = Sample(options) if self.name == SAMPLE else None

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        return self._driver.call("search", query, cursor)

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        names = self._driver.call("query_source_names")
        return [_DriversQuerySource(name, self._driver) for name in names]

    def reading(self, keyword: str) -> Reading:
        return self._driver.call("reading")

    def labels(self, keyword: str) -> Sequence[Label]:
        if self._sample is None:
            return ()
        return self._sample.labels(keyword)


@dataclass
class _DriversQuerySource(QuerySource):
    """A proxy for one of the driver's sources of candidate queries."""

    name: str
    driver: Driver

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        return self.driver.call("candidates", self.name, len(results))


@dataclass(frozen=True)
class _RateLimitedReader(PictureReader):
    """A reader that leaves the hosts with rate limits to the driver, and reads all other locations itself."""

    local: Locations
    driver: Driver

    def stamp(self, hit: Hit) -> str:
        return self.local.stamp(hit)

    def read(self, hits: Sequence[Hit]) -> Generator[tuple[Hit, bytes | BadPicture]]:
        limited = {}
        unlimited = []
        for hit in hits:
            if limited_host(hit.location):
                limited[hit.location] = hit
            else:
                unlimited.append(hit)
        yield from self.local.read(unlimited)
        urls = list(limited)
        for start in range(0, len(urls), _PICTURES_PER_CALL):
            for url, data in self.driver.call("download", urls[start : start + _PICTURES_PER_CALL]):
                yield limited[url], data
