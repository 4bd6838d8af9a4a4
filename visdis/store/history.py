"""What the user did: corrections, and the last run of each snapshot."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Any

from visdis.store.tables import Tables, now
from visdis.types import Anchor, Correction, Edit, Snapshot


@dataclass(frozen=True)
class Run:
    snapshot: Snapshot
    settings: dict[str, Any]
    senses: list[str]
    time: datetime


class History(Tables):
    def corrections(self, source: str, keyword: str) -> tuple[Correction, ...]:
        """In the order they were made."""
        sql = (
            "SELECT edit, target, value, id, senses, time FROM corrections WHERE source = ? AND keyword = ? ORDER BY id"
        )
        return tuple(
            Correction(Edit(edit), target, value, id, _anchors(anchors or "[]"), str(time))
            for edit, target, value, id, anchors, time in self._execute(sql, source, keyword)
        )

    def correct(self, source: str, keyword: str, corrections: Iterable[Correction]) -> None:
        time = now()
        with self._open() as db:
            for correction in corrections:
                anchors = json.dumps(list(map(astuple, correction.anchors)))
                db.execute(
                    "INSERT INTO corrections (source, keyword, edit, target, value, time, senses) "
                    "VALUES (?, ?, ?, ?, ?, ?, ?)",
                    [source, keyword, str(correction.edit), correction.target, correction.value, time, anchors],
                )

    def undo(self, *corrections: Correction) -> None:
        self._execute("DELETE FROM corrections WHERE list_contains(?::BIGINT[], id)", [each.id for each in corrections])

    def runs(self) -> list[Run]:
        """The latest first."""
        rows = self._execute(
            """SELECT id, source, keyword, snapshots.time, request, senses, runs.time
               FROM runs JOIN snapshots ON id = snapshot ORDER BY runs.time DESC"""
        )
        return [Run(Snapshot(*row[:4]), json.loads(row[4]), *row[5:]) for row in rows]

    def add_run(self, snapshot: int, settings: Mapping[str, Any], senses: Sequence[str]) -> None:
        with self._open() as db:
            db.execute("DELETE FROM runs WHERE snapshot = ?", [snapshot])
            db.execute("INSERT INTO runs VALUES (?, ?, ?, ?)", [snapshot, json.dumps(settings), list(senses), now()])


def _anchors(text: str) -> tuple[Anchor, ...]:
    return tuple(Anchor(*map(tuple, each)) for each in json.loads(text))
