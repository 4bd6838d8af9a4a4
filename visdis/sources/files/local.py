"""The user's own pictures, by their path."""

import hashlib
import os
import threading
from collections.abc import Hashable, Sequence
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

# Each step and each keyword of a batch opens the source anew, and must not read a million rows again.
_latest: dict[Hashable, Collected] = {}
_reading = threading.Lock()


def open_local(path: Path, options: SourceOptions) -> PictureSource:
    """A table, a folder, shards, an archive or a pack as a source. Nothing more is read until it is needed."""
    real, allowed = admit(path, options)
    return Pack(real) if real.suffix.lower() == SUFFIX and real.is_file() else Local(real, allowed, options)


class Local(PictureSource):
    def __init__(self, path: Path, allowed: AllowedPaths, options: SourceOptions) -> None:
        self.name = shown(str(path))
        if self.name != str(path):
            raise VisdisError(f"The path {self.name} is not valid Unicode. Rename it.")
        self._path, self._allowed, self._options = path, allowed, options
        self._opened: Collected | None = None
        self._version = ""

    @property
    def collection(self) -> Collection:
        return self._source().collection

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        return self._source().search(keyword, query, cursor)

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
        version = hashlib.sha256(b"\0".join(map(_stamp, files))).hexdigest()[:16] + f" {self._options.layout}"
        if version != self._version:
            self._version, self._opened = version, None
        return version

    def _source(self) -> Collected:
        if self._opened is None:
            key = (
                self.name,
                self._version or self.version(),
                self._allowed,
                self._options.unpack_to if is_archive(self._path) else None,
            )
            with _reading:
                # What an archive was unpacked to may have been removed since.
                if (opened := _latest.get(key)) is None or not opened.collection.root.exists():
                    opened = Collected(
                        self.name, read_collection(self._path, self._allowed, self._options), self._options
                    )
                    for old in list(_latest)[:-1]:  # the sample, and one of the user's
                        del _latest[old]
                    _latest[key] = opened
            self._opened = opened.with_options(self._options)
        return self._opened


def _stamp(path: Path) -> bytes:
    try:
        status = path.stat()
    except OSError:
        return os.fsencode(path)
    return os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}")
