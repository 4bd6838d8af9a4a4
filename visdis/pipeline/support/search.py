"""Searching and discovery, through the store: nothing is asked twice."""

from collections.abc import Mapping, Sequence

from visdis.errors import NotStored, Unavailable, VisdisError
from visdis.params import PRESETS
from visdis.progress import Progress, while_waiting
from visdis.sources.base import PictureSource, QuerySource
from visdis.sources.queries.titles import ResultTitles
from visdis.store import Store
from visdis.store.searches import Failure
from visdis.types import Candidate, Hit, Page, Request, Snapshot

Answer = list[Candidate] | Failure

_JUDGED_BY = PRESETS["quick"]["pictures"]
_MOST_IDLE_PAGES = 3  # in a row with nothing new, after which a source counts as dry


class Searcher:
    """One snapshot's searches. A `closed` snapshot is history: it answers from the store alone."""

    def __init__(
        self,
        store: Store,
        source: PictureSource,
        snapshot: Snapshot,
        progress: Progress,
        *,
        closed: bool = False,
        stored_only: bool = False,
    ) -> None:
        self.source, self.snapshot, self._store, self._progress, self._closed = (
            source,
            snapshot,
            store,
            progress,
            closed,
        )
        self._stored_only = stored_only and source.live
        self._pages = store.searches.pages(snapshot.id)
        self._unsaved: list[tuple[str, int, Page]] = []

    def search(self, queries: Sequence[str], limit: int) -> dict[str, list[Hit]]:
        """Each query's top hits. Fewer than `limit` means that the source has run dry."""
        found = {}
        try:
            with while_waiting(self._progress) as report:
                for done, query in enumerate(queries):
                    if not (pages := self._pages.get(query)) or pages[-1].cursor:
                        report("Searching", done, len(queries))
                    found[query] = self._top(query, limit)
        finally:
            self.save()
        return found

    def results(self, limit: int) -> list[Hit]:
        """The keyword's own."""
        return self.search([self.snapshot.keyword], limit)[self.snapshot.keyword]

    def can_find_more(self, query: str) -> bool:
        """Return whether searching for a query might add to the keyword's own results."""
        if self._closed:
            return self.holds(query)
        return self.source.can_find_more(self.snapshot.keyword, query)

    def holds(self, query: str) -> bool:
        """Return whether the first page of a query's hits is at hand, so that it costs no call."""
        return bool(self._pages.get(query))

    def depth(self, request: Request) -> int:
        """How many of a query's pictures it is judged by."""
        sparing = self.source.live and request.params.download == "needed" and not request.senses
        return min(request.params.pictures, _JUDGED_BY) if sparing else request.params.pictures

    def discover(
        self, sources: Sequence[QuerySource], results: Sequence[Hit]
    ) -> tuple[list[list[Candidate]], list[Failure]]:
        """Each source's candidates, and how each of the others failed."""
        stored = self._store.searches.discoveries(self.snapshot.id)
        if self._closed:
            latest = {origin.rstrip(" 0123456789"): answer for origin, answer in stored.items()}
            if (titles := _titles(results)) in stored:
                latest[ResultTitles.name] = stored[titles]
            answers = list(latest.values())
        else:
            with while_waiting(self._progress) as report:
                report("Discovering candidates", 0, 1)
                answers = [self.candidates(source, results, stored) for source in sources]
        failures = [each for each in answers if isinstance(each, Failure)]
        return [each for each in answers if isinstance(each, list)], failures

    def candidates(
        self, source: QuerySource, results: Sequence[Hit], stored: Mapping[str, Answer] | None = None
    ) -> Answer:
        stored = self._store.searches.discoveries(self.snapshot.id) if stored is None else stored
        origin = _titles(results) if source.name == ResultTitles.name else source.name
        if (answer := stored.get(origin)) is None:
            try:
                answer = source.candidates(self.snapshot.keyword, results)
            except VisdisError as error:
                answer = Failure(f"No candidates from {source.name}. {error}", isinstance(error, Unavailable))
            self._store.searches.add_discovery(self.snapshot.id, origin, answer)
        return answer

    @property
    def is_new(self) -> bool:
        """Whether nothing but the keyword itself has been searched yet."""
        return self._pages.keys() <= {self.snapshot.keyword}

    def page(self, query: str, cursor: str | None) -> Page:
        """As the source would answer, for a worker that searches through this process."""
        pages = self._pages.setdefault(query, [])
        number = [None, *(page.cursor for page in pages)].index(cursor)
        if number == len(pages):
            self._turn_page(query)
        return pages[number]

    def has_more(self, query: str, limit: int) -> bool:
        """Whether the pages at hand show that the query has more hits than that."""
        pages = self._pages.get(query, [])
        return bool(pages) and (
            pages[-1].cursor is not None or len({hit.location for page in pages for hit in page.hits}) > limit
        )

    def _top(self, query: str, limit: int) -> list[Hit]:
        pages = self._pages.setdefault(query, [])
        hits: dict[str, Hit] = {}
        number = idle = 0
        while len(hits) < limit and idle < _MOST_IDLE_PAGES and (number < len(pages) or self._turn_page(query)):
            before = len(hits)
            for hit in pages[number].hits:
                hits.setdefault(hit.location, hit)
            number, idle = number + 1, 0 if len(hits) > before else idle + 1
        return list(hits.values())[:limit]

    def _turn_page(self, query: str) -> bool:
        pages = self._pages[query]
        if self._closed or (pages and pages[-1].cursor is None):
            return False
        if self._stored_only:
            raise NotStored
        page = self.source.search(self.snapshot.keyword, query, pages[-1].cursor if pages else None)
        self._unsaved.append((query, len(pages), page))
        pages.append(page)
        if self.source.live:  # it may have cost money, and will not be the same tomorrow
            self.save()
        return True

    def save(self) -> None:
        unsaved, self._unsaved = self._unsaved, []
        if unsaved:
            self._store.searches.add_pages(self.snapshot.id, unsaved)


def _titles(results: Sequence[Hit]) -> str:
    """More results have more titles to mine."""
    return f"{ResultTitles.name} {len(results)}"
