"""The pipeline, the stores and the job pool, as the app's operator set them up.

A public app has two kinds of store. All visitors share the operator's, for the operator's own sources. Each visitor
also has one of their own, which takes their corrections and whatever else they bring.
"""

import os
import threading
import uuid
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

import streamlit as st
from cachetools import LRUCache, TTLCache, cached
from streamlit.runtime.uploaded_file_manager import UploadedFile

from visdis.atomic import replacing
from visdis.environment import paths_in
from visdis.errors import VisdisError
from visdis.evaluation.ranges import Analyses
from visdis.export.names import safe_name
from visdis.library.index import FolderIndex
from visdis.model.arrays import Arrays
from visdis.packs.archive import SUFFIX
from visdis.params import LAYOUTS
from visdis.pipeline import Pipeline
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.files.pack import Pack
from visdis.sources.files.sample import SAMPLE, Sample
from visdis.sources.web import is_web
from visdis.store import Store, cache_folder, default_folder
from visdis.store.computed import steps_in_memory
from visdis.store.database import explained
from visdis.types import Correction, Request, picture_id
from visdis.ui.shared import access, query_string
from visdis.ui.shared.jobs import Jobs

P = ParamSpec("P")
T = TypeVar("T")

UPLOAD_PREFIX = "upload:"  # stands in a link for the folder of this user's uploads
_CONTACT_FILE = "contact.txt"
_VISITORS_OWN_SETTINGS = ("queries", "senses", "labels", "layout", "folder", "add", "not")


def cached_for_one_redraw(function: Callable[P, T]) -> Callable[P, T]:
    """Cache a function until the session's next redraw. Without this, its dozens of calls take half of a redraw."""

    @wraps(function)
    def cached_function(*arguments: P.args, **options: P.kwargs) -> T:
        values = st.session_state.setdefault("backend", {})
        key = (function, arguments, *options.items())
        if key not in values:
            values[key] = function(*arguments, **options)
        return values[key]

    return cached_function


def begin_redraw() -> None:
    st.session_state["backend"] = {}


@cached_for_one_redraw
def pipeline() -> Pipeline:
    """Return the pipeline for the run that the URL names."""
    options = _source_options()
    uses_shared_store = access.is_public() and _names_only_operators_things(options)
    store = Store(cache_folder() if uses_shared_store else _own_folder())
    source = query_string.last_value("source", default_source())
    if uses_shared_store or source in (SAMPLE, *options.own_sources):
        store.computed.held = _steps_in_memory(cache_folder())
    with suppress(OSError):
        os.environ.setdefault("VISDIS_CONTACT", (cache_folder() / _CONTACT_FILE).read_text(encoding="utf-8"))
    return Pipeline(store, options, keeps_history=not uses_shared_store)


@cached_for_one_redraw
def source(spec: str) -> PictureSource:
    return pipeline().source(spec)


def own_pipeline() -> Pipeline:
    """Return the pipeline on the store that takes this user's own things."""
    options = _source_options()
    return Pipeline(Store(_own_folder()), options)


def own_store() -> Store:
    return own_pipeline().store


def _own_folder() -> Path:
    if access.is_public():
        return access.visitor_folder(cache_folder(), jobs())
    return cache_folder()


def _source_options() -> SourceOptions:
    is_public = access.is_public()
    roots = paths_in("VISDIS_ROOTS")
    if is_public and any(cache_folder().is_relative_to(root.resolve()) for root in roots):
        raise VisdisError("The cache lies within a folder that visitors may read. The operator must move it.")
    layout = query_string.last_value("layout")
    return SourceOptions(
        _own_folder() / "uploads",
        roots=roots if roots or access.is_shared() else None,
        layout=layout if layout in LAYOUTS else "auto",
        use_keys=access.may("keys"),
        max_unpacked_bytes=access.MAX_VISITOR_BYTES // 2 if is_public else None,
        allow_private=os.environ.get("VISDIS_ALLOW_PRIVATE") == "1",
        ngram_files=paths_in("VISDIS_NGRAMS"),
        lexicon_files=paths_in("VISDIS_LEXICONS"),
        llm_url=os.environ.get("VISDIS_LLM_URL", ""),
        llm_model=os.environ.get("VISDIS_LLM_MODEL", ""),
        own_sources=packs(),
    )


