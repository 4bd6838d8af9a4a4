"""Searches that were made elsewhere: each query with its pictures, best first."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from visdis.errors import VisdisError
from visdis.sources.base import PictureSource, QuerySource
from visdis.sources.files.paging import page_of
from visdis.types import LONGEST_TEXT, Candidate, Hit, Page

_MOST_LISTED = 30


class RankedHit(NamedTuple):
    keyword: str  # empty where the query serves any keyword
    query: str  # empty for the keyword's own results
    hit: Hit
    label: str = ""  # its class, where the source is a labelled set


class Ranked(PictureSource):
    """Replays `results`, which are in order of rank and are read once, on first use."""

    def __init__(self, name: str, results: Iterable[RankedHit], origin: str) -> None:
        self.name = name
        self._unread = results
        self._origin = origin

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        hits: dict[str, Hit] = {}
        for result in self._searches(keyword).get(plain(query), ()):
            hits.setdefault(result.hit.location, result.hit)
        return page_of(list(hits.values()), cursor)

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        return (_Queries(self._origin, self),)

    def keywords(self) -> Sequence[str]:
        if named := sorted(keyword for keyword in self._results if keyword):
            return named
        # Where no keyword is named, it is a query that others add a word to.
        queries = self._results.get("", {}).keys()
        return sorted(queries & {part for q in queries if " " in q for part in (*q.split(" ", 1), *q.rsplit(" ", 1))})

    @cached_property
    def _results(self) -> dict[str, dict[str, list[RankedHit]]]:
        grouped: dict[str, dict[str, list[RankedHit]]] = {}
        for result in self._unread:
            if len(longest := max(result.keyword, result.query, key=len)) > LONGEST_TEXT:
                raise VisdisError(
                    f'The query "{longest[:40]}…" in {self.name} has over {LONGEST_TEXT} characters. Shorten it.'
                )
            grouped.setdefault(plain(result.keyword), {}).setdefault(plain(result.query), []).append(result)
        return grouped

    def _searches(self, keyword: str) -> dict[str, list[RankedHit]]:
        key = plain(keyword)
        if key not in self._results and "" not in self._results:
            raise VisdisError(f'{self.name} has no results for "{keyword}". Its keywords: {listed(self.keywords())}.')
        searches = self._results.get("", {}) | self._results.get(key, {})
        searches.setdefault(key, searches.pop("", []))
        return searches


class _Queries(QuerySource):
    def __init__(self, name: str, source: Ranked) -> None:
        self.name = name
        self._source = source

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        found = [
            Candidate(" ".join(rows[0].query.split()), len(rows), (self.name,))
            for query, rows in self._source._searches(keyword).items()
            if query != plain(keyword)
        ]
        return sorted(found, key=lambda candidate: (-candidate.count, plain(candidate.query)))


def plain(text: str) -> str:
    """Equal for texts that differ only in case, spacing or a full stop. A search engine tells all others apart."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).removesuffix(".")


def listed(names: Sequence[str]) -> str:
    """Names for a message."""
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more
