"""What the doors share: a pipeline on a cache folder, and a request from a user's words."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from visdis.environment import paths_in, typed_path
from visdis.errors import VisdisError
from visdis.params import Params
from visdis.pipeline import Pipeline
from visdis.pipeline.steps import entry
from visdis.progress import Progress, silent
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.files.allowed_paths import AllowedPaths
from visdis.sources.files.folders import Folder, shown
from visdis.store import Store
from visdis.types import Hit, Request
from visdis.types.definition import definitions, with_values

StrPath = str | os.PathLike[str]


def open_pipeline(cache: StrPath | None = None, progress: Progress = silent, **options: Any) -> Pipeline:
    """`options` are those of SourceOptions."""
    store = Store(typed_path(cache) if cache else None)
    options["lexicon_files"] = options.get("lexicon_files") or paths_in("VISDIS_LEXICONS")
    chosen = SourceOptions(unpack_to=store.uploads, **options)
    entry.check_settings(chosen.lexicon_files, chosen.llm_url, chosen.llm_model)
    return Pipeline(store, chosen, progress)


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


def as_packed(source: PictureSource, request: Request) -> Request:
    """A pack's senses stand unless others are given, and what it adds or rules out comes first."""
    if not (run := source.packed(request.keyword)):
        return request
    add, not_ = run.request.add + request.add, run.request.not_ + request.not_
    return replace(request, senses=request.senses or run.request.senses, add=add, not_=not_)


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
    add: Iterable[str] = (),
    not_: Iterable[str] = (),
    **values: Any,
) -> Request:
    """With the user's stored corrections. `values` are those of Params."""
    opened = pipeline.source(os.fspath(source))
    params = Params.of(**vars(starting_params(opened, keyword, preset, deep=deep)) | values)
    path = str(typed_path(labels).expanduser().absolute()) if labels else None
    add, not_ = (with_values(texts, _path_or_words) for texts in (add, not_))
    request = Request(keyword, opened.name, params, tuple(senses), tuple(queries), path, add=add, not_=not_)
    return pipeline.corrected(as_packed(opened, request))


def _path_or_words(value: str) -> str:
    """What has a slash in it is a path even if it is not there, lest a mistyped folder pass for words."""
    is_path = value and (re.search(r"[/\\]", value) or os.path.exists(value))  # noqa: PTH110 (which raises nothing)
    return str(typed_path(value).expanduser().absolute()) if is_path else value


def most_calls(source: PictureSource, request: Request) -> int:
    """The most that a run from an empty cache may take from the quota of a metered service."""
    params = request.params
    tried = len(request.senses) or params.candidates
    fetched = len(request.senses) or min(params.top_n, tried)
    calls = source.metered_calls
    return (
        calls(params.results)
        + (tried - fetched) * calls(params.probes)
        + (fetched + len(definitions(request.add))) * calls(max(params.pictures, params.collect))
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