def _names_only_operators_things(options: SourceOptions) -> bool:
    """Return whether the URL names nothing that the visitor brought."""
    if query_string.parameters().keys() & _VISITORS_OWN_SETTINGS:
        return False
    source = query_string.last_value("source", default_source())
    if source == SAMPLE:
        return query_string.last_value("keyword") in ("", *Sample(options).keywords())
    return _is_operators_source(source, options)


def _is_operators_source(source: str, options: SourceOptions) -> bool:
    """Return whether a source is the sample, or one of the operator's packs or files."""
    if is_web(source.lower()) or source.startswith(UPLOAD_PREFIX):
        return False
    if source in (SAMPLE, *options.own_sources):
        return True
    real_path = Path(os.path.realpath(source.replace("\0", "")))
    return any(real_path.is_relative_to(root.resolve()) for root in options.roots or ())


def packs() -> dict[str, Pack]:
    """Return the operator's packs by their names as sources. A shared app keeps their paths to itself."""
    files = []
    for path in paths_in("VISDIS_PACKS"):
        files += sorted(path.glob(f"*{SUFFIX}")) if path.is_dir() else [path]
    opened: dict[str, Pack] = {}
    for file in files:
        name = file.name if access.is_shared() else str(file.resolve())
        with suppress(OSError, VisdisError):  # `visdis app` has named the fault, and the other packs still serve
            opened.setdefault(name, Pack(file, name))
    return opened


def default_source() -> str:
    return next(iter(packs()), SAMPLE)


def save_contact(contact: str) -> None:
    """Keep the address that Wikimedia is sent, for this and later starts of the app."""
    folder = cache_folder()
    with explained(folder):
        (folder / _CONTACT_FILE).write_text(contact, encoding="utf-8")
    os.environ["VISDIS_CONTACT"] = contact


def operator_flags() -> list[str]:
    """Return the flags with which a command works as this app does. A shared app keeps its paths to itself."""
    store, options = pipeline().store, pipeline().options
    layout = [] if options.layout == "auto" else ["--layout", options.layout]
    if access.is_shared():
        return layout
    flags = []
    if store.folder != default_folder().resolve():
        flags += ["--cache", str(store.folder)]
    for file in options.ngram_files:
        flags += ["--ngrams", str(file)]
    for file in options.lexicon_files:
        flags += ["--lexicon", str(file)]
    if options.llm_url:
        flags += ["--llm", options.llm_url]
    if options.llm_model:
        flags += ["--llm-model", options.llm_model]
    if options.allow_private:
        flags.append("--allow-private")
    return flags + layout


@cached_for_one_redraw
def jobs() -> Jobs:
    """Return the job pool that all sessions share."""
    return jobs_of(cache_folder(), access.is_public())


@cached(cache={}, lock=threading.Lock())
def jobs_of(cache_folder: Path, is_public: bool) -> Jobs:
    """Return the job pool of one cache. A public app's is smaller, to bound its memory."""
    pool = Jobs(max_large=24, threads=2, max_queued=60) if is_public else Jobs()
    # Python waits for an executor's threads before it runs `atexit`. This is the hook that runs earlier.
    threading._register_atexit(pool.cancel_all)  # type: ignore[attr-defined]
    return pool


@lru_cache(maxsize=3)
def analyses(store: Path, subject: tuple[str, str], source_version: str) -> Analyses:
    """Return the analyses that the sliders' bands have computed for a search, which then make the sliders quick."""
    return {}


@cache
def _steps_in_memory(cache_folder: Path) -> MutableMapping[str, Arrays]:
    return steps_in_memory()


