"""What the app, the command line and the API share: opening a pipeline, making a request, and stating its cost."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from visdis.corpus.builder import MAX_WEB_SEARCHES, method_of
from visdis.corpus.definitions import searches_of
from visdis.corpus.entry import check_settings
from visdis.environment import paths_in, typed_path
from visdis.errors import VisdisError
from visdis.model.matches import MIN_PICTURES_PER_QUERY
from visdis.params import Params
from visdis.pipeline import Pipeline
from visdis.progress import Progress, silent
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.files.allowed_paths import AllowedPaths
from visdis.sources.files.folders import Folder, shown
from visdis.store import Store
from visdis.types import Hit, Request
from visdis.types.definition import definitions, with_values

StrPath = str | os.PathLike[str]


def open_pipeline(cache: StrPath | None = None, progress: Progress = silent, **options: Any) -> Pipeline:
    """Return a pipeline on a cache folder. `options` are the fields of SourceOptions."""
    store = Store(typed_path(cache) if cache else None)
    options["lexicon_files"] = options.get("lexicon_files") or paths_in("VISDIS_LEXICONS")
    chosen = SourceOptions(unpack_to=store.uploads, **options)
    check_settings(chosen.lexicon_files, chosen.llm_url, chosen.llm_model)
    return Pipeline(store, chosen, progress)


def starting_preset(source: PictureSource, *, deep: bool = False) -> str:
    """Return the name of a source's preset. A web source starts with a quick pass."""
    return "quick" if source.live and not deep else "default"


def starting_params(source: PictureSource, keyword: str, preset: str | None = None, *, deep: bool = False) -> Params:
    """Return the parameters that the user's settings change: the source's own, with a preset where it allows that."""
    keyword = Request(keyword).keyword
    limited = source.limits(keyword).spans
    preset_values = Params.of(preset or starting_preset(source, deep=deep)).changes()
    allowed = {name: value for name, value in preset_values.items() if name not in limited}
    return source.starting_request(keyword).params.but(**allowed)


def with_starting_senses(source: PictureSource, request: Request) -> Request:
    """Return the request with what the source adds or rules out, and with its senses unless others are given."""
    start = source.starting_request(request.keyword)
    return replace(
        request, senses=request.senses or start.senses, add=start.add + request.add, not_=start.not_ + request.not_
    )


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
    """Return a request with the user's stored corrections. `values` are the fields of Params."""
    opened = pipeline.source(os.fspath(source))
    defaults = starting_params(opened, keyword, preset, deep=deep)
    request = Request(
        keyword,
        opened.name,
        Params.of(**vars(defaults) | values),
        tuple(senses),
        tuple(queries),
        labels=_absolute(labels) if labels else None,
        add=with_values(add, _path_or_words),
        not_=with_values(not_, _path_or_words),
    )
    return pipeline.corrected(with_starting_senses(opened, request))


def _absolute(path: StrPath) -> str:
    return str(typed_path(path).expanduser().absolute())


def _path_or_words(value: str) -> str:
    """Return a path made absolute, or words as they are."""
    # A value with a slash is a path even if it is not there, so that a mistyped folder does not pass for words.
    is_path = re.search(r"[/\\]", value) or os.path.exists(value)  # noqa: PTH110 (which raises nothing)
    return _absolute(value) if is_path else value


def most_searches(request: Request) -> int:
    """Return for how many candidate queries a web source may be searched."""
    if request.senses:
        return len(request.senses)
    candidates = max(request.params.candidates, len(request.queries))
    if not method_of(request).reads_text:
        return candidates
    return min(candidates, len(request.queries) + len(request.forced) + MAX_WEB_SEARCHES)


def most_calls(source: PictureSource, request: Request, *, whole_range: bool = False) -> int:
    """Return how many calls a run from an empty cache, with its export, may take from a metered service's quota.

    With `whole_range`, every searched query may be among the top N, as when a pack holds the sliders' whole range.
    """
    params, calls = request.params, source.metered_calls
    searched = most_searches(request)
    compared = searched
    if not (whole_range or request.senses):
        compared = min(searched, params.top_n + len(request.forced))
    added = sum(len(searches_of(request.keyword, definition)) for definition in definitions(request.add))
    return (
        calls(max(params.results, params.collect))
        + (searched - compared) * calls(max(params.probes, MIN_PICTURES_PER_QUERY))
        + (compared + added) * calls(max(params.pictures, params.collect))
    )


def local_hits(paths: Iterable[StrPath]) -> list[Hit]:
    """Return a hit for each named file, and for each picture in the named folders."""
    hits = []
    for path in map(typed_path, paths):
        if not path.exists():
            raise VisdisError(f"There is no file or folder {path}.")
        files = Folder(path, AllowedPaths(None)).pictures if path.is_dir() else [path]
        hits += [Hit(shown(str(file)), str(file.absolute())) for file in files]
    return hits


def cost_notice(source: PictureSource, calls: int) -> str:
    """Return a notice of how many calls a run may cost, and of whether the quota allows them."""
    allowed, period = source.quota()
    notice = f"This may cost up to {calls} calls of your {source.name} quota, less what is already stored."
    if calls > allowed:
        notice += f" The quota is {allowed:,} {period}, so the run may stop early. It goes on when you run it again."
    return notice
