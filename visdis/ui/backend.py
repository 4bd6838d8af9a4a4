"""What all sessions of the app share: the pipeline, as its operator set it up, and the jobs."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from visdis.atomic import replacing
from visdis.export.names import safe_name
from visdis.pipeline import Pipeline
from visdis.pipeline.workspace import open_pipeline
from visdis.store import default_folder
from visdis.store.database import explained
from visdis.store.pictures import picture_id
from visdis.types import Correction, Request
from visdis.ui.jobs import Jobs

_CONTACT = "contact.txt"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def is_shared() -> bool:
    """Whether the app is served beyond this machine."""
    return st.get_option("server.address") not in _LOOPBACK


def pipeline() -> Pipeline:
    roots = _paths("VISDIS_ROOTS")
    opened = open_pipeline(
        roots=roots if roots or is_shared() else None,
        allow_private=os.environ.get("VISDIS_ALLOW_PRIVATE") == "1",
        ngram_files=_paths("VISDIS_NGRAMS"),
    )
    with suppress(OSError):
        os.environ.setdefault("VISDIS_CONTACT", (opened.store.folder / _CONTACT).read_text(encoding="utf-8"))
    return opened


def save_contact(contact: str) -> None:
    folder = pipeline().store.folder
    with explained(folder):
        (folder / _CONTACT).write_text(contact, encoding="utf-8")
    os.environ["VISDIS_CONTACT"] = contact


def operator_flags() -> list[str]:
    """The flags with which a command works as this app does. A shared app keeps its paths to itself."""
    store, options = (opened := pipeline()).store, opened.options
    flags = ["--cache", str(store.folder)] if store.folder != default_folder().resolve() else []
    flags += [word for file in options.ngram_files for word in ("--ngrams", str(file))]
    return [] if is_shared() else flags + ["--allow-private"] * options.allow_private


def jobs() -> Jobs:
    return _jobs(pipeline().store.folder)


def session_id() -> str:
    return str(st.session_state.setdefault("session_id", uuid.uuid4().hex))


def corrections(source: str, keyword: str) -> tuple[Correction, ...]:
    return _corrections(source, keyword, store_stamp())


def store_stamp() -> tuple[Path, int]:
    """Changes whenever any process writes to the store, and costs far less than opening it."""
    database = pipeline().store.database
    return database, database.stat().st_mtime_ns if database.exists() else 0


@st.cache_data(ttl=3, show_spinner=False)
def source_version(source: str) -> str:
    return pipeline().source(source).version()


def save_upload(upload: UploadedFile) -> Path:
    """In a folder of its own, which is all that a table in it may read."""
    data, uploads = upload.getvalue(), pipeline().store.uploads
    name = Path(upload.name)
    path = (
        uploads
        / picture_id(data)[:16]
        / (safe_name(name.stem) + (name.suffix.lower() if name.suffix[1:].isalnum() else ""))
    )
    if not path.exists():
        with explained(uploads.parent), replacing(path) as draft:
            draft.write_bytes(data)
    return path


@st.cache_resource(show_spinner=False)
def _jobs(cache: Path) -> Jobs:
    return Jobs()


@st.cache_resource(max_entries=64, show_spinner=False)
def _corrections(source: str, keyword: str, stamp: tuple[Path, int]) -> tuple[Correction, ...]:
    return pipeline().corrected(Request(keyword, source)).corrections


def _paths(variable: str) -> tuple[Path, ...]:
    return tuple(Path(part) for part in os.environ.get(variable, "").split(os.pathsep) if part)