def session_id() -> str:
    return str(st.session_state.setdefault("session_id", uuid.uuid4().hex))


def corrections(source: str, keyword: str) -> tuple[Correction, ...]:
    """Return the corrections that apply to a run. A visitor's own come after the operator's."""
    opened = pipeline()
    if not (access.is_public() and _is_operators_source(source, opened.options)):
        return _stored_corrections(opened, source, keyword)
    operators = _stored_corrections(replace(opened, store=Store(cache_folder())), source, keyword)
    fixed = tuple(replace(correction, id=0) for correction in operators)  # without an id, no visitor can undo one
    store = own_store()
    if not store.database.exists():
        return fixed
    return fixed + _visitors_corrections(store, source, keyword)


def store_version(store: Store) -> tuple[Path, int]:
    """Return a value that changes whenever any process writes to a store. It costs far less than opening the store."""
    if not store.database.exists():
        return store.database, 0
    return store.database, store.database.stat().st_mtime_ns


@cached(LRUCache(64), key=lambda opened, *subject: (store_version(opened.store), subject), lock=threading.Lock())
def _stored_corrections(opened: Pipeline, source: str, keyword: str) -> tuple[Correction, ...]:
    return opened.corrected(Request(keyword, source)).corrections


@cached(LRUCache(64), key=lambda store, *subject: (store_version(store), subject), lock=threading.Lock())
def _visitors_corrections(store: Store, source: str, keyword: str) -> tuple[Correction, ...]:
    return store.history.corrections(source, keyword)


@cached_for_one_redraw
def source_version(source: str) -> str:
    """Return a value that changes within three seconds of a change to a source's files or its indexing."""
    return _source_version(pipeline(), source) + FolderIndex(pipeline().store.indexes, source).unfinished


@cached(
    TTLCache(200, ttl=3),
    key=lambda opened, source: (source, opened.options.layout, opened.options.unpack_to),
    lock=threading.Lock(),
)
def _source_version(opened: Pipeline, source: str) -> str:
    return opened.source(source).version()


def save_upload(upload: UploadedFile) -> Path:
    """Save an upload in a folder of its own, which is all that a table in it may read, and return its path."""
    store, data = own_store(), upload.getvalue()
    path = store.uploads / picture_id(data)[:16] / _safe_file_name(Path(upload.name))
    if path.exists():
        return path
    if access.is_public() and (len(data) > access.MAX_UPLOAD_BYTES or store.upkeep.size() > access.MAX_VISITOR_BYTES):
        raise VisdisError(
            f"A visitor may upload files of up to {access.MAX_UPLOAD_BYTES // 10**6} MB, "
            f"and keep {access.MAX_VISITOR_BYTES // 10**6} MB in all."
        )
    with explained(store.folder), replacing(path) as temporary:
        temporary.write_bytes(data)
    return path


def _safe_file_name(name: Path) -> str:
    suffixes = name.suffixes[-2:] if name.stem.endswith(".tar") else name.suffixes[-1:]
    suffix = "".join(each for each in suffixes if each[1:].isalnum())
    return safe_name(name.stem.removesuffix(".tar")) + suffix.lower()


def path_to_link(path: str) -> str:
    """Return a path as a link names it. An upload goes by its name, which tells nothing of the server."""
    return path.replace(f"{pipeline().options.unpack_to}{os.sep}", UPLOAD_PREFIX)


def link_to_path(name: str) -> str:
    """Return the path that a link names. This is the inverse of `path_to_link`."""
    if name.startswith(UPLOAD_PREFIX):
        return str(pipeline().options.unpack_to / name.removeprefix(UPLOAD_PREFIX))
    return name


def without_server_paths(text: str) -> str:
    """Return a text without the server's own folders, if others may read it."""
    if not access.is_shared():
        return text
    with suppress(VisdisError):  # the fault that is being reported may be the pipeline's own
        text = path_to_link(text)
    return text.replace(str(cache_folder()), "the cache")
