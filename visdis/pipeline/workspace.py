"""What the doors share: a pipeline on a cache folder, and a request from a user's words."""

import os
from collections.abc import Iterable
from typing import Any

from visdis.environment import typed_path
from visdis.errors import VisdisError
from visdis.params import Params
from visdis.pipeline import Pipeline
from visdis.progress import Progress, silent
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.files.allowed_paths import AllowedPaths
from visdis.sources.files.folders import Folder, shown
from visdis.store import Store
from visdis.types import Hit, Request

StrPath = str | os.PathLike[str]


def open_pipeline(cache: StrPath | None = None, progress: Progress = silent, **options: Any) -> Pipeline:
    """`options` are those of SourceOptions."""
    store = Store(typed_path(cache) if cache else None)
    return Pipeline(store, SourceOptions(unpack_to=store.uploads, **options), progress)


def starting_preset(source: PictureSource, *, deep: bool = False) -> str:
    """A live source starts with a quick pass."""
    return "quick" if source.live and not deep else "default"


def starting_params(source: PictureSource, keyword: str, preset: str | None = None, *, deep: bool = False) -> Params:
    """What the user's settings are changes to. A pack starts as it was packed, and keeps what it cannot change."""
    if not (run := source.packed(Request(keyword).keyword)):
        return Params.of(preset or starting_preset(source, deep=deep))
    return run.request.params.but(
        **{name: v for name, v in Params.of(preset or "default").changes().items() if not run.span(name)}
    )


def starting_senses(source: PictureSource, keyword: str) -> tuple[str, ...]:
    return run.request.senses if (run := source.packed(Request(keyword).keyword)) else ()


def make_request(
    pipeline: Pipeline,
    keyword: str,
    source: StrPath = "sample",
    *,
    preset: str | None = None,
    deep: bool = False,
    senses: Iterable[str] = (),
    queries: Iterable[str] = (),
    labels: StrPath | None = None,
    **values: Any,
) -> Request:
    """With the user's stored corrections. `values` are those of Params."""
    opened = pipeline.source(os.fspath(source))
    params = Params.of(**vars(starting_params(opened, keyword, preset, deep=deep)) | values)
    senses = tuple(filter(str.strip, senses)) or starting_senses(opened, keyword)
    path = str(typed_path(labels).expanduser().absolute()) if labels else None
    return pipeline.corrected(Request(keyword, opened.name, params, senses, tuple(queries), path))


def most_calls(source: PictureSource, request: Request) -> int:
    """The most that a run from an empty cache may take from the quota of a metered service."""
    params = request.params
    tried = len(request.senses) or params.candidates
    fetched = len(request.senses) or min(params.top_n, tried)
    calls = source.metered_calls
    return (
        calls(params.results)
        + (tried - fetched) * calls(params.probes)
        + fetched * calls(max(params.pictures, params.collect))
    )


def local_hits(paths: Iterable[StrPath]) -> list[Hit]:
    """The named files, and the pictures in the named folders."""
    hits = []
    for path in map(typed_path, paths):
        if not path.exists():
            raise VisdisError(f"There is no file or folder {path}.")
        files = Folder(path, AllowedPaths(None)).pictures if path.is_dir() else [path]
        hits += [Hit(shown(str(file)), str(file.absolute())) for file in files]
    return hits


def cost_notice(source: PictureSource, calls: int) -> str:
    allowed, period = source.quota()
    notice = f"This may cost up to {calls} calls of your {source.name} quota, less what is already stored."
    if calls > allowed:
        notice += f" The quota is {allowed:,} {period}, so the run may stop early. It goes on when you run it again."
    return notice
