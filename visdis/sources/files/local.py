"""The user's own pictures: tells the layouts apart and opens the source that fits."""

import hashlib
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from visdis.errors import VisdisError
from visdis.sources.base import PictureSource, QuerySource, SourceOptions
from visdis.sources.files.allowed_paths import AllowedPaths, admit
from visdis.sources.files.archive import is_archive, unpack
from visdis.sources.files.captions import Captioned
from visdis.sources.files.folders import Folder, list_files, shown
from visdis.sources.files.paging import page_of
from visdis.sources.files.ranked import Ranked, RankedHit, listed
from visdis.sources.files.rows import PICTURE_COLUMNS, captioned_hits, ranked_results
from visdis.sources.files.tables import TABLE_SUFFIXES, NoHeader, read_table, read_text
from visdis.sources.queries.general import local_sources
from visdis.types import Hit, Page

T = TypeVar("T")

_ONE_SEARCH = (
    1000  # pictures that a scraper saves at most. A larger folder is a library, and is searched for the keyword
)


def open_local(path: Path, options: SourceOptions) -> PictureSource:
    """A table, a folder or a ZIP archive as a source. Nothing is read until it is needed."""
    return _Local(*admit(path, options), options)


class _Local(PictureSource):
    def __init__(self, path: Path, allowed: AllowedPaths, options: SourceOptions) -> None:
        self.name = shown(str(path))
        if self.name != str(path):
            raise VisdisError(f"The path {self.name} is not valid Unicode. Rename it.")
        self._path, self._allowed, self._options = path, allowed, options
        self._opened: PictureSource | None = None
        self._version = ""

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        return self._source().search(keyword, query, cursor)

    def query_sources(self) -> Sequence[QuerySource]:
        return self._source().query_sources()

    def keywords(self) -> Sequence[str]:
        return self._source().keywords()

    def version(self) -> str:
        files = list_files(self._path, self._allowed) if self._path.is_dir() else [self._path]
        version = hashlib.sha256(b"\0".join(map(_stamp, files))).hexdigest()[:16]
        if version != self._version:
            self._version, self._opened = version, None
        return version

    def _source(self) -> PictureSource:
        if self._opened is None:
            self._opened = self._open()
        return self._opened

    def _open(self) -> PictureSource:
        if is_archive(self._path):
            folder = unpack(self._path, self._options.unpack_to)
            return self._open_folder(folder, AllowedPaths((folder,)))
        if self._path.is_dir():
            return self._open_folder(self._path, self._allowed)
        if self._path.suffix.lower() not in (*TABLE_SUFFIXES, ".txt", ".tab"):
            kinds = ", ".join(TABLE_SUFFIXES)
            raise VisdisError(f"{self.name} is not a source. Give a folder, a .zip or a table ({kinds}).")
        return self._open_table(self._path, self._allowed)

    def _open_table(self, path: Path, allowed: AllowedPaths) -> PictureSource:
        table = read_table(path, PICTURE_COLUMNS)
        if "query" in table.columns or ("keyword" in table.columns and "caption" not in table.columns):
            return Ranked(self.name, _Once(ranked_results(path, table, allowed)), "table")
        hits = _Once(captioned_hits(path, table, allowed))
        return Captioned(self.name, hits) if "caption" in table.columns else _Bare(self.name, hits, self._options)

    def _open_folder(self, root: Path, allowed: AllowedPaths) -> PictureSource:
        folder = Folder(root, allowed)
        if texts := folder.caption_files():
            hits = (folder.hit(p, read_text(texts[p]).strip() if p in texts else "") for p in folder.pictures)
            return Captioned(self.name, _Once(hits))
        if table := find_table(folder, {"query", "caption"}):
            return self._open_table(table, allowed)
        if not folder.pictures:
            raise VisdisError(f"{self.name} holds no pictures, and no table of pictures with queries or captions.")
        if folder.has_query_folders():
            return Ranked(
                self.name, _Once(RankedHit("", folder.group(p), folder.hit(p)) for p in folder.pictures), "folders"
            )
        return _Bare(self.name, _Once(map(folder.hit, folder.pictures)), self._options)


def find_table(folder: Folder, columns: set[str]) -> Path | None:
    """The folder's one table of pictures that has any of `columns`."""
    found, faults = [], []
    for file in (file for file in folder.files if _may_describe(folder, file)):
        try:
            if read_table(file, PICTURE_COLUMNS).columns & columns:
                found.append(file)
        except NoHeader:
            continue
        except VisdisError as fault:
            faults.append(fault)
    if faults and not found:  # the damaged file may be the table that was meant
        raise faults[0]
    if len(found) > 1:
        names = listed([folder.hit(file).file for file in found])
        raise VisdisError(f"The folder holds several tables of pictures: {names}. Give the path of one.")
    return found[0] if found else None


def _may_describe(folder: Folder, file: Path) -> bool:
    """A table beside or above the pictures, or COCO's captions. One in a query's folder is a crawler's log."""
    if file.suffix.lower() not in TABLE_SUFFIXES:
        return False
    if file.parent.name == "annotations":
        return file.name.startswith("captions")
    return not folder.pictures or folder.top.is_relative_to(file.parent)


def _stamp(path: Path) -> bytes:
    try:
        status = path.stat()
    except OSError:
        return os.fsencode(path)
    return os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}")


class _Bare(PictureSource):
    """Pictures without text. A query is answered by ranking them against its words."""

    def __init__(self, name: str, hits: Iterable[Hit], options: SourceOptions) -> None:
        self.name = name
        self._hits = hits
        self._options = options

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        hits = list(self._hits)
        if query == keyword and len(hits) <= _ONE_SEARCH:
            return page_of(hits, cursor)
        if self._options.rank_by_looks is None:
            raise VisdisError(f"{self.name} has no captions or queries, and no model is set to search it by looks.")
        return page_of(self._options.rank_by_looks(query, hits), cursor)

    def query_sources(self) -> Sequence[QuerySource]:
        """None on the web: the pictures' meaning gives the candidates."""
        return local_sources(self._options)


class _Once(Generic[T]):
    """Reads on first use and gives the same items, or the same fault, ever after."""

    def __init__(self, items: Iterator[T]) -> None:
        self._unread = items
        self._outcome: list[T] | VisdisError | None = None
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[T]:
        with self._lock:
            if self._outcome is None:
                try:
                    self._outcome = list(self._unread)
                except VisdisError as error:
                    self._outcome = error
        if isinstance(self._outcome, VisdisError):
            raise self._outcome
        return iter(self._outcome)
