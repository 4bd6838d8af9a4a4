"""Keeps a store's DuckDB file open from one transaction to the next, for the length of a test.

visdis opens the file for each transaction, so that processes can share it. That is a third of a run on the tests' few
pictures. The transactions, their lock and their SQL are the same either way.
"""

import os
import time
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from visdis.store import database
from visdis.store.database import attached


@contextmanager
def stores_kept_open():
    """Within the block, no other process can open a database that this one has used, and none can be replaced."""
    open_files = {}

    @contextmanager
    def attach_once(path, *, read_only=False):
        # A new database is built under another name, and must be closed to be renamed.
        if read_only or path.suffix != ".duckdb":
            with attached(path, read_only=read_only) as db:
                yield db
            return
        if path not in open_files:
            closing = ExitStack()
            open_files[path] = closing.enter_context(attached(path)), closing
        db, closing = open_files.pop(path)
        logged = _log_size(path)
        with closing:  # an error closes the file, which rolls the transaction back
            yield db
            if _log_size(path) != logged:  # closing would now change the file, which is how the app notices a write
                os.utime(path, ns=(time.time_ns(),) * 2)
            open_files[path] = db, closing.pop_all()

    try:
        with patch.object(database, "attached", attach_once):
            yield
    finally:
        for _, closing in open_files.values():
            closing.close()


def _log_size(path):
    """Return the size of a database's write-ahead log."""
    log = path.with_name(f"{path.name}.wal")
    return log.stat().st_size if log.exists() else 0
