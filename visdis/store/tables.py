"""What the groups of tables share."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from visdis.store.database import Connection, transaction


class Tables:
    """Each method is one short transaction, so any thread or process may call it at any time."""

    def __init__(self, database: Path) -> None:
        self._database = database

    def _open(self) -> AbstractContextManager[Connection]:
        return transaction(self._database)

    def _execute(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        with self._open() as db:
            return db.execute(sql, values).fetchall()


def with_rows(db: Connection, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> Connection:
    """Make a batch readable as the table `rows`: one statement a row would be a hundred times slower."""
    import pyarrow as pa

    return db.register("rows", pa.table({name: [row[i] for row in rows] for i, name in enumerate(columns)}))


def json_rows(*columns: str) -> str:
    """SQL for a batch of text in the parameter $1. Unlike `with_rows`, it does not make a warm run import pandas."""
    return f"(SELECT unnest(from_json($1, '{json.dumps([dict.fromkeys(columns, 'TEXT')])}'), recursive := true))"


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)
