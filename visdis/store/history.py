"""The tables of what the user did: their corrections, and the last run of each snapshot."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Any

from visdis.store.tables import Tables, now
from visdis.types import Anchor, Correction, Edit, Snapshot


@dataclass(frozen=True)
class Run:
    """The settings with which a snapshot was last run, and the names of the senses that were found."""

    snapshot: Snapshot
    settings: dict[str, Any]
    senses: list[str]
    time: datetime


class History(Tables):
    """The user's corrections and runs."""

    def corrections(self, source: str, keyword: str) -> tuple[Correction, ...]:
        """Return a keyword's corrections, in the order in which they were made."""
        rows = self._execute(
            """SELECT edit, target, value, id, senses, time FROM corrections
               WHERE source = ? AND keyword = ? ORDER BY id""",
            source,
            keyword,
        )
        corrections = []
        for edit, target, value, id, anchors, time in rows:
            corrections.append(Correction(Edit(edit), target, value, id, _parse_anchors(anchors), str(time)))
        return tuple(corrections)

    def corrected_sources(self, keyword: str) -> list[str]:
        """Return the sources in which a keyword has corrections."""
        return self._column("SELECT DISTINCT source FROM corrections WHERE keyword = ?", keyword)

    def correct(self, source: str, keyword: str, corrections: Iterable[Correction]) -> None:
        """Store corrections that were made together. They all get the same time."""
        time = now()
        with self._open() as db:
            for correction in corrections:
                anchors = json.dumps([astuple(anchor) for anchor in correction.anchors])
                db.execute(
                    "INSERT INTO corrections (source, keyword, edit, target, value, time, senses) "
                    "VALUES (?, ?, ?, ?, ?, ?, ?)",
                    [source, keyword, str(correction.edit), correction.target, correction.value, time, anchors],
                )

    def set_anchors(self, corrections: Iterable[Correction]) -> None:
        """Store the anchors of corrections from format 1, which had none."""
        with self._open() as db:
            for correction in corrections:
                anchors = json.dumps([astuple(anchor) for anchor in correction.anchors])
                db.execute("UPDATE corrections SET senses = ? WHERE id = ?", [anchors, correction.id])

    def undo(self, *corrections: Correction) -> None:
        """Delete these corrections."""
        ids = [correction.id for correction in corrections]
        self._execute("DELETE FROM corrections WHERE list_contains(?::BIGINT[], id)", ids)

    def runs(self) -> list[Run]:
        """Return the last run of each snapshot, the latest first."""
        rows = self._execute(
            """SELECT id, source, keyword, snapshots.time, request, senses, runs.time
               FROM runs JOIN snapshots ON id = snapshot ORDER BY runs.time DESC"""
        )
        runs = []
        for id, source, keyword, search_time, settings, senses, run_time in rows:
            snapshot = Snapshot(id, source, keyword, search_time)
            runs.append(Run(snapshot, json.loads(settings), senses, run_time))
        return runs

    def add_run(self, snapshot: int, settings: Mapping[str, Any], senses: Sequence[str]) -> None:
        """Record a run, in place of the snapshot's previous one."""
        with self._open() as db:
            db.execute("DELETE FROM runs WHERE snapshot = ?", [snapshot])
            db.execute("INSERT INTO runs VALUES (?, ?, ?, ?)", [snapshot, json.dumps(settings), list(senses), now()])


def _parse_anchors(stored: str | None) -> tuple[Anchor, ...]:
    """Return a correction's anchors from their JSON. A correction from format 1 has none."""
    anchors = []
    for fields in json.loads(stored or "[]"):
        anchors.append(Anchor(*map(tuple, fields)))
    return tuple(anchors)
