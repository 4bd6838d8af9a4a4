"""The pipeline and the stores, as the app's operator set them up.

A public app has the operator's store, which all visitors share for the operator's own sources, and one for each
visitor, which takes their corrections and whatever else they bring.
"""

import os
import uuid
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import ParamSpec, TypeVar

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from visdis.atomic import replacing
from visdis.environment import paths_in
from visdis.errors import VisdisError
from visdis.evaluation.ranges import Analyses
from visdis.export.names import safe_name
from visdis.model.arrays import Arrays
from visdis.packs.archive import SUFFIX
from visdis.params import LAYOUTS
from visdis.pipeline import Pipeline
from visdis.sources.base import SourceOptions
from visdis.sources.files.pack import Pack
from visdis.sources.files.sample import SAMPLE, Sample
from visdis.sources.web import is_web
from visdis.store import Store, cache_folder, default_folder
from visdis.store.computed import steps_in_memory
from visdis.store.database import explained
from visdis.types import Correction, Request, picture_id
from visdis.ui.shared import access
from visdis.ui.shared.jobs import Jobs

P = ParamSpec("P")
T = TypeVar("T")

_CONTACT = "contact.txt"
_UPLOAD = "upload:"  # in a link, for the folder of this user's uploads


def _once_a_redraw(function: Callable[P, T]) -> Callable[P, T]:
    """A page asks for these dozens of times, which took half of a redraw."""

    def remembered(*arguments: P.args, **options: P.kwargs) -> T:
        known, key = st.session_state.setdefault("backend", {}), (function, arguments, *options.items())
        return known[key] if key in known else known.setdefault(key, function(*arguments, **options))

    return remembered


def begin_redraw() -> None:
    st.session_state["backend"] = {}


@_once_a_redraw
def pipeline() -> Pipeline:
    """For what the URL names."""
    return _open(own=False)


def own_pipeline() -> Pipeline:
    """On the store that takes this user's own things."""
    return _open(own=True)


def _open(*, own: bool) -> Pipeline:
    public, roots, layout = access.is_public(), paths_in("VISDIS_ROOTS"), st.query_params.get("layout", "")
    cache = cache_folder()
    if public and any(cache.is_relative_to(root.resolve()) for root in roots):
        raise VisdisError("The cache lies within a folder that visitors may read. The operator must move it.")
    visitors = access.visitor_folder(cache, jobs()) if public else cache
    options = SourceOptions(
        visitors / "uploads",
        roots=roots if roots or access.is_shared() else None,
        layout=layout if layout in LAYOUTS else "auto",
        use_keys=access.may("keys"),
        max_unpacked_bytes=access.MOST_KEPT // 2 if public else None,
        allow_private=os.environ.get("VISDIS_ALLOW_PRIVATE") == "1",
        ngram_files=paths_in("VISDIS_NGRAMS"),
        lexicon_files=paths_in("VISDIS_LEXICONS"),
        llm_url=os.environ.get("VISDIS_LLM_URL", ""),
        llm_model=os.environ.get("VISDIS_LLM_MODEL", ""),
        own_sources=packs(),
    )
    lent = public and not own and _is_operators(options)
    store = Store(cache if lent else visitors)
    if lent or (not own and st.query_params.get("source", default_source()) in (SAMPLE, *options.own_sources)):
        store.computed.held = _held_steps(cache)
    with suppress(OSError):
        os.environ.setdefault("VISDIS_CONTACT", (cache / _CONTACT).read_text(encoding="utf-8"))
    return Pipeline(store, options, keeps_history=not lent)


def packs() -> dict[str, Pack]:
    """The operator's, by their sources' names. A shared app keeps their paths to itself."""
    files = (
        file
        for path in paths_in("VISDIS_PACKS")
        for file in (sorted(path.glob(f"*{SUFFIX}")) if path.is_dir() else [path])
    )
    opened: dict[str, Pack] = {}
    for file in files:
        name = file.name if access.is_shared() else str(file.resolve())
        with suppress(OSError, VisdisError):  # `visdis app` has named the fault, and the other packs still serve
            opened.setdefault(name, Pack(file, name))
    return opened


def default_source() -> str:
    return next(iter(packs()), SAMPLE)


def save_contact(contact: str) -> None:
    with explained(folder := cache_folder()):
        (folder / _CONTACT).write_text(contact, encoding="utf-8")
    os.environ["VISDIS_CONTACT"] = contact


def operator_flags() -> list[str]:
    """The flags with which a command works as this app does. A shared app keeps its paths to itself."""
    store, options = (opened := pipeline()).store, opened.options
    flags = ["--cache", str(store.folder)] if store.folder != default_folder().resolve() else []
    flags += [word for file in options.ngram_files for word in ("--ngrams", str(file))]
    flags += [word for file in options.lexicon_files for word in ("--lexicon", str(file))]
    for flag, value in (("--llm", options.llm_url), ("--llm-model", options.llm_model)):
        if value:
            flags += [flag, value]
    flags = [] if access.is_shared() else flags + ["--allow-private"] * options.allow_private
    return flags + ["--layout", options.layout] * (options.layout != "auto")


