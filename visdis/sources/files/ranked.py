"""A source that replays searches made elsewhere: each query with its pictures, best first."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from visdis.errors import VisdisError
from visdis.sources.base import PictureSource, QuerySource
from visdis.sources.files.paging import page_of
from visdis.types import LONGEST_TEXT, Candidate, Hit, Page

_MAX_LISTED_NAMES = 30
_QUOTED = re.compile(r"""["'“„«‘]\s*([^"“”„«»]+?)\s*["'“”»’]""")  # noqa: RUF001


class RankedHit(NamedTuple):
    """A picture, with the search that found it."""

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
        for result in self.searches(keyword).get(plain(query), ()):
            hits.setdefault(result.hit.location, result.hit)
        return page_of(list(hits.values()), cursor)

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        return (_RecordedQueries(self._origin, self),)

    def keywords(self) -> Sequence[str]:
        """Return the keywords that the results name, or else each query that another query adds one word to."""
        named = sorted(keyword for keyword in self._results if keyword)
        if named:
            return named
        queries = self._results.get("", {}).keys()
        parts: set[str] = set()
        for query in queries:
            if " " in query:
                parts.update(query.split(" ", 1))
                parts.update(query.rsplit(" ", 1))
        return sorted(queries & parts)

    @cached_property
    def _results(self) -> dict[str, dict[str, list[RankedHit]]]:
        """Return the results by keyword and then by query, both in their plain form."""
        grouped: dict[str, dict[str, list[RankedHit]]] = {}
        for result in self._unread:
            longest = max(result.keyword, result.query, key=len)
            if len(longest) > LONGEST_TEXT:
                raise VisdisError(
                    f'The query "{longest[:40]}…" in {self.name} has over {LONGEST_TEXT} characters. Shorten it.'
                )
            by_query = grouped.setdefault(plain(result.keyword), {})
            by_query.setdefault(plain(result.query), []).append(result)
        return grouped

    def searches(self, keyword: str) -> dict[str, list[RankedHit]]:
        """Return the results of each query that serves the keyword. Results without a query are the keyword's own."""
        key = plain(keyword)
        if key not in self._results and "" not in self._results:
            raise VisdisError(f'{self.name} has no results for "{keyword}". Its keywords: {listed(self.keywords())}.')
        searches = self._results.get("", {}) | self._results.get(key, {})
        without_query = searches.pop("", [])
        searches.setdefault(key, without_query)
        return searches


class _RecordedQueries(QuerySource):
    """Proposes the queries that a `Ranked` source has results for, those with the most results first."""

    def __init__(self, name: str, source: Ranked) -> None:
        self.name = name
        self._source = source

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        candidates = []
        for query, query_results in self._source.searches(keyword).items():
            if query != plain(keyword):
                spelling = " ".join(query_results[0].query.split())
                candidates.append(Candidate(spelling, len(query_results), (self.name,)))
        return sorted(candidates, key=lambda candidate: (-candidate.count, plain(candidate.query)))


def plain(text: str) -> str:
    """Return a key that ignores case, spacing, quotes around the whole text and a final full stop."""
    words = unicodedata.normalize("NFKC", text).lower().split()
    return unquoted(" ".join(words)).removesuffix(".")


def unquoted(query: str) -> str:
    """Return a query without the quotes that ask a search engine for its exact words."""
    quoted = _QUOTED.fullmatch(query)
    return quoted[1] if quoted else query


def listed(names: Sequence[str]) -> str:
    """Return the names joined for a message, cut short if there are many."""
    text = ", ".join(names[:_MAX_LISTED_NAMES])
    if len(names) > _MAX_LISTED_NAMES:
        text += f" and {len(names) - _MAX_LISTED_NAMES} more"
    return text
