"""What the sources answered, and when. None of it can be recomputed."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from datetime import timedelta

from visdis.store.tables import Tables, json_rows, now, with_rows
from visdis.types import Candidate, Hit, Page, Snapshot

RETRY_AFTER = timedelta(minutes=10)  # a passing fault stands this long, so that moving a slider asks nobody again
# A language model's entries are the discoveries of a snapshot of this source, so they go when the keyword is forgotten.
_LANGUAGE_MODEL = "language model"


@dataclass(frozen=True)
class Fetch:
    """How reading a location ended: with a picture or with a reason."""

    location: str
    stamp: str  # a local file's size and time, to notice a change
    picture: str | None = None
    reason: str | None = None
    passing: bool = False


@dataclass(frozen=True)
class Failure:
    """Why a query source gave no candidates."""

    message: str
    passing: bool


class Searches(Tables):
    def snapshot(self, source: str, keyword: str, version: str, *, again: bool = False) -> Snapshot:
        """The latest snapshot, or a new one if there is none of this version or `again` asks for it."""
        with self._open() as db:
            latest = db.execute(
                "SELECT version, id, time FROM snapshots WHERE source = ? AND keyword = ? ORDER BY id DESC LIMIT 1",
                [source, keyword],
            ).fetchall()
            if again or not latest or latest[0][0] != version:
                latest = db.execute(
                    "INSERT INTO snapshots VALUES (DEFAULT, ?, ?, ?, ?) RETURNING version, id, time",
                    [source, keyword, version, now()],
                ).fetchall()
        return Snapshot(latest[0][1], source, keyword, latest[0][2])

    def snapshots(self, keyword: str | None = None) -> list[Snapshot]:
        """Those in which something was found, the newest first."""
        rows = self._execute(
            """SELECT id, source, keyword, time FROM snapshots
               WHERE keyword = coalesce(?, keyword) AND id IN (SELECT snapshot FROM pages) ORDER BY id DESC""",
            keyword,
        )
        return [Snapshot(*row) for row in rows]

    def sources(self, keyword: str) -> list[str]:
        """Those in which the keyword was ever run, the latest first."""
        sql = "SELECT source FROM snapshots WHERE keyword = ? GROUP BY source ORDER BY max(id) DESC"
        return [source for (source,) in self._execute(sql, keyword)]

    def pictures(self, source: str, keyword: str) -> set[str]:
        sql = "SELECT DISTINCT picture FROM fetches JOIN snapshots ON id = snapshot WHERE source = ? AND keyword = ?"
        return {id for (id,) in self._execute(sql, source, keyword)}

    def move(self, old: str, new: str, keyword: str) -> None:
        with self._open() as db:
            for table in ("snapshots", "corrections"):
                db.execute(f"UPDATE {table} SET source = ? WHERE source = ? AND keyword = ?", [new, old, keyword])

    def pages(self, snapshot: int) -> dict[str, list[Page]]:
        """Each query's pages, in order."""
        pages = defaultdict(list)
        sql = "SELECT query, hits, cursor FROM pages WHERE snapshot = ? ORDER BY number"
        for query, hits, cursor in self._execute(sql, snapshot):
            pages[query].append(Page(tuple(Hit(**hit) for hit in json.loads(hits)), cursor))
        return pages

    def add_pages(self, snapshot: int, pages: Iterable[tuple[str, int, Page]]) -> None:
        """Pages as (query, number, page). Where another process was first, its page stays."""
        rows = [(q, n, json.dumps([vars(hit) for hit in page.hits]), page.cursor) for q, n, page in pages]
        with self._open() as db:
            with_rows(db, ("query", "number", "hits", "cursor"), rows).execute(
                """INSERT INTO pages SELECT $1, *, $2 FROM rows
                   ANTI JOIN (FROM pages WHERE snapshot = $1) USING (query, number)""",
                [snapshot, now()],
            )

    def discoveries(self, snapshot: int) -> dict[str, list[Candidate] | Failure]:
        """Each origin's candidates, or its recent fault."""
        rows = self._execute(
            """SELECT origin, candidates, fault, passing FROM discoveries
               WHERE snapshot = ? AND (fault IS NULL OR time > ?) ORDER BY fault IS NULL, time""",
            snapshot,
            now() - RETRY_AFTER,
        )
        return {
            origin: Failure(fault, passing) if fault else _read_candidates(candidates)
            for origin, candidates, fault, passing in rows
        }

    def add_discovery(self, snapshot: int, origin: str, answer: Sequence[Candidate] | Failure) -> None:
        found, fault = ([], answer) if isinstance(answer, Failure) else (answer, None)
        row = (
            snapshot,
            origin,
            json.dumps([asdict(candidate) for candidate in found]),
            fault and fault.message,
            now(),
            bool(fault and fault.passing),
        )
        self._execute("INSERT INTO discoveries VALUES (?, ?, ?, ?, ?, ?)", *row)

    def written_entry(self, keyword: str, model: str) -> list[Candidate] | Failure | None:
        """Return the entry that a language model wrote or its recent fault, or None if it has not been asked."""
        return self.discoveries(self.snapshot(_LANGUAGE_MODEL, keyword, "").id).get(model)

    def add_written_entry(self, keyword: str, model: str, answer: Sequence[Candidate] | Failure) -> None:
        self.add_discovery(self.snapshot(_LANGUAGE_MODEL, keyword, "").id, model, answer)

    def forget_faults(self, source: str, keyword: str) -> None:
        """So that the next run asks again at once for all that the latest snapshot lacks."""
        latest = "snapshot = (SELECT max(id) FROM snapshots WHERE source = ? AND keyword = ?)"
        with self._open() as db:
            db.execute(f"DELETE FROM fetches WHERE passing AND {latest}", [source, keyword])
            for asked in (source, _LANGUAGE_MODEL):
                db.execute(f"DELETE FROM discoveries WHERE fault IS NOT NULL AND {latest}", [asked, keyword])

    def fetches(self, snapshot: int, stamps: Mapping[str, str | None]) -> dict[str, tuple[Fetch, bool]]:
        """What is known of these locations, and whether a failure is due for another try. No stamp matches any.

        A picture that another snapshot fetched joins this one, so that removing the other keyword leaves it.
        """
        locations = {_storable(location): location for location in stamps}
        wanted = json.dumps([{"location": key, "wanted": stamps[at]} for key, at in locations.items()])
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
        return {locations[key]: (Fetch(locations[key], *rest), due) for key, *rest, due in rows}

    def every_fetch(self, snapshot: int) -> list[Fetch]:
        sql = "SELECT location, stamp, picture, reason, passing FROM fetches WHERE snapshot = ?"
        return [Fetch(*row) for row in self._execute(sql, snapshot)]

    def add_fetches(self, snapshot: int, fetches: Iterable[Fetch]) -> None:
        rows = [(_storable(fetch.location), *astuple(fetch)[1:]) for fetch in fetches]
        with self._open() as db:
            with_rows(db, tuple(Fetch.__annotations__), rows)
            db.execute("DELETE FROM fetches WHERE snapshot = ? AND location IN (SELECT location FROM rows)", [snapshot])
            db.execute("INSERT INTO fetches SELECT ?, *, ? FROM rows", [snapshot, now()])


def _read_candidates(stored: str) -> list[Candidate]:
    """Return the candidates of a discovery's JSON. Those that an earlier release stored have no glosses."""
    return [
        Candidate(row["query"], row["count"], tuple(row["origins"]), tuple(row.get("glosses", ())))
        for row in json.loads(stored)
    ]


def _storable(location: str) -> str:
    """DuckDB holds only Unicode, which a file name on Linux need not be."""
    return location.encode(errors="backslashreplace").decode()
