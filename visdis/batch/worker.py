"""The task that runs one keyword on a Dask worker, as far as the driver's searches allow."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZipFile

from distributed import get_worker

from visdis.batch.answers import Answers, ReplayedSource
from visdis.batch.outcome import Outcome, failure, run_keyword
from visdis.batch.pace import cluster_turn
from visdis.corpus.fetchers import Fetchers
from visdis.corpus.search import Searcher, SearchesNeeded
from visdis.encoders import Encoders
from visdis.errors import VisdisError
from visdis.pipeline import Pipeline
from visdis.pipeline.packing import write_pack
from visdis.pipeline.stages import Stages
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.locations import Locations
from visdis.store import Store
from visdis.types import Request, Result

_SHARED_VARIABLES = ("VISDIS_CONTACT", "VISDIS_OFFLINE", "VISDIS_PRECISION")  # workers take these from the driver
# A worker outlives a driver, and goes back to these values for one that sets none.
_WORKERS_OWN_VALUES = {name: os.environ.get(name, "") for name in _SHARED_VARIABLES}


@dataclass(frozen=True)
class Job:
    """What all the tasks of one keyword are told. It holds no API key."""

    request: Request
    allow_private: bool
    exporting: bool
    environment: Mapping[str, str]


class Unfinished(NamedTuple):
    """The result of a task that needs more searches."""

    needed: SearchesNeeded
    store: bytes  # a zip of the task's store, so that the next task downloads and embeds nothing again


class Finished(NamedTuple):
    """The result of a keyword's last task."""

    outcome: Outcome
    pack: bytes = b""  # of the run, unless it failed


def shared_environment() -> dict[str, str]:
    """Return the driver's environment variables that its workers need."""
    return {name: os.environ[name] for name in _SHARED_VARIABLES if name in os.environ}


def use_environment(environment: Mapping[str, str]) -> None:
    """Give this worker the driver's environment variables."""
    os.environ.update({**_WORKERS_OWN_VALUES, **environment})


def run_job(job: Job, answers: Answers, previous: Finished | Unfinished | None) -> Finished | Unfinished:
    """Run one keyword in a temporary store, which starts as the previous task left it. The models stay loaded."""
    if isinstance(previous, Finished):  # Dask ran it again after a worker's death, and this time it needed no search
        return previous
    use_environment(job.environment)
    with TemporaryDirectory(dir=get_worker().local_directory) as name:
        folder = Path(name)
        if previous:
            ZipFile(BytesIO(previous.store)).extractall(folder)
        pipeline = _open_pipeline(job, answers, Store(folder))
        try:
            return _run_and_pack(job, pipeline)
        except SearchesNeeded as needed:
            # A new error, because the traceback of the old one holds the whole run.
            return Unfinished(SearchesNeeded(needed.queries, needed.limit), _zipped(folder))


def _open_pipeline(job: Job, answers: Answers, store: Store) -> Pipeline:
    """Return a pipeline that has the driver's answers, and raises SearchesNeeded for any other search."""
    name = job.request.source
    source = ReplayedSource(name, answers)
    source.store_pages(store, job.request.keyword)
    options = SourceOptions(
        store.uploads, allow_private=job.allow_private, own_sources={name: source}, ask_for_entry=source.entry
    )
    return _ResumingPipeline(store, options, make_fetchers=_paced_fetchers)


def _paced_fetchers(source: PictureSource, backbone: str, options: SourceOptions, encoders: Encoders) -> Fetchers:
    """Return fetchers whose downloads take turns with those of the other workers."""
    files = Locations(options.allow_private, partial(cluster_turn, get_worker()))
    return Fetchers(Searcher, files, files, encoders)


class _ResumingPipeline(Pipeline):
    def run(self, request: Request) -> Result:
        """Run without retrying the previous task's failed downloads, which might lead to other, further searches."""
        return Stages(self, request).result


def _run_and_pack(job: Job, pipeline: Pipeline) -> Finished:
    outcome = run_keyword(pipeline, job.request, exporting=job.exporting)
    if outcome.row.error:
        return Finished(outcome)
    pack = pipeline.store.folder / "run.visdis"
    try:
        write_pack(pipeline, [job.request], pack, whole_range=False, for_store=True)
    except VisdisError as error:
        return Finished(failure(job.request.keyword, error))
    return Finished(outcome, pack.read_bytes())


def _zipped(folder: Path) -> bytes:
    buffer = BytesIO()
    with ZipFile(buffer, "w") as archive:
        for path in folder.rglob("*"):
            archive.write(path, path.relative_to(folder))
    return buffer.getvalue()
