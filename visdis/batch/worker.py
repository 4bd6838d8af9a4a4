"""One keyword on a worker. It downloads and embeds, and asks the driver for every search."""

import json
import os
import uuid
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from distributed import Lock, Queue, get_worker

from visdis.batch.outcome import Outcome, failure, run_keyword
from visdis.errors import BadPicture, Unavailable, VisdisError
from visdis.packs.measurements import Measurements
from visdis.pipeline import Pipeline
from visdis.pipeline.packing import write_pack
from visdis.sources.base import PictureReader, PictureSource, QuerySource, SourceOptions
from visdis.sources.files.sample import SAMPLE, Sample
from visdis.sources.locations import Locations
from visdis.sources.web.hosts import limited_host
from visdis.store import Store
from visdis.types import Candidate, Hit, Label, Page, Reading, Request, Skipped

_A_TURN = 32  # downloads from a host with limits, before another worker may have it
_PATIENCE = 2  # seconds between looks at whether the driver still wants the answer


@dataclass(frozen=True)
class Job:
    """What a worker is told. It holds no key."""

    request: Request
    questions: str  # the name of the queue that the driver answers
    live: bool
    notice: str
    allow_private: bool
    exporting: bool
    environment: Mapping[str, str]


def run_job(job: Job) -> tuple[Outcome, bytes]:
    """With a pack of the run. The cache lasts for one keyword, and the models for as long as the worker."""
    os.environ.update(job.environment)
    with TemporaryDirectory(dir=get_worker().local_directory) as folder, closing(_Driver(job)) as driver:
        store = Store(folder)
        options = SourceOptions(store.uploads, allow_private=job.allow_private)
        pipeline = Pipeline(store, replace(options, own_sources={job.request.source: _Remote(job, driver, options)}))
        outcome = run_keyword(pipeline, job.request, exporting=job.exporting)
        if outcome.row.error:
            return outcome, b""
        try:
            write_pack(pipeline, [job.request], pack := Path(folder, "run.visdis"), whole_range=False, for_store=True)
        except VisdisError as error:
            return failure(job.request.keyword, error), b""
        return outcome, pack.read_bytes()


class _Driver:
    def __init__(self, job: Job) -> None:
        self._keyword, self._questions, self._answers = (
            job.request.keyword,
            Queue(job.questions),
            Queue(f"visdis-{uuid.uuid4().hex}"),
        )

    def ask(self, verb: str, *arguments: Any) -> Any:
        self._questions.put(json.dumps([self._answers.name, self._keyword, verb, arguments]))
        while True:
            try:
                answer = json.loads(self._answers.get(timeout=_PATIENCE))
                break
            except TimeoutError:
                worker = get_worker()
                if worker.state.tasks[worker.get_current_task()].state == "cancelled":
                    raise VisdisError("The driver has gone.") from None
        if "fault" in answer:
            raise (Unavailable if answer["passing"] else VisdisError)(answer["fault"])
        return answer["value"]

    def close(self) -> None:
        self._questions.close()
        self._answers.close()


class _Remote(PictureSource):
    def __init__(self, job: Job, driver: _Driver, options: SourceOptions) -> None:
        self.name, self.live, self.notice = job.request.source, job.live, job.notice
        self.reader = _TakingTurns(Locations(job.allow_private))
        self._driver, self._sample = driver, Sample(options) if self.name == SAMPLE else None

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        hits, following = self._driver.ask("search", query, cursor)
        return Page(tuple(Hit(*hit) for hit in hits), following)

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        return [_RemoteQueries(name, self._driver) for name in self._driver.ask("query_sources")]

    def reading(self, keyword: str) -> Reading:
        summary, skipped, unseen = self._driver.ask("reading")
        return Reading(summary, tuple(Skipped(*each) for each in skipped), unseen)

    def labels(self, keyword: str) -> Sequence[Label]:
        return self._sample.labels(keyword) if self._sample else ()

    def measurements(self) -> Measurements | None:
        return self._sample.measurements() if self._sample else None


@dataclass
class _RemoteQueries(QuerySource):
    name: str
    driver: _Driver

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        found = self.driver.ask("candidates", self.name, len(results))
        return [Candidate(query, count, tuple(origins)) for query, count, origins in found]


@dataclass(frozen=True)
class _TakingTurns(PictureReader):
    """One worker at a time downloads from a host that publishes limits, so they hold for the cluster."""

    own: Locations

    def stamp(self, hit: Hit) -> str:
        return self.own.stamp(hit)

    def read(self, hits: Sequence[Hit]) -> Generator[tuple[Hit, bytes | BadPicture]]:
        by_host: dict[str, list[Hit]] = {}
        for hit in hits:
            by_host.setdefault(limited_host(hit.location), []).append(hit)
        yield from self.own.read(by_host.pop("", []))
        for host, some in by_host.items():
            for start in range(0, len(some), _A_TURN):
                with Lock(f"visdis-{host}"):
                    arrived = list(self.own.read(some[start : start + _A_TURN]))
                yield from arrived
