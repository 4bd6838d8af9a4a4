"""A folder as a search engine: indexing it in the background, and its main subjects."""

import threading
import time
from base64 import b64encode
from dataclasses import replace
from pathlib import Path

import streamlit as st
from cachetools import LRUCache, cached

from visdis.encoders.hardware import has_torch
from visdis.errors import BadPicture, VisdisError
from visdis.images.decode import compact, decode, encode
from visdis.library.index import FolderIndex
from visdis.library.indexer import STEP
from visdis.pipeline import Pipeline
from visdis.pipeline.library import PictureFolder
from visdis.sources.base import PictureSource
from visdis.sources.files.local import Local
from visdis.sources.locations import Locations
from visdis.types import Hit
from visdis.ui.shared import access, backend, url
from visdis.ui.shared.text import count, plain, section

_THUMBNAILS = 4  # of each subject
_THUMBNAIL_SIDE = 144
_SUBJECT_WIDTH = 300


class _Stopped(Exception):
    """The user has stopped the indexing."""


class _Indexing:
    """Indexes one folder in a thread of its own, which goes on when the page is left."""

    def __init__(self, pipeline: Pipeline, source: str) -> None:
        self.step = "Listing the pictures"
        self.done = self.total = 0
        self.error = ""
        self.stop = threading.Event()
        self._first: tuple[float, int] | None = None  # the time and the count once the model had answered
        folder = PictureFolder(replace(pipeline, progress=self._report), source)
        self.thread = threading.Thread(target=self._run, args=(folder,), name="visdis-indexing")
        # Python waits for threads before it runs `atexit`. This is the hook that runs earlier.
        threading._register_atexit(self.stop.set)  # type: ignore[attr-defined]
        self.thread.start()

    def _run(self, folder: PictureFolder) -> None:
        try:
            folder.build_index()
        except _Stopped:
            pass
        except VisdisError as error:
            self.error = str(error)

    def _report(self, step: str, done: int, total: int) -> None:
        if self.stop.is_set():
            raise _Stopped
        if self._first is None and self.total and done > self.done:
            self._first = (time.monotonic(), done)
        self.step, self.done, self.total = step, done, total

    def describe(self) -> str:
        """Return how far it has come, and the time left at the pace so far."""
        if self.step != STEP:
            return self.step
        text = f"Indexed {self.done:,} of {self.total:,} pictures."
        if self._first and self.done > self._first[1]:
            started, done_then = self._first
            seconds = (time.monotonic() - started) / (self.done - done_then) * (self.total - self.done)
            text += f" About {count(max(round(seconds / 60), 1), 'minute')} left."
        return f"{text} You can search them already."


_indexings: dict[tuple[Path, str], _Indexing] = {}  # by cache and source, so that every session sees the same one


def show(source: PictureSource, *, has_keyword: bool) -> None:
    """Show how far a folder is indexed. With no keyword, offer to index it, or end the page with its subjects."""
    if not (isinstance(source, Local) and has_torch()) or access.is_public():  # a visitor could occupy it for hours
        return
    pipeline = backend.pipeline()
    indexing = _indexings.get((pipeline.store.folder, source.name))
    if indexing and indexing.thread.is_alive():
        _show_progress(indexing)
        if not has_keyword:
            st.stop()
        return
    if indexing and indexing.error:
        st.error(plain(backend.without_server_paths(indexing.error)))
    index = FolderIndex(pipeline.store.indexes, source.name)
    if has_keyword and not index.unfinished:
        return
    contents = _contents(pipeline, source.name, backend.source_version(source.name)) if index.exists() else None
    label = "Index this folder, to search it for any word"
    if contents:
        label = "Resume indexing" if index.unfinished else "Index new pictures"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(label, icon=":material/manage_search:", on_click=_start, args=(pipeline, source.name))
        if contents:
            st.caption(contents[0], width="content")
    if contents and not has_keyword:
        _show_subjects(contents[1])
        st.stop()


def _start(pipeline: Pipeline, source: str) -> None:
    key = (pipeline.store.folder, source)
    if key not in _indexings or not _indexings[key].thread.is_alive():
        _indexings[key] = _Indexing(pipeline, source)
    url.update(layout="pictures")  # or the names of albums would be taken for queries


@st.fragment(run_every=1)
def _show_progress(indexing: _Indexing) -> None:
    if not indexing.thread.is_alive():
        _contents.cache_clear()
        url.redraw_from_tick()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(min(indexing.done / max(indexing.total, 1), 1.0), plain(indexing.describe()))
        st.button("Stop indexing", on_click=indexing.stop.set, disabled=indexing.stop.is_set())


def _show_subjects(thumbnails_by_name: dict[str, tuple[int, str]]) -> None:
    if not thumbnails_by_name:
        return
    section("What this folder holds", "Choose a subject, or type any word.")
    with st.container(horizontal=True):
        for name, (pictures, thumbnails) in thumbnails_by_name.items():
            with st.container(width=_SUBJECT_WIDTH, gap="xsmall"):
                st.html(f'<div style="display:flex;gap:4px">{thumbnails}</div>')
                settings = {"keyword": name, "layout": "pictures"}
                st.button(plain(f"{name} ({pictures:,})"), width="stretch", on_click=url.update, kwargs=settings)


@cached(LRUCache(4), key=lambda pipeline, *source: (pipeline.store.folder, source), lock=threading.Lock())
def _contents(pipeline: Pipeline, source: str, version: str) -> tuple[str, dict[str, tuple[int, str]]]:
    """Return a sentence on how much is indexed, and each subject's number of pictures with the HTML of a few."""
    with st.spinner("Finding the folder's subjects"):
        folder = PictureFolder(pipeline, source)
        overview = folder.overview(folder.indexer.read())
        subjects = {name: (len(hits), _thumbnails(hits)) for name, hits in overview.subjects.items()}
    return f"{overview.pictures:,} of {count(len(folder.indexer.hits), 'picture')} indexed.", subjects


def _thumbnails(hits: list[Hit]) -> str:
    images = []
    for _, data in Locations().read(hits[:_THUMBNAILS]):
        if isinstance(data, BadPicture):
            continue
        encoded = b64encode(encode(decode(compact(data)), _THUMBNAIL_SIDE)).decode()
        style = "width:72px;height:72px;object-fit:cover;border-radius:4px"
        images.append(f'<img src="data:image/jpeg;base64,{encoded}" alt="" style="{style}">')
    return "".join(images)
