"""Opens the DuckDB file for one transaction at a time, under a file lock, and migrates it to the current format."""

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
# DuckDB's error contains one of these when it refuses to write to a read-only file or to one of those views.
_REFUSED_WRITE_MESSAGES = ("read-only mode", "is not an table", "base table")
_UNWRITABLE_CAUSES = (
    "No space left on device",
    "File too large",
    "Permission denied",
    "Read-only file system",
    "quota",
)
_SQL_ERRORS = (duckdb.ParserException, duckdb.BinderException, duckdb.ConversionException)

_SETTINGS: dict[str, Any] = {"threads": 2, "autoinstall_known_extensions": False, "memory_limit": "512MB"}
# An instance of DuckDB keeps about 5 KB for each write to an attached file, until it is closed.
_MAX_USES_PER_ENGINE = 200
_idle_engines: list[tuple[Connection, int]] = []  # each with the number of its uses


@contextmanager
def transaction(path: Path) -> Iterator[Connection]:
    """Yield a connection within one transaction. A DuckDB writer locks out every other process, so keep it short."""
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
            if read_only and any(words in str(error) for words in _REFUSED_WRITE_MESSAGES):
                raise VisdisError(_unwritable_message(path.parent, "Permission denied")) from error
            if isinstance(error, _SQL_ERRORS):
                raise  # a bug in the SQL, and no problem with the file
            raise VisdisError(_error_message(path, str(error))) from error


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn an OSError, such as a full disk or a read-only folder, into a VisdisError that says what to do."""
    try:
        yield
    except OSError as error:
        raise VisdisError(_unwritable_message(folder, error.strerror or str(error))) from error


@contextmanager
def attached(path: Path, *, read_only: bool = False) -> Iterator[Connection]:
    """Yield a connection to which the file is attached as `store`.

    DuckDB instances are pooled, because starting one takes ten times as long as attaching the file.
    """
    try:
        engine, uses = _idle_engines.pop()
    except IndexError:
        engine, uses = duckdb.connect(config=_SETTINGS), 0
    with ExitStack() as cleanup:
        cleanup.callback(engine.close)  # an error can leave an engine unusable
        with engine.cursor() as db:
            # Each write rewrites the last row group, which at the default size would be gigabytes of features.
            options = f"TYPE duckdb, ROW_GROUP_SIZE 2048, READ_ONLY {read_only}"
            db.execute(f"ATTACH {sql_literal(path)} AS store ({options}); USE store")
            yield db
        # Detaching merges the write-ahead log into the file. If the disk is full, the commit stays safe in the log.
        with suppress(duckdb.Error):
            engine.execute("DETACH store")
            if uses < _MAX_USES_PER_ENGINE:
                cleanup.pop_all()
                _idle_engines.append((engine, uses + 1))


def sql_literal(path: Path) -> str:
    """Return a path as a quoted SQL string, for ATTACH, which takes no parameters."""
    escaped = str(path).replace("'", "''")
    return f"'{escaped}'"


def _create(path: Path) -> None:
    """Create the database. It is built under another name, so that a crash leaves no incomplete one."""
    new_file = path.with_suffix(".new")
    for leftover in (new_file, path.with_suffix(".new.wal")):
        leftover.unlink(missing_ok=True)
    log = path.with_name(f"{path.name}.wal")
    if log.exists():  # it belongs to a database that was moved away, which may still need it
        log.rename(f"{log}.{time.time_ns()}")
    with attached(new_file) as db:
        db.execute(f"{MIGRATIONS[0]}; UPDATE format SET number = 1; CHECKPOINT")
    new_file.replace(path)


def _migrate(db: Connection, path: Path, *, read_only: bool) -> None:
    """Bring the database to the current format or, if it is read-only, create views that show it in that format."""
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


def _error_message(path: Path, message: str) -> str:
    """Return a message for the user from DuckDB's. Only the text tells the causes apart, as they share one class."""
    for cause in _UNWRITABLE_CAUSES:
        if cause in message:
            return _unwritable_message(path.parent, cause)
    if "Out of Memory" in message:
        return f"The database {path} ran out of memory. What it holds is safe. Close other programs and run again."
    if "Could not set lock" in message or "File is already open in" in message:  # the second on Windows
        return f"Another program holds {path} open. Close it and try again."
    if "Cannot open file" in message:  # the system's reason follows, in the user's language
        return f"{path} cannot be opened. Close any program that holds it. DuckDB says: {message.splitlines()[0]}"
    return (
        f"The database {path} is damaged, and has been left as it is. Put a backup in its place, or move it away "
        f"to start afresh. DuckDB says: {message.splitlines()[0]}"
    )


def _unwritable_message(folder: Path, cause: str) -> str:
    return (
        f"The cache folder {folder} cannot be written ({cause}). What it holds is safe. "
        "Free some disk space or fix its permissions and run again, or choose another folder with --cache."
    )
