"""Makes a keyword's searches on the driver, and replays them on a worker.

Only the driver has the user's keys, lexicons and store. So limits and quotas hold for the whole cluster, and a retry
pays for no search twice.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NoReturn

from visdis.corpus.discover import search_text
from visdis.corpus.gather import discover_candidates, entry_of
from visdis.corpus.opening import OpenSource
from visdis.corpus.search import Answer, Searcher, SearchesNeeded
from visdis.errors import NotStored, Unavailable, VisdisError
from visdis.sources.base import PictureSource, QuerySource
from visdis.store import Store
from visdis.store.searches import Failure
from visdis.types import Candidate, Hit, Label, Page, Reading


@dataclass(frozen=True)
class Answers:
    """What the driver has learned of one keyword. It holds an error only as its message, and so holds no API key."""

    live: bool  # this and the next three are those of the source
    notice: str
    reading: Reading
    labels: Sequence[Label]
    entry: Answer
    candidates: Mapping[str, Answer]  # by the name of the query source
    worth_searching: frozenset[str]  # the queries that may find pictures that the keyword's results lack
    pages: Mapping[str, Sequence[Page]]  # by query
    failures: Mapping[str, Failure] = field(default_factory=dict)  # by query, why its next page is missing


def first_answers(opened: OpenSource) -> Answers:
    """Search for the keyword itself and for its candidate queries, which takes no worker's help."""
    request, searcher = opened.request, opened.searcher
    discovery = discover_candidates(opened)
    candidates = {}
    if not request.senses:
        results = searcher.results(request.params.results)
        candidates = {source.name: searcher.candidates(source, results) for source in opened.query_sources}
    queries = map(search_text, discovery.candidates)
    return Answers(
        live=opened.source.live,
        notice=opened.source.notice,
        reading=opened.reading,
        labels=opened.source.labels(request.keyword),
        entry=entry_of(opened),
        candidates=candidates,
        worth_searching=frozenset(filter(searcher.can_find_more, queries)),
        pages=opened.store.searches.pages(opened.snapshot.id),
    )


def more_answers(opened: OpenSource, answers: Answers, needed: SearchesNeeded) -> Answers:
    """Return the answers with the searches that a task needs. The task decides what a failed search means."""
    searcher = _RecordingSearcher(opened.store, opened.source, opened.snapshot, opened.features.progress)
    failures = dict(answers.failures)
    try:
        searcher.search(needed.queries, needed.limit)
    except VisdisError as error:
        if searcher.unanswered is None:  # the error is the store's
            raise
        failures[searcher.unanswered] = Failure(str(error), passing=isinstance(error, Unavailable))
    return replace(answers, pages=opened.store.searches.pages(opened.snapshot.id), failures=failures)


class _RecordingSearcher(Searcher):
    unanswered: str | None = None  # the query for which the source raised an error

    def ask_source(self, query: str, cursor: str | None) -> Page:
        self.unanswered = query
        page = super().ask_source(query, cursor)
        self.unanswered = None
        return page


class ReplayedSource(PictureSource):
    """A worker's picture source, which knows only the driver's answers."""

    def __init__(self, name: str, answers: Answers) -> None:
        self.name = name
        self.live = answers.live
        self.notice = answers.notice
        self._answers = answers

    def store_pages(self, store: Store, keyword: str) -> None:
        """Put the driver's pages into a worker's store, where a run then finds them."""
        rows = []
        for query, pages in self._answers.pages.items():
            rows += [(query, number, page) for number, page in enumerate(pages)]
        snapshot = store.searches.snapshot(self.name, keyword, self.version())
        store.searches.add_pages(snapshot.id, rows)

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        """Raise the driver's error for this query, or else NotStored. Only a page that the store lacks is asked for."""
        if query in self._answers.failures:
            _raise(self._answers.failures[query])
        raise NotStored

    def entry(self, keyword: str) -> list[Candidate]:
        """Return the keyword's entry, or raise the driver's error."""
        if isinstance(self._answers.entry, Failure):
            _raise(self._answers.entry)
        return self._answers.entry

    def can_find_more(self, keyword: str, query: str) -> bool:
        return query in self._answers.worth_searching

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        return [_ReplayedQuerySource(name, answer) for name, answer in self._answers.candidates.items()]

    def reading(self, keyword: str) -> Reading:
        return self._answers.reading

    def labels(self, keyword: str) -> Sequence[Label]:
        return self._answers.labels


@dataclass
class _ReplayedQuerySource(QuerySource):
    name: str
    answer: Answer

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        if isinstance(self.answer, Failure):
            # The worker's own searcher adds this prefix again.
            message = self.answer.message.removeprefix(f"No candidates from {self.name}. ")
            _raise(replace(self.answer, message=message))
        return self.answer


def _raise(failure: Failure) -> NoReturn:
    if failure.passing:
        raise Unavailable(failure.message)
    raise VisdisError(failure.message)