@_once_a_redraw
def jobs() -> Jobs:
    return _jobs(cache_folder(), access.is_public())


@st.cache_resource(max_entries=3, show_spinner=False)
def analyses(store: Path, subject: tuple[str, str], version: str) -> Analyses:
    """Those that the sliders' bands were worked out from, which then make the sliders quick."""
    return {}


def session_id() -> str:
    return str(st.session_state.setdefault("session_id", uuid.uuid4().hex))


def own_store() -> Store:
    return own_pipeline().store


def corrections(source: str, keyword: str) -> tuple[Correction, ...]:
    """A visitor's come after the operator's, which have no id, as they are not the visitor's to undo."""
    opened = pipeline()
    if not (access.is_public() and _is_served(source, opened.options)):
        return _corrections(source, keyword, stamp(opened.store), opened)
    shared = Store(cache_folder())
    stored = _corrections(source, keyword, stamp(shared), replace(opened, store=shared))
    own = stamp(store := own_store())
    return (*(replace(each, id=0) for each in stored), *(_visitors(source, keyword, own, store) if own[1] else ()))


def stamp(store: Store) -> tuple[Path, int]:
    """Changes whenever any process writes to the store, and costs far less than opening it."""
    return store.database, store.database.stat().st_mtime_ns if store.database.exists() else 0


@_once_a_redraw
def source_version(source: str) -> str:
    opened = pipeline()
    return _version(source, opened.options.layout, opened.options.unpack_to, opened)


def save_upload(upload: UploadedFile) -> Path:
    """In a folder of its own, which is all that a table in it may read."""
    store, data, name = own_store(), upload.getvalue(), Path(upload.name)
    suffix = "".join(each for each in name.suffixes[-2 if name.stem.endswith(".tar") else -1 :] if each[1:].isalnum())
    path = store.uploads / picture_id(data)[:16] / (safe_name(name.stem.removesuffix(".tar")) + suffix.lower())
    if not path.exists():
        if access.is_public() and (len(data) > access.MOST_UPLOADED or store.upkeep.size() > access.MOST_KEPT):
            raise VisdisError(
                f"A visitor may upload files of up to {access.MOST_UPLOADED // 10**6} MB, "
                f"and keep {access.MOST_KEPT // 10**6} MB in all."
            )
        with explained(store.folder), replacing(path) as draft:
            draft.write_bytes(data)
    return path


def linked(path: str) -> str:
    """How a link names a path. An upload goes by its name, which tells nothing of the server."""
    return path.replace(f"{pipeline().options.unpack_to}{os.sep}", _UPLOAD)


def located(name: str) -> str:
    """The inverse of `linked`."""
    return str(pipeline().options.unpack_to / name.removeprefix(_UPLOAD)) if name.startswith(_UPLOAD) else name


def discreet(text: str) -> str:
    """Without the server's own folders, where others may read it."""
    if not access.is_shared():
        return text
    with suppress(VisdisError):  # the fault that is being reported may be the pipeline's own
        text = linked(text)
    return text.replace(str(cache_folder()), "the cache")


def _is_operators(options: SourceOptions) -> bool:
    """Whether the URL names nothing that the visitor brought."""
    url, source = st.query_params, st.query_params.get("source", default_source())
    if any(name in url for name in ("queries", "senses", "labels", "layout", "folder", "add", "not")):
        return False
    return _is_served(source, options) and (
        source != SAMPLE or url.get("keyword", "") in ("", *Sample(options).keywords())
    )


def _is_served(source: str, options: SourceOptions) -> bool:
    """Whether it is the sample, or one of the operator's packs or files."""
    if is_web(source.lower()) or source.startswith(_UPLOAD):
        return False
    real = Path(os.path.realpath(source.replace("\0", "")))
    in_roots = any(real.is_relative_to(root.resolve()) for root in options.roots or ())
    return source in (SAMPLE, *options.own_sources) or in_roots


@st.cache_resource(show_spinner=False)
def _jobs(cache: Path, public: bool) -> Jobs:
    return Jobs(heavy=24, at_once=2, most_waiting=60) if public else Jobs()


@st.cache_resource(show_spinner=False)
def _held_steps(cache: Path) -> MutableMapping[str, Arrays]:
    return steps_in_memory()


@st.cache_data(ttl=3, max_entries=200, show_spinner=False)
def _version(source: str, layout: str, uploads: Path, _pipeline: Pipeline) -> str:
    return _pipeline.source(source).version()


@st.cache_resource(max_entries=64, show_spinner=False)
def _corrections(source: str, keyword: str, stamp: tuple[Path, int], _pipeline: Pipeline) -> tuple[Correction, ...]:
    return _pipeline.corrected(Request(keyword, source)).corrections


@st.cache_resource(max_entries=64, show_spinner=False)
def _visitors(source: str, keyword: str, stamp: tuple[Path, int], _store: Store) -> tuple[Correction, ...]:
    return _store.history.corrections(source, keyword)
