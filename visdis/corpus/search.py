"""Searches a source and asks for candidate queries through the store, so that nothing is asked twice."""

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

_MAX_WEB_PICTURES_TO_JUDGE = PRESETS["quick"]["pictures"]  # of a query. An export fetches the rest
_MAX_PAGES_WITHOUT_NEW_HITS = 3  # in a row, after which a source counts as exhausted


class SearchesNeeded(NotStored):
    """A run that may not search needs the top `limit` hits of these queries, and the store lacks some."""

    def __init__(self, queries: Sequence[str], limit: int) -> None:
        super().__init__(queries, limit)
        self.queries = queries
        self.limit = limit


def search_depth(source: PictureSource, request: Request) -> int:
    """Return how many of a query's pictures it is judged by."""
    if source.live and request.params.download == "needed" and not request.senses:
        return min(request.params.pictures, _MAX_WEB_PICTURES_TO_JUDGE)
    return request.params.pictures


class Searcher:
    """The searches of one snapshot. A `closed` snapshot is an earlier one, which answers from the store alone."""

    def __init__(
        self, store: Store, source: PictureSource, snapshot: Snapshot, progress: Progress, *, closed: bool = False
    ) -> None:
        self.source = source
        self.snapshot = snapshot
        self.closed = closed
        self._store = store
        self._progress = progress
        self._pages = store.searches.pages(snapshot.id)  # by query
        self._unsaved: list[tuple[str, int, Page]] = []

    def search(self, queries: Sequence[str], limit: int) -> dict[str, list[Hit]]:
        """Return each query's top hits. Fewer than `limit` means that the source has no more."""
        found = {}
        try:
            with while_waiting(self._progress) as report:
                for done, query in enumerate(queries):
                    pages = self._pages.get(query)
                    if not pages or pages[-1].cursor:
                        report("Searching", done, len(queries))
                    found[query] = self._top_hits(query, limit)
        except NotStored:
            raise SearchesNeeded(queries, limit) from None
        finally:
            self.save()
        return found

    def results(self, limit: int) -> list[Hit]:
        """Return the keyword's own top hits."""
        return self.search([self.snapshot.keyword], limit)[self.snapshot.keyword]

    def can_find_more(self, query: str) -> bool:
        """Return whether searching for a query might add to the keyword's own results."""
        if self.closed:
            return self.holds(query)
        return self.source.can_find_more(self.snapshot.keyword, query)

    def holds(self, query: str) -> bool:
        """Return whether the first page of a query's hits is at hand, so that it costs no call."""
        return bool(self._pages.get(query))

    def depth(self, request: Request) -> int:
        """Return how many of a query's pictures it is judged by."""
        return search_depth(self.source, request)

    def discover(
        self, sources: Sequence[QuerySource], results: Sequence[Hit]
    ) -> tuple[list[list[Candidate]], list[Failure]]:
        """Return the candidates of each source that answers, and the failure of each that does not."""
        stored = self._store.searches.discoveries(self.snapshot.id)
        if self.closed:
            latest = {origin.rstrip(" 0123456789"): answer for origin, answer in stored.items()}
            titles = _titles_origin(results)
            if titles in stored:
                latest[ResultTitles.name] = stored[titles]
            answers = list(latest.values())
        else:
            with while_waiting(self._progress) as report:
                report("Discovering candidates", 0, 1)
                answers = [self.candidates(source, results, stored) for source in sources]
        lists = [answer for answer in answers if isinstance(answer, list)]
        failures = [answer for answer in answers if isinstance(answer, Failure)]
        return lists, failures

    def candidates(
        self, source: QuerySource, results: Sequence[Hit], stored: Mapping[str, Answer] | None = None
    ) -> Answer:
        """Return one source's stored answer, and ask for it if there is none."""
        if stored is None:
            stored = self._store.searches.discoveries(self.snapshot.id)
        origin = _titles_origin(results) if source.name == ResultTitles.name else source.name
        answer = stored.get(origin)
        if answer is None:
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

    def has_more(self, query: str, limit: int) -> bool:
        """Return whether the pages at hand show that the query has more hits than the limit."""
        pages = self._pages.get(query)
        if not pages:
            return False
        locations: set[str] = set()
        for page in pages:
            locations.update(hit.location for hit in page.hits)
        return pages[-1].cursor is not None or len(locations) > limit

    def ask_source(self, query: str, cursor: str | None) -> Page:
        """Return a page that the store lacks."""
        return self.source.search(self.snapshot.keyword, query, cursor)

    def save(self) -> None:
        """Write the new pages to the store."""
        unsaved, self._unsaved = self._unsaved, []
        if unsaved:
            self._store.searches.add_pages(self.snapshot.id, unsaved)

    def _top_hits(self, query: str, limit: int) -> list[Hit]:
        pages = self._pages.setdefault(query, [])
        hits: dict[str, Hit] = {}
        page_number = 0
        pages_without_new_hits = 0
        while len(hits) < limit and pages_without_new_hits < _MAX_PAGES_WITHOUT_NEW_HITS:
            if page_number == len(pages) and not self._add_next_page(query):
                break
            count_before = len(hits)
            for hit in pages[page_number].hits:
                hits.setdefault(hit.location, hit)
            page_number += 1
            if len(hits) > count_before:
                pages_without_new_hits = 0
            else:
                pages_without_new_hits += 1
        return list(hits.values())[:limit]

    def _add_next_page(self, query: str) -> bool:
        """Ask the source for a query's next page, and return whether there was one to ask for."""
        pages = self._pages[query]
        if self.closed or (pages and pages[-1].cursor is None):
            return False
        cursor = pages[-1].cursor if pages else None
        page = self.ask_source(query, cursor)
        self._unsaved.append((query, len(pages), page))
        pages.append(page)
        if self.source.live:  # it may have cost money, and will not be the same tomorrow
            self.save()
        return True


def _titles_origin(results: Sequence[Hit]) -> str:
    """Return the name under which candidates from the results' titles are stored. More results give other ones."""
    return f"{ResultTitles.name} {len(results)}"
