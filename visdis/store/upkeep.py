"""Measures the disk space that each keyword takes in the cache, and frees it."""

import os
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb
from filelock import FileLock

from visdis.errors import VisdisError
from visdis.store.database import Connection, attached, explained, sql_literal
from visdis.store.pictures import PictureFiles
from visdis.store.tables import Tables

_KEYWORD_SNAPSHOTS = "SELECT id FROM snapshots WHERE keyword = $1"
_PICTURES_BY_KEYWORD = (
    "SELECT DISTINCT keyword, picture FROM fetches JOIN snapshots ON id = snapshot WHERE picture IS NOT NULL"
)
_UNSHARED_PICTURES = f"SELECT picture FROM ({_PICTURES_BY_KEYWORD}) GROUP BY picture HAVING bool_and(keyword = $1)"

_UPLOADS_BY_KEYWORD = """
    SELECT DISTINCT keyword, path FROM (
        SELECT keyword, source AS path FROM snapshots
        UNION ALL SELECT keyword, location FROM fetches JOIN snapshots ON id = snapshot
        UNION ALL SELECT keyword, request ->> 'labels' FROM runs JOIN snapshots ON id = snapshot
    ) WHERE starts_with(path, $1)"""
# A running search stores a picture's file before it records the fetch, but never this long before.
_MIN_ORPHAN_AGE_SECONDS = 600

_BYTES_COMPUTED = f"""
    SELECT keyword, sum(size) FROM (
        SELECT keyword, size FROM ({_PICTURES_BY_KEYWORD})
        JOIN (SELECT picture, octet_length(whole) + octet_length(glance) + octet_length(patches) AS size FROM features)
        USING (picture)
        UNION ALL SELECT keyword, octet_length(arrays) FROM steps JOIN snapshots ON id = snapshot
    ) GROUP BY keyword"""
_BYTES_SEARCHED = """
    SELECT keyword, sum(size) FROM (
        SELECT snapshot, strlen(hits) AS size FROM pages
        UNION ALL SELECT snapshot, strlen(candidates) FROM discoveries
    ) JOIN snapshots ON id = snapshot GROUP BY keyword"""


@dataclass(frozen=True)
class Usage:
    """One keyword's share of the cache. What two keywords share counts for both."""

    keyword: str
    recomputable: int  # bytes of features, steps and fine-tuned networks
    kept: int  # bytes of searches and pictures
    searches: int
    corrections: int

    @property
    def total(self) -> int:
        return self.recomputable + self.kept


