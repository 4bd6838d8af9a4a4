"""The tables of what the sources answered, and when. None of it can be recomputed.

A snapshot is one search of a keyword in a source. It has pages of results, discoveries (the candidate queries from one
origin), and fetches (the outcome of reading a picture's location).
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta

from visdis.store.tables import Tables, json_rows, now, register_rows
from visdis.types import Candidate, Hit, Page, Snapshot

# A temporary failure is remembered for this long, so that moving a slider does not call the service again.
RETRY_AFTER = timedelta(minutes=10)
# A language model's entries are the discoveries of a snapshot of this source, so they go when the keyword is forgotten.
_LANGUAGE_MODEL = "language model"


@dataclass(frozen=True)
class Fetch:
    """The outcome of reading a location: a picture's id, or the reason why there is none."""

    location: str
    stamp: str  # a local file's size and modification time, to notice a change
    picture: str | None = None
    reason: str | None = None
    passing: bool = False  # whether the failure is temporary


@dataclass(frozen=True)
class Failure:
    """The reason why a query source gave no candidates."""

    message: str
    passing: bool  # whether it is temporary


class Searches(Tables):
    """The snapshots, with their pages, discoveries and fetches."""

    def snapshot(self, source: str, keyword: str, version: str, *, again: bool = False) -> Snapshot:
        """Return the latest snapshot. Start a new one if the source's `version` has changed, or if `again` is set."""
        with self._open() as db:
            latest = db.execute(
                "SELECT version, id, time FROM snapshots WHERE source = ? AND keyword = ? ORDER BY id DESC LIMIT 1",
                [source, keyword],
            ).fetchall()
            if latest and not again:
                [(latest_version, id, time)] = latest
                if latest_version == version:
                    return Snapshot(id, source, keyword, time)
            [(id, time)] = db.execute(
                "INSERT INTO snapshots VALUES (DEFAULT, ?, ?, ?, ?) RETURNING id, time",
                [source, keyword, version, now()],
            ).fetchall()
        return Snapshot(id, source, keyword, time)

    def snapshots(self, keyword: str | None = None) -> list[Snapshot]:
        """Return the snapshots that have search results, of one keyword or of all, the newest first."""
        rows = self._execute(
            """SELECT id, source, keyword, time FROM snapshots
               WHERE keyword = coalesce(?, keyword) AND id IN (SELECT snapshot FROM pages) ORDER BY id DESC""",
            keyword,
        )
        return [Snapshot(*row) for row in rows]

    def sources(self, keyword: str) -> list[str]:
        """Return the sources in which the keyword has been run, the latest first."""
        sql = "SELECT source FROM snapshots WHERE keyword = ? GROUP BY source ORDER BY max(id) DESC"
        return self._column(sql, keyword)

    def pictures(self, source: str, keyword: str) -> set[str]:
        """Return the ids of the pictures that any snapshot of this keyword and source has fetched."""
        sql = "SELECT DISTINCT picture FROM fetches JOIN snapshots ON id = snapshot WHERE source = ? AND keyword = ?"
        return set(self._column(sql, source, keyword))

    def move(self, old: str, new: str, keyword: str) -> None:
        """Give a keyword's snapshots and corrections to another source, as when its folder has moved."""
        with self._open() as db:
            for table in ("snapshots", "corrections"):
                db.execute(f"UPDATE {table} SET source = ? WHERE source = ? AND keyword = ?", [new, old, keyword])

    def pages(self, snapshot: int) -> dict[str, list[Page]]:
        """Return each query's pages of results, in order."""
        pages = defaultdict(list)
        sql = "SELECT query, hits, cursor FROM pages WHERE snapshot = ? ORDER BY number"
        for query, stored_hits, cursor in self._execute(sql, snapshot):
            hits = tuple(Hit(**fields) for fields in json.loads(stored_hits))
            pages[query].append(Page(hits, cursor))
        return pages

    def add_pages(self, snapshot: int, pages: Iterable[tuple[str, int, Page]]) -> None:
        """Store pages, given as (query, number, page). A page that another process has already stored is kept."""
        rows = []
        for query, number, page in pages:
            hits = json.dumps([vars(hit) for hit in page.hits])
            rows.append((query, number, hits, page.cursor))
        with self._open() as db:
            register_rows(db, ("query", "number", "hits", "cursor"), rows)
            db.execute(
                """INSERT INTO pages SELECT $1, *, $2 FROM rows
                   ANTI JOIN (FROM pages WHERE snapshot = $1) USING (query, number)""",
                [snapshot, now()],
            )

    def discoveries(self, snapshot: int) -> dict[str, list[Candidate] | Failure]:
        """Return each origin's candidate queries or, if it has none, its recent failure."""
        rows = self._execute(
            """SELECT origin, candidates, fault, passing FROM discoveries
               WHERE snapshot = ? AND (fault IS NULL OR time > ?) ORDER BY fault IS NULL, time""",
            snapshot,
            now() - RETRY_AFTER,
        )
        answers: dict[str, list[Candidate] | Failure] = {}
        for origin, candidates, fault, passing in rows:  # successes come last, and so replace failures
            if fault:
                answers[origin] = Failure(fault, passing)
            else:
                answers[origin] = _read_candidates(candidates)
        return answers

    def add_discovery(self, snapshot: int, origin: str, answer: Sequence[Candidate] | Failure) -> None:
        """Store an origin's candidate queries, or its failure."""
        sql = "INSERT INTO discoveries VALUES (?, ?, ?, ?, ?, ?)"
        if isinstance(answer, Failure):
            self._execute(sql, snapshot, origin, "[]", answer.message, now(), answer.passing)
        else:
            candidates = json.dumps([asdict(candidate) for candidate in answer])
            self._execute(sql, snapshot, origin, candidates, None, now(), False)

    def written_entry(self, keyword: str, model: str) -> list[Candidate] | Failure | None:
        """Return the entry that a language model wrote or its recent failure, or None if it has not been asked."""
        snapshot = self.snapshot(_LANGUAGE_MODEL, keyword, version="")
        return self.discoveries(snapshot.id).get(model)

    def add_written_entry(self, keyword: str, model: str, answer: Sequence[Candidate] | Failure) -> None:
        """Store the entry that a language model wrote, or its failure."""
        snapshot = self.snapshot(_LANGUAGE_MODEL, keyword, version="")
        self.add_discovery(snapshot.id, model, answer)

    def forget_faults(self, source: str, keyword: str) -> None:
        """Delete the latest snapshot's failures that may be retried, so that the next run retries them at once."""
        latest = "snapshot = (SELECT max(id) FROM snapshots WHERE source = ? AND keyword = ?)"
        with self._open() as db:
            db.execute(f"DELETE FROM fetches WHERE passing AND {latest}", [source, keyword])
            for asked in (source, _LANGUAGE_MODEL):
                db.execute(f"DELETE FROM discoveries WHERE fault IS NOT NULL AND {latest}", [asked, keyword])

    def fetches(self, snapshot: int, stamps: Mapping[str, str | None]) -> dict[str, tuple[Fetch, bool]]:
        """Return the stored fetch of each location that has one, and whether it is a failure that is due for a retry.

        `stamps` maps each location to the stamp that its fetch must have, or to None if any will do. A picture that
        another snapshot fetched is recorded for this one too, so that it stays when the other keyword is forgotten.
        """
        locations = {_storable(location): location for location in stamps}
        wanted = json.dumps([{"location": key, "wanted": stamps[location]} for key, location in locations.items()])
        asked = f"fetches JOIN {json_rows('location', 'wanted')} USING (location)"
        with self._open() as db:
            db.execute(
                f"""INSERT INTO fetches
                    SELECT DISTINCT ON (location) $2, location, stamp, picture, reason, passing, time FROM {asked}
                    ANTI JOIN (FROM fetches WHERE snapshot = $2) USING (location)
                    WHERE picture IS NOT NULL AND stamp = coalesce(wanted, stamp) ORDER BY time DESC""",
                [wanted, snapshot],
            )
            rows = db.execute(
                f"""SELECT location, stamp, picture, reason, passing, passing AND time < $3 FROM {asked}
                    WHERE snapshot = $2 AND stamp = coalesce(wanted, stamp)""",
                [wanted, snapshot, now() - RETRY_AFTER],
            ).fetchall()
        fetches = {}
        for key, stamp, picture, reason, passing, is_due in rows:
            location = locations[key]
            fetches[location] = (Fetch(location, stamp, picture, reason, passing), is_due)
        return fetches

    def every_fetch(self, snapshot: int) -> list[Fetch]:
        """Return all of a snapshot's fetches."""
        sql = "SELECT location, stamp, picture, reason, passing FROM fetches WHERE snapshot = ?"
        return [Fetch(*row) for row in self._execute(sql, snapshot)]

    def add_fetches(self, snapshot: int, fetches: Iterable[Fetch]) -> None:
        """Store fetches, in place of the snapshot's earlier ones of the same locations."""
        rows = []
        for fetch in fetches:
            rows.append((_storable(fetch.location), fetch.stamp, fetch.picture, fetch.reason, fetch.passing))
        with self._open() as db:
            register_rows(db, ("location", "stamp", "picture", "reason", "passing"), rows)
            db.execute("DELETE FROM fetches WHERE snapshot = ? AND location IN (SELECT location FROM rows)", [snapshot])
            db.execute("INSERT INTO fetches SELECT ?, *, ? FROM rows", [snapshot, now()])


def _read_candidates(stored: str) -> list[Candidate]:
    """Return the candidates of a discovery's JSON. Those that an earlier release stored have no glosses or rank."""
    candidates = []
    for row in json.loads(stored):
        glosses, entry_rank = tuple(row.get("glosses", ())), row.get("entry_rank", 0)
        candidates.append(Candidate(row["query"], row["count"], tuple(row["origins"]), glosses, entry_rank))
    return candidates


def _storable(location: str) -> str:
    """Return the location as valid Unicode, which DuckDB requires and a file name on Linux need not be."""
    return location.encode(errors="backslashreplace").decode()
