"""The base class and the SQL helpers of the store's groups of tables."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from visdis.store.database import Connection, transaction


class Tables:
    """A group of tables. Each method is a short transaction, so any thread or process may call it at any time."""

    def __init__(self, database: Path) -> None:
        self._database = database

    def _open(self) -> AbstractContextManager[Connection]:
        return transaction(self._database)

    def _execute(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        with self._open() as db:
            return db.execute(sql, values).fetchall()

    def _column(self, sql: str, *values: Any) -> list[Any]:
        """Return the values of a query that selects one column."""
        return [value for (value,) in self._execute(sql, *values)]


def register_rows(db: Connection, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Make the rows readable as the table `rows`. One statement for each row would be a hundred times slower."""
    import pyarrow as pa

    values_by_column = {}
    for index, name in enumerate(columns):
        values_by_column[name] = [row[index] for row in rows]
    db.register("rows", pa.table(values_by_column))


def json_rows(*columns: str) -> str:
    """Return a subquery that reads the parameter $1, a JSON list of objects, as a table with these text columns.

    Reads use this and not `register_rows`, which would make a run from the cache wait for pandas to be imported.
    """
    structure = json.dumps([dict.fromkeys(columns, "TEXT")])
    return f"(SELECT unnest(from_json($1, '{structure}'), recursive := true))"


def now() -> datetime:
    """Return the time in UTC without a time zone, as the tables store it."""
    return datetime.now(UTC).replace(tzinfo=None)