class Upkeep(Tables):
    """The operations of `visdis cache`."""

    def __init__(self, database: Path, pictures: PictureFiles, networks: Path, uploads: Path, indexes: Path) -> None:
        super().__init__(database)
        self._pictures = pictures
        self._networks = networks
        self._uploads = uploads
        self._indexes = indexes

    def usage(self) -> list[Usage]:
        """Return each keyword's usage, the largest first."""
        with self._open() as db:
            computed = _count_by_keyword(db, _BYTES_COMPUTED)
            kept = _count_by_keyword(db, _BYTES_SEARCHED)
            corrections = _count_by_keyword(db, "SELECT keyword, count(*) FROM corrections GROUP BY keyword")
            snapshots = db.execute("SELECT keyword, id, id IN (SELECT snapshot FROM pages) FROM snapshots").fetchall()
            uses = db.execute(_PICTURES_BY_KEYWORD).fetchall()
        searches: Counter[str] = Counter()
        for keyword, snapshot, has_results in snapshots:
            searches[keyword] += has_results
            computed[keyword] += _total_bytes(self._networks.glob(f"{snapshot}-*"))
        for keyword, picture in uses:
            kept[keyword] += _total_bytes([self._pictures.path(picture)])
        usages = []
        for keyword in searches.keys() | corrections.keys():
            usages.append(Usage(keyword, computed[keyword], kept[keyword], searches[keyword], corrections[keyword]))
        return sorted(usages, key=lambda usage: (-usage.total, usage.keyword))

    def size(self) -> int:
        """Return the size of the whole cache folder in bytes."""
        return _total_bytes(path for path in self._database.parent.rglob("*") if not path.is_dir())

    def clean(self, keyword: str | None = None) -> None:
        """Delete what can be recomputed: all of it, or what only this keyword uses."""
        with self._open() as db:
            if keyword is None:
                db.execute("DELETE FROM features; DELETE FROM steps")
                _remove(self._networks.glob("*-*"))
                shutil.rmtree(self._indexes, ignore_errors=True)
                self._drop_orphans(db)
            else:
                self._drop_computed(db, keyword)
        self._shrink()

    def forget(self, keyword: str) -> None:
        """Delete everything of a keyword in every source, including its searches, pictures and corrections."""
        with self._open() as db:
            self._drop_computed(db, keyword)
            # Files before rows: after a crash the keyword is still listed, and forgetting it again finishes the job.
            unshared = db.execute(_UNSHARED_PICTURES, [keyword]).fetchall()
            _remove(self._pictures.path(id) for (id,) in unshared)
            self._drop_uploads(db, keyword)
            for table in ("pages", "discoveries", "fetches", "runs"):
                db.execute(f"DELETE FROM {table} WHERE snapshot IN ({_KEYWORD_SNAPSHOTS})", [keyword])
            for table in ("corrections", "snapshots"):
                db.execute(f"DELETE FROM {table} WHERE keyword = $1", [keyword])
        self._shrink()

    def _drop_computed(self, db: Connection, keyword: str) -> None:
        db.execute(f"DELETE FROM features WHERE picture IN ({_UNSHARED_PICTURES})", [keyword])
        db.execute(f"DELETE FROM steps WHERE snapshot IN ({_KEYWORD_SNAPSHOTS})", [keyword])
        for (snapshot,) in db.execute(_KEYWORD_SNAPSHOTS, [keyword]).fetchall():
            _remove(self._networks.glob(f"{snapshot}-*"))

    def _drop_orphans(self, db: Connection) -> None:
        """Delete the picture files that no search refers to, as after the database was deleted."""
        referenced = {picture for _, picture in db.execute(_PICTURES_BY_KEYWORD).fetchall()}
        cutoff = time.time() - _MIN_ORPHAN_AGE_SECONDS
        for file in self._pictures.folder.glob("*/*"):
            if file.name not in referenced and file.stat().st_mtime < cutoff:
                file.unlink(missing_ok=True)

    def _drop_uploads(self, db: Connection, keyword: str) -> None:
        """Delete the uploads that only this keyword has read."""
        keywords_by_upload = defaultdict(set)
        for reader, path in db.execute(_UPLOADS_BY_KEYWORD, [f"{self._uploads}{os.sep}"]).fetchall():
            upload = Path(path).relative_to(self._uploads).parts[0]
            keywords_by_upload[upload].add(reader)
        for upload, keywords in keywords_by_upload.items():
            if keywords == {keyword} and upload != "..":
                shutil.rmtree(self._uploads / upload, ignore_errors=True)

    def _shrink(self) -> None:
        """Replace the database by a copy, as DuckDB's file never shrinks. A crash leaves one of the two intact."""
        new_file = self._database.with_suffix(".new")
        temporary_files = (new_file, new_file.with_suffix(".new.wal"))
        with explained(new_file.parent), FileLock(self._database.with_suffix(".lock")):
            _remove(temporary_files)
            try:
                _copy_database(self._database, new_file)
                new_file.replace(self._database)
            except duckdb.Error as error:
                raise VisdisError(
                    f"That is removed, but {self._database} could not be rewritten to free the space. Rewriting "
                    f"needs disk space for a copy of what remains. DuckDB says: {str(error).splitlines()[0]}"
                ) from error
            finally:
                _remove(temporary_files)


def _copy_database(database: Path, new_file: Path) -> None:
    with attached(new_file) as db:
        # The first checkpoint empties the old file's log, which must not be replayed into the new one.
        db.execute(f"ATTACH {sql_literal(database)} AS full_size (TYPE duckdb); CHECKPOINT full_size")
        db.execute("COPY FROM DATABASE full_size TO store; CHECKPOINT store; DETACH full_size")
    with new_file.open("rb+") as file:
        os.fsync(file.fileno())


def _count_by_keyword(db: Connection, sql: str) -> Counter[str]:
    return Counter(dict(db.execute(sql).fetchall()))


def _total_bytes(files: Iterable[Path]) -> int:
    size = 0
    for file in files:
        with suppress(FileNotFoundError):  # another process may be tidying too
            size += file.stat().st_size
    return size


def _remove(files: Iterable[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)
