"""Opens the user's own pictures by their path."""

import hashlib
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from visdis.errors import VisdisError
from visdis.packs.archive import SUFFIX
from visdis.sources.base import PictureSource, QuerySource, SourceOptions
from visdis.sources.files.allowed_paths import AllowedPaths, admit
from visdis.sources.files.archive import is_archive
from visdis.sources.files.collection import Collected
from visdis.sources.files.folders import list_files, shown
from visdis.sources.files.layouts import Collection, read_collection
from visdis.sources.files.pack import Pack
from visdis.types import Page, Reading

_MAX_CACHED_SOURCES = 2  # the sample, and one of the user's
_cache_lock = threading.Lock()  # so that two threads do not both read one large source


def open_local(path: Path, options: SourceOptions) -> PictureSource:
    """Open a table, a folder, shards, an archive or a pack as a source. Its pictures are read on first use."""
    real, allowed = admit(path, options)
    if real.suffix.lower() == SUFFIX and real.is_file():
        return Pack(real)
    return Local(real, allowed, options)


class Local(PictureSource):
    """The pictures at a path. It passes each call on to a `Collected`, which is read again when the files change."""

    def __init__(self, path: Path, allowed: AllowedPaths, options: SourceOptions) -> None:
        self.name = shown(str(path))
        if self.name != str(path):
            raise VisdisError(f"The path {self.name} is not valid Unicode. Rename it.")
        self._path = path
        self._allowed = allowed
        self._options = options
        self._opened: Collected | None = None
        self._version = ""

    @property
    def collection(self) -> Collection:
        return self._source().collection

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        return self._source().search(keyword, query, cursor)

    def can_find_more(self, keyword: str, query: str) -> bool:
        return self._source().can_find_more(keyword, query)

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        return self._source().query_sources(keyword)

    def keywords(self) -> Sequence[str]:
        return self._source().keywords()

    def reading(self, keyword: str) -> Reading:
        return self._source().reading(keyword)

    def holds_classes(self, keywords: Sequence[str]) -> bool:
        return self._source().holds_classes(keywords)

    def version(self) -> str:
        files = list_files(self._path, self._allowed) if self._path.is_dir() else [self._path]
        digest = hashlib.sha256(b"\0".join(map(_stamp, files))).hexdigest()
        version = f"{digest[:16]} {self._options.layout}"
        if version != self._version:
            self._version = version
            self._opened = None
        return version

    def _source(self) -> Collected:
        if self._opened is not None:
            return self._opened
        version = self._version or self.version()
        unpack_to = self._options.unpack_to if is_archive(self._path) else None
        key = _SourceKey(self._path, version, self._allowed, unpack_to, self._options)
        with _cache_lock:
            source = _read_source(key)
            if not source.collection.root.exists():  # the folder that an archive was unpacked to has been removed
                _read_source.cache_clear()
                source = _read_source(key)
        self._opened = source.with_options(self._options)
        return self._opened


@dataclass(frozen=True)
class _SourceKey:
    """The arguments of `_read_source`. Runs that differ only in their other options share one result."""

    path: Path
    version: str
    allowed: AllowedPaths
    unpack_to: Path | None
    options: SourceOptions = field(compare=False)


@lru_cache(_MAX_CACHED_SOURCES)
def _read_source(key: _SourceKey) -> Collected:
    """Read a source. The result is cached, as each step and each keyword of a batch opens its source again."""
    collection = read_collection(key.path, key.allowed, key.options)
    return Collected(str(key.path), collection, key.options)


def _stamp(path: Path) -> bytes:
    """Return the file's path, size and time of change, or only its path if it cannot be read."""
    try:
        status = path.stat()
    except OSError:
        return os.fsencode(path)
    return os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}")
