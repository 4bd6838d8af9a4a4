"""What the cache holds for each keyword, and giving the room back."""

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
from visdis.store.database import Connection, attached, explained
from visdis.store.pictures import PictureFiles
from visdis.store.tables import Tables

_SNAPSHOTS = "SELECT id FROM snapshots WHERE keyword = $1"
_USES = "SELECT DISTINCT keyword, picture FROM fetches JOIN snapshots ON id = snapshot WHERE picture IS NOT NULL"
_UNSHARED = f"SELECT picture FROM ({_USES}) GROUP BY picture HAVING bool_and(keyword = $1)"

_UPLOADS_READ = """
    SELECT DISTINCT keyword, path FROM (
        SELECT keyword, source AS path FROM snapshots
        UNION ALL SELECT keyword, location FROM fetches JOIN snapshots ON id = snapshot
        UNION ALL SELECT keyword, request ->> 'labels' FROM runs JOIN snapshots ON id = snapshot
    ) WHERE starts_with(path, $1)"""
_UNRECORDED_FOR = 600  # seconds, at the very most, between a running search storing a picture and recording it

_BYTES_COMPUTED = f"""
    SELECT keyword, sum(size) FROM (
        SELECT keyword, size FROM ({_USES})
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
    """One keyword's part of the cache. What two keywords share counts for both."""

    keyword: str
    recomputable: int  # bytes of features, steps and fine-tuned networks
    kept: int  # bytes of searches and pictures
    searches: int
    corrections: int

    @property
    def total(self) -> int:
        return self.recomputable + self.kept


class Upkeep(Tables):
    def __init__(self, database: Path, pictures: PictureFiles, networks: Path, uploads: Path) -> None:
        super().__init__(database)
        self._pictures, self._networks, self._uploads = pictures, networks, uploads

    def usage(self) -> list[Usage]:
        """The largest first."""
        with self._open() as db:
            computed, kept = _tally(db, _BYTES_COMPUTED), _tally(db, _BYTES_SEARCHED)
            corrections = _tally(db, "SELECT keyword, count(*) FROM corrections GROUP BY keyword")
            snapshots = db.execute("SELECT keyword, id, id IN (SELECT snapshot FROM pages) FROM snapshots").fetchall()
            uses = db.execute(_USES).fetchall()
        searches: Counter[str] = Counter()
        for keyword, snapshot, filled in snapshots:
            searches[keyword] += filled
            computed[keyword] += _size(self._networks.glob(f"{snapshot}-*"))
        for keyword, picture in uses:
            kept[keyword] += _size([self._pictures.path(picture)])
        usages = (Usage(k, computed[k], kept[k], searches[k], corrections[k]) for k in {*searches, *corrections})
        return sorted(usages, key=lambda usage: (-usage.total, usage.keyword))

    def size(self) -> int:
        """The bytes of the whole cache folder."""
        return _size(path for path in self._database.parent.rglob("*") if not path.is_dir())

    def clean(self, keyword: str | None = None) -> None:
        """Drop what can be recomputed: all of it, or what only this keyword uses."""
        with self._open() as db:
            if keyword is None:
                db.execute("DELETE FROM features; DELETE FROM steps")
                _remove(self._networks.glob("*-*"))
                self._drop_orphans(db)
            else:
                self._drop_computed(db, keyword)
        self._shrink()

    def forget(self, keyword: str) -> None:
        """Drop a keyword's searches, pictures and corrections too, in every source. They cannot be had back."""
        with self._open() as db:
            self._drop_computed(db, keyword)
            # Files before rows: after a crash the keyword is still listed, and forgetting it again finishes the job.
            _remove(self._pictures.path(id) for (id,) in db.execute(_UNSHARED, [keyword]).fetchall())
            self._drop_uploads(db, keyword)
            for table in ("pages", "discoveries", "fetches", "runs"):
                db.execute(f"DELETE FROM {table} WHERE snapshot IN ({_SNAPSHOTS})", [keyword])
            for table in ("corrections", "snapshots"):
                db.execute(f"DELETE FROM {table} WHERE keyword = $1", [keyword])
        self._shrink()

    def _drop_computed(self, db: Connection, keyword: str) -> None:
        db.execute(f"DELETE FROM features WHERE picture IN ({_UNSHARED})", [keyword])
        db.execute(f"DELETE FROM steps WHERE snapshot IN ({_SNAPSHOTS})", [keyword])
        for (snapshot,) in db.execute(_SNAPSHOTS, [keyword]).fetchall():
            _remove(self._networks.glob(f"{snapshot}-*"))

    def _drop_orphans(self, db: Connection) -> None:
        """Pictures that no search knows, as after the database was deleted."""
        known, before = {picture for _, picture in db.execute(_USES).fetchall()}, time.time() - _UNRECORDED_FOR
        _remove(
            file
            for file in self._pictures.folder.glob("*/*")
            if file.name not in known and file.stat().st_mtime < before
        )

    def _drop_uploads(self, db: Connection, keyword: str) -> None:
        """Those that only this keyword read."""
        users = defaultdict(set)
        for user, path in db.execute(_UPLOADS_READ, [f"{self._uploads}{os.sep}"]).fetchall():
            users[Path(path).relative_to(self._uploads).parts[0]].add(user)
        for name in (name for name, some in users.items() if some == {keyword} and name != ".."):
            shutil.rmtree(self._uploads / name, ignore_errors=True)

    def _shrink(self) -> None:
        """DuckDB's file never shrinks, so a copy takes its place. A crash leaves the old one or the new, whole."""
        draft = self._database.with_suffix(".new")
        drafts = (draft, draft.with_suffix(".new.wal"))
        with explained(draft.parent), FileLock(self._database.with_suffix(".lock")):
            _remove(drafts)
            try:
                _copy(self._database, draft)
                draft.replace(self._database)
            except duckdb.Error as error:
                raise VisdisError(
                    f"That is removed, but {self._database} could not be rewritten to give the room back. It needs "
                    f"free space for a copy of what stays. DuckDB says: {str(error).splitlines()[0]}"
                ) from error
            finally:
                _remove(drafts)


def _copy(database: Path, draft: Path) -> None:
    quoted = str(database).replace("'", "''")
    with attached(draft) as db:
        # The first checkpoint empties the old file's log, which must not be replayed into the new one.
        db.execute(f"ATTACH '{quoted}' AS full_size (TYPE duckdb); CHECKPOINT full_size")
        db.execute("COPY FROM DATABASE full_size TO store; CHECKPOINT store; DETACH full_size")
    with draft.open("rb+") as file:
        os.fsync(file.fileno())


def _tally(db: Connection, sql: str) -> Counter[str]:
    return Counter(dict(db.execute(sql).fetchall()))


def _size(files: Iterable[Path]) -> int:
    size = 0
    for file in files:
        with suppress(FileNotFoundError):  # another process may be tidying too
            size += file.stat().st_size
    return size


def _remove(files: Iterable[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)
