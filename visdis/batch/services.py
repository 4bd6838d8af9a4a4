"""What the driver does on behalf of a worker: everything that needs a key or counts against a service's limits."""

from collections.abc import Sequence

from visdis.corpus.entry import read_entry
from visdis.corpus.opening import OpenSource
from visdis.errors import Unavailable, VisdisError
from visdis.images.decode import MAX_BYTES
from visdis.sources.base import QuerySource
from visdis.sources.web.download import Download, download
from visdis.store.searches import Failure
from visdis.types import Candidate, Page, Reading


class KeywordServices:
    """The calls that the task of one keyword can make. Searches go through the driver's store, so none is repeated."""

    def __init__(self, opened: OpenSource) -> None:
        self.opened = opened

    def search(self, query: str, cursor: str | None) -> Page:
        """Return one page of a query's results."""
        return self.opened.searcher.page(query, cursor)

    def query_source_names(self) -> list[str]:
        """Return the names of the sources of candidate queries."""
        return list(self._query_sources())

    def candidates(self, source_name: str, result_count: int) -> list[Candidate]:
        """Return one source's candidate queries, given the first `result_count` results of the keyword."""
        searcher = self.opened.searcher
        answer = searcher.candidates(self._query_sources()[source_name], searcher.results(result_count))
        if isinstance(answer, Failure):
            # The worker's own searcher adds this prefix again.
            message = answer.message.removeprefix(f"No candidates from {source_name}. ")
            raise _as_error(Failure(message, answer.passing))
        return answer

    def entry(self, keyword: str) -> list[Candidate]:
        """Return the keyword's entry. Only the driver has the user's lexicons and the language model's key."""
        answer = read_entry(keyword, self.opened.options, self.opened.store)
        if isinstance(answer, Failure):
            raise _as_error(answer)
        return answer

    def reading(self) -> Reading:
        """Return how a local source was read, and which of its files were skipped."""
        return self.opened.reading

    def download(self, urls: Sequence[str]) -> list[Download]:
        """Download pictures under the driver's rate limiters, which thereby hold for the whole cluster."""
        return list(download(urls, allow_private=self.opened.options.allow_private, max_bytes=MAX_BYTES))

    def _query_sources(self) -> dict[str, QuerySource]:
        return {source.name: source for source in self.opened.query_sources}


def _as_error(failure: Failure) -> VisdisError:
    if failure.passing:
        return Unavailable(failure.message)
    return VisdisError(failure.message)
