"""Opens the DuckDB file: briefly, writable, under a lock, and in the current format."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import duckdb
from filelock import FileLock

from visdis.errors import VisdisError

Connection = duckdb.DuckDBPyConnection

# Entry n takes a store from format n to n + 1. A released entry never changes: add another.
MIGRATIONS = [
    """
    CREATE TABLE format (number INTEGER NOT NULL);
    INSERT INTO format VALUES (0);
    CREATE SEQUENCE ids;

    -- The user's data, which cannot be recomputed.
    CREATE TABLE snapshots (id BIGINT DEFAULT nextval('ids'), source TEXT, keyword TEXT, version TEXT, time TIMESTAMP);
    CREATE TABLE pages (snapshot BIGINT, query TEXT, number INTEGER, hits TEXT, cursor TEXT, time TIMESTAMP);
    CREATE TABLE discoveries (snapshot BIGINT, origin TEXT, candidates TEXT, fault TEXT, time TIMESTAMP);
    CREATE TABLE fetches (
        snapshot BIGINT, location TEXT, stamp TEXT, picture TEXT, reason TEXT, passing BOOLEAN, time TIMESTAMP
    );
    CREATE TABLE corrections (
        id BIGINT DEFAULT nextval('ids'), source TEXT, keyword TEXT, edit TEXT, target TEXT, value TEXT, time TIMESTAMP
    );
    CREATE TABLE runs (snapshot BIGINT, request TEXT, senses TEXT[], time TIMESTAMP);

    -- Cache.
    CREATE TABLE features (
        model TEXT, picture TEXT, whole BLOB, glance BLOB, patches BLOB USING COMPRESSION uncompressed
    );
    CREATE TABLE steps (key TEXT, snapshot BIGINT, arrays BLOB USING COMPRESSION uncompressed);
    """,
    """
    ALTER TABLE discoveries ADD COLUMN passing BOOLEAN DEFAULT true;
    -- What the senses that a correction names were made of. Null for one made in format 1.
    ALTER TABLE corrections ADD COLUMN senses TEXT;
    """,
]

# A read-only store cannot be migrated. For each older format, these views show its tables as they are today.
_VIEWS_OF_FORMAT = {
    1: """
    CREATE TEMP VIEW discoveries AS SELECT *, true AS passing FROM store.discoveries;
    CREATE TEMP VIEW corrections AS SELECT *, NULL::TEXT AS senses FROM store.corrections;
    """,
}
# How DuckDB refuses to write to a read-only file, and to one of those views.
_REFUSED_WRITES = ("read-only mode", "is not an table", "base table")

_SETTINGS: dict[str, Any] = {"threads": 2, "autoinstall_known_extensions": False, "memory_limit": "512MB"}
_idle_engines: list[Connection] = []


@contextmanager
def transaction(path: Path) -> Iterator[Connection]:
    """One transaction. A DuckDB writer locks out every other process, so do no other work inside it."""
    read_only = path.exists() and not os.access(path.parent, os.W_OK, effective_ids=os.name == "posix")
    lock = nullcontext() if read_only else FileLock(path.with_suffix(".lock"), poll_interval=0.01)
    with explained(path.parent), lock:
        try:
            if not path.exists():
                _create(path)
            with attached(path, read_only=read_only) as db:
                db.begin()
                _migrate(db, path, read_only=read_only)
                yield db
                db.commit()
        except duckdb.Error as error:  # a wrong checksum comes as the bare base class
            if read_only and any(words in str(error) for words in _REFUSED_WRITES):
                raise VisdisError(_unwritable(path.parent, "Permission denied")) from error
            if isinstance(error, duckdb.ParserException | duckdb.BinderException | duckdb.ConversionException):
                raise  # a fault of the SQL, not of the file
            raise VisdisError(_explain(path, str(error))) from error


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turns a full disk or a read-only folder into a plain message."""
    try:
        yield
    except OSError as error:
        raise VisdisError(_unwritable(folder, error.strerror or str(error))) from error


@contextmanager
def attached(path: Path, *, read_only: bool = False) -> Iterator[Connection]:
    """The file, in an engine that is used again: starting one takes ten times as long as opening the file."""
    try:
        engine = _idle_engines.pop()
    except IndexError:
        engine = duckdb.connect(config=_SETTINGS)
    quoted = str(path).replace("'", "''")  # ATTACH takes no parameters
    with ExitStack() as unless_sound:
        unless_sound.callback(engine.close)  # a fault can leave an engine unusable
        with engine.cursor() as db:
            # Each write rewrites the last row group, which at the default size would be gigabytes of features.
            db.execute(
                f"ATTACH '{quoted}' AS store (TYPE duckdb, ROW_GROUP_SIZE 2048, READ_ONLY {read_only}); USE store"
            )
            yield db
        with suppress(duckdb.Error):  # without room to fold the log in, what was committed stays in the log
            engine.execute("DETACH store")
            unless_sound.pop_all()
            _idle_engines.append(engine)


def _create(path: Path) -> None:
    """Under another name first, so that a crash leaves no half-made store."""
    draft = path.with_suffix(".new")
    for leftover in (draft, path.with_suffix(".new.wal")):
        leftover.unlink(missing_ok=True)
    if (log := path.with_name(f"{path.name}.wal")).exists():  # of a database that was moved away, which may need it
        log.rename(f"{log}.{time.time_ns()}")
    with attached(draft) as db:
        db.execute(f"{MIGRATIONS[0]}; UPDATE format SET number = 1; CHECKPOINT")
    draft.replace(path)


def _migrate(db: Connection, path: Path, *, read_only: bool) -> None:
    [(number,)] = db.execute("SELECT number FROM format").fetchall()
    if number > len(MIGRATIONS):
        raise VisdisError(
            f"{path} was written by a newer visdis (format {number}; this one reads up to {len(MIGRATIONS)}). "
            "Upgrade visdis, or choose another folder with --cache."
        )
    if read_only:
        if number < len(MIGRATIONS):
            db.execute(_VIEWS_OF_FORMAT[number])
        return
    for migration in MIGRATIONS[number:]:
        db.execute(f"{migration}; UPDATE format SET number = number + 1")


def _explain(path: Path, fault: str) -> str:
    """DuckDB raises the same class for all of these."""
    for cause in ("No space left on device", "File too large", "Permission denied", "Read-only file system", "quota"):
        if cause in fault:
            return _unwritable(path.parent, cause)
    if "Out of Memory" in fault:
        return f"The database {path} ran out of memory. What it holds is safe. Close other programs and run again."
    if "Could not set lock" in fault or "File is already open in" in fault:  # the second on Windows
        return f"Another program holds {path} open. Close it and try again."
    if "Cannot open file" in fault:  # the system's reason follows, in the user's language
        return f"{path} cannot be opened. Close any program that holds it. DuckDB says: {fault.splitlines()[0]}"
    return (
        f"The database {path} is damaged, and has been left as it is. Put a backup in its place, or move it away "
        f"to start afresh. DuckDB says: {fault.splitlines()[0]}"
    )


def _unwritable(folder: Path, cause: str) -> str:
    return (
        f"The cache folder {folder} cannot be written ({cause}). What it holds is safe. "
        "Make room or fix its permissions and run again, or choose another folder with --cache."
    )
