"""Makes a collection of the user's pictures searchable: by recorded queries, by captions, or by SigLIP embeddings."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, cached_property, partial

from visdis.errors import VisdisError
from visdis.sources.base import PictureSearch, PictureSource, QuerySource, SourceOptions
from visdis.sources.files.captions import Captioned, mentions
from visdis.sources.files.layouts import Collection
from visdis.sources.files.paging import page_of
from visdis.sources.files.ranked import Ranked, RankedHit, plain
from visdis.sources.queries.general import local_sources
from visdis.types import LONGEST_TEXT, Candidate, Hit, Page, Reading

_MAX_PICTURES_WITHOUT_NOTICE = 1000  # of the time that indexing them takes
_MIN_PICTURES_PER_QUERY_CAPTION = 4  # on average. Captions that repeat this often may be the queries that were used
_MAX_WORDS_ADDED = 2  # to the keyword, by a caption that is a query
_PICTURES_EMBEDDED_PER_SECOND = 2.5  # by SigLIP, on one core of a laptop
_MAX_USEFUL_CORES = 8


class _Method(Enum):
    """How a collection answers a query."""

    REPLAY_QUERIES = auto()  # each picture states the query that found it
    REPLAY_LABELS = auto()  # its folder or class is that query
    REPLAY_CAPTIONS = auto()  # the first line of its caption is that query
    SEARCH_CAPTIONS = auto()
    SEARCH_EMBEDDINGS = auto()


class Collected(PictureSource):
    """A collection as a source. How it is searched depends on what its pictures come with, and on the keyword."""

    def __init__(self, name: str, collection: Collection, options: SourceOptions) -> None:
        self.name = name
        self.collection = collection
        self._options = options
        self._contents = _Contents(collection.hits)
        self._text_source = cache(partial(_open_text_source, name, collection))

    def with_options(self, options: SourceOptions) -> "Collected":
        """Return a copy for a run with the same layout. It shares all that has been read and indexed."""
        other = copy(self)
        other._options = options
        return other

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        return self._source(keyword).search(keyword, query, cursor)

    def can_find_more(self, keyword: str, query: str) -> bool:
        return self._source(keyword).can_find_more(keyword, query)

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        return self._source(keyword).query_sources(keyword)

    def keywords(self) -> Sequence[str]:
        return self._source("").keywords()

    def reading(self, keyword: str) -> Reading:
        method = self._method(keyword)
        pictures = len({result.hit.location for result in self.collection.hits})
        summary = f"{_counted(pictures, 'picture', 'pictures')}, {_describe(method, self.collection)}"
        must_embed_all = method is _Method.SEARCH_EMBEDDINGS and pictures > _MAX_PICTURES_WITHOUT_NOTICE
        return Reading(summary, tuple(self.collection.skipped()), pictures if must_embed_all else 0)

    def holds_classes(self, keywords: Sequence[str]) -> bool:
        if self._options.layout != "auto" or any(result.query or result.keyword for result in self.collection.hits):
            return False
        named_labels = self._contents.labels.intersection(map(plain, keywords))
        other_labels = self._contents.labels - named_labels
        for name in named_labels:
            # A label such as "sea bass" beside "bass" shows that the labels are searches.
            if any(f" {name} " in f" {other} " for other in other_labels):
                return False
        return len(named_labels) > 1

    def _source(self, keyword: str) -> PictureSource:
        method = self._method(keyword)
        if method is _Method.SEARCH_EMBEDDINGS:  # not cached, as each run brings its own model
            captions = self._text_source(_Method.SEARCH_CAPTIONS)
            return _EmbeddingSearch(self.name, self._contents, captions, self._options)
        return self._text_source(method)

    def _method(self, keyword: str) -> _Method:
        """Return the method that the layout asks for, or else the one that suits the contents and the keyword."""
        contents = self._contents
        layout = self.collection.layout if self._options.layout == "auto" else self._options.layout
        if layout == "pictures":
            return _Method.SEARCH_EMBEDDINGS
        if layout == "captions":
            if not contents.has_captions:
                raise VisdisError(f"{self.name} has no captions. Choose another layout.")
            return _Method.SEARCH_CAPTIONS
        if self.collection.layout == "queries" or contents.has_queries:
            return _Method.REPLAY_QUERIES
        if layout != "queries":
            return self._guess_method(plain(keyword))
        if contents.labels:
            return _Method.REPLAY_LABELS
        if contents.has_captions:
            return _Method.REPLAY_CAPTIONS
        raise VisdisError(f"{self.name} has no folders, labels or captions to use as queries.")

    def _guess_method(self, keyword: str) -> _Method:
        """Return the method for a collection that has no stated layout and no queries."""
        contents = self._contents
        if not contents.is_mostly_captioned:
            return _Method.REPLAY_LABELS if contents.labels else _Method.SEARCH_EMBEDDINGS
        if not keyword:
            return _Method.SEARCH_CAPTIONS
        # Folders may also be named after uploaders, so captions come first unless a folder names the keyword.
        if contents.labels and mentions("\n".join(contents.labels), keyword):
            if self.collection.origin == "table":
                return _Method.SEARCH_CAPTIONS
            return _Method.REPLAY_LABELS
        if _are_queries(contents.captions, keyword):
            return _Method.REPLAY_CAPTIONS
        # Tags leave much unsaid. A table or shards may hold millions of pictures, which are indexed only on request.
        if self.collection.origin == "folders":
            return _Method.SEARCH_EMBEDDINGS
        return _Method.SEARCH_CAPTIONS


@dataclass
class _Contents:
    """What the pictures come with. Each property is computed when it is first needed."""

    hits: Iterable[RankedHit]

    @cached_property
    def pictures(self) -> list[Hit]:
        return [result.hit for result in self.hits]

    @cached_property
    def labels(self) -> set[str]:
        """Return the distinct labels, in their plain form."""
        written = {result.label for result in self.hits if result.label}
        return set(map(plain, written))

    @cached_property
    def captions(self) -> Counter[str]:
        """Return how many pictures have each first line of a caption, in lower case."""
        return Counter(_first_line(result.hit).lower() for result in self.hits)

    @cached_property
    def has_queries(self) -> bool:
        """Return whether most pictures state a query."""
        counts = Counter(bool(result.query) for result in self.hits)
        return counts[True] > counts[False]

    @cached_property
    def has_captions(self) -> bool:
        return any(result.hit.title for result in self.hits)

    @cached_property
    def is_mostly_captioned(self) -> bool:
        """Return whether at least half of the pictures have a caption. A few tags turn up in any folder."""
        counts = Counter(bool(result.hit.title) for result in self.hits)
        return counts[True] >= counts[False]


def _open_text_source(name: str, collection: Collection, method: _Method) -> PictureSource:
    """Return the source for any method that needs no model."""
    if method is _Method.SEARCH_CAPTIONS:
        return Captioned(name, (result.hit for result in collection.hits))
    return Ranked(name, _as_searches(collection, method), collection.origin)


def _as_searches(collection: Collection, method: _Method) -> Iterable[RankedHit]:
    """Return the hits, each with the query that a replaying method takes to have found it."""
    if method is _Method.REPLAY_LABELS:
        return [RankedHit("", result.label, result.hit) for result in collection.hits]
    if method is _Method.REPLAY_CAPTIONS:
        return [RankedHit("", _first_line(result.hit), result.hit) for result in collection.hits]
    return collection.hits


def _describe(method: _Method, collection: Collection) -> str:
    """Return a phrase that tells the user how the collection is searched."""
    if method is _Method.SEARCH_EMBEDDINGS:
        if any(result.hit.title for result in collection.hits):
            return "with no queries, searched by what they show and by their captions"
        return "with no queries or captions"
    if method is _Method.SEARCH_CAPTIONS:
        return "searched by their captions"
    written = {(result.keyword, result.query) for result in _as_searches(collection, method)}
    searches = {(plain(keyword), plain(query)) for keyword, query in written if keyword or query}
    if method is _Method.REPLAY_LABELS and collection.origin == "folders":
        return f"in {_counted(len(searches), 'query folder', 'query folders')}"
    named_by = {
        _Method.REPLAY_QUERIES: f"its {collection.origin}",
        _Method.REPLAY_LABELS: "their labels",
        _Method.REPLAY_CAPTIONS: "their captions",
    }
    return f"under {_counted(len(searches), 'search', 'searches')}, named by {named_by[method]}"


def _counted(count: int, singular: str, plural: str) -> str:
    noun = singular if count == 1 else plural
    return f"{count:,} {noun}"


def embedding_time_notice(pictures: int) -> str:
    """Return two sentences that tell how long it takes to embed a large folder of pictures that have no text."""
    cores = min(os.cpu_count() or 1, _MAX_USEFUL_CORES)
    seconds = pictures / _PICTURES_EMBEDDED_PER_SECOND / cores
    minutes = max(round(seconds / 60), 1)
    time = f"{minutes / 60:.1f} hours" if minutes > 90 else _counted(minutes, "minute", "minutes")
    return f"The model must embed all {pictures:,} pictures once to search them. That takes about {time} without a GPU."


def _first_line(hit: Hit) -> str:
    return hit.title.partition("\n")[0][:LONGEST_TEXT]


def _are_queries(captions: Counter[str], keyword: str) -> bool:
    """Return whether captions read as queries: many pictures share each, and most are short and have the keyword."""
    if captions.total() < _MIN_PICTURES_PER_QUERY_CAPTION * len(captions):
        return False
    max_words = len(keyword.split()) + _MAX_WORDS_ADDED
    queries = [caption for caption in captions if len(caption.split()) <= max_words and mentions(caption, keyword)]
    return 2 * len(queries) > len(captions)


@dataclass
class _KindsShown(QuerySource):
    """Proposes the kinds of the keyword that a search of the pictures has found."""

    search: PictureSearch
    pictures: Sequence[Hit]
    name: str = "dictionary"

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        return [Candidate(kind, 0, (self.name,)) for kind in self.search.kinds_shown(self.pictures)]


class _EmbeddingSearch(PictureSource):
    """Searches pictures by what they show. Captions and tags, where there are any, add the pictures that they name."""

    def __init__(self, name: str, contents: _Contents, captions: PictureSource, options: SourceOptions) -> None:
        self.name = name
        self._contents = contents
        self._captions = captions
        self._options = options

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        hits, search = self._contents.pictures, self._options.picture_search
        named = self._named(keyword, query)
        shown = search.search(query, hits) if search else None
        if shown is None:
            takes_all = query == keyword and not self._contents.is_mostly_captioned
            return page_of(hits if takes_all else named, cursor)
        is_named = set(named)
        named_and_shown = [hit for hit in shown if hit in is_named]
        return page_of(list(dict.fromkeys([*named_and_shown, *named, *shown])), cursor)

    def can_find_more(self, keyword: str, query: str) -> bool:
        search = self._options.picture_search
        if self._contents.is_mostly_captioned:
            return True
        return search is not None and search.can_find_more(query, self._contents.pictures)

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        """Return only local query sources, so that nobody learns what is searched for in a private folder."""
        if self._contents.is_mostly_captioned:
            sources = list(self._captions.query_sources(keyword))
        else:
            sources = local_sources(self._options)
        if self._options.picture_search:
            sources.append(_KindsShown(self._options.picture_search, self._contents.pictures))
        return sources

    def _named(self, keyword: str, query: str) -> list[Hit]:
        """Return every picture whose captions hold the query."""
        if not self._contents.has_captions:
            return []
        page = self._captions.search(keyword, query)
        hits = list(page.hits)
        while page.cursor:
            page = self._captions.search(keyword, query, page.cursor)
            hits += page.hits
        return hits
