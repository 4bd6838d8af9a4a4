"""A list of the user's pictures as a source: searched by their queries, by their captions, or by their looks."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

from visdis.errors import VisdisError
from visdis.sources.base import PictureSource, QuerySource, SourceOptions
from visdis.sources.files.captions import Captioned, mentions
from visdis.sources.files.layouts import Collection
from visdis.sources.files.paging import page_of
from visdis.sources.files.ranked import Ranked, RankedHit, plain
from visdis.sources.queries.general import local_sources
from visdis.types import LONGEST_TEXT, Hit, Page, Reading

_ONE_SEARCH = 1000  # pictures that a scraper saves at most. A larger folder is a library, to be searched by looks
_REPEATED = 4  # pictures a caption, on average, from which the captions are the queries that found them
_SEEN_A_SECOND = 2.5  # pictures, by the image-text model on one core of a laptop


class Collected(PictureSource):
    def __init__(self, name: str, collection: Collection, options: SourceOptions) -> None:
        self.name, self.collection, self._options = name, collection, options
        self._tally = _Tally(collection.hits)
        self._sources: dict[str, tuple[PictureSource, str]] = {}

    def with_options(self, options: SourceOptions) -> "Collected":
        """For another run, with all that has been read and indexed. The layout must be the same."""
        other = copy(self)
        other._options = options
        return other

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        return self._source(keyword)[0].search(keyword, query, cursor)

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        return self._source(keyword)[0].query_sources(keyword)

    def keywords(self) -> Sequence[str]:
        return self._source("")[0].keywords()

    def reading(self, keyword: str) -> Reading:
        source, how = self._source(keyword)
        pictures = len({each.hit.location for each in self.collection.hits})
        unseen = pictures if isinstance(source, _Bare) and pictures > _ONE_SEARCH else 0
        summary = f"{pictures:,} {'picture' if pictures == 1 else 'pictures'}, {how}"
        return Reading(summary, tuple(self.collection.skipped()), unseen)

    def holds_classes(self, keywords: Sequence[str]) -> bool:
        if self._options.layout != "auto" or any(each.query or each.keyword for each in self.collection.hits):
            return False
        names, classes = set(map(plain, keywords)), self._tally.labels
        searched = any(f" {name} " in f" {other} " for name in names & classes for other in classes - names)
        return len(names & classes) > 1 and not searched

    def _source(self, keyword: str) -> tuple[PictureSource, str]:
        """With a few words on how it is read."""
        if (way := self._way(plain(keyword))) == "pictures":  # each run brings its own model to search with
            return _Bare(self.name, self.collection.hits, self._options), "with no queries or captions"
        if way not in self._sources:
            self._sources[way] = self._open(way)
        return self._sources[way]

    def _way(self, keyword: str) -> str:
        """Where the queries are: in "query", in "label" or in "caption". Else "captions" or "pictures"."""
        layout = self.collection.layout if self._options.layout == "auto" else self._options.layout
        if layout in ("captions", "pictures"):
            return layout
        if self.collection.layout == "queries" or self._tally.with_query:
            return "query"
        # Folders may also be named after uploaders, so captions come first unless a folder names the keyword.
        about_keyword = keyword and self._tally.with_caption and mentions("\n".join(self._tally.labels), keyword)
        if self._tally.labels and (layout or about_keyword or not self._tally.with_caption):
            return (
                "label" if layout or self.collection.origin != "table" or not self._tally.with_caption else "captions"
            )
        if self._tally.with_caption and (layout or (keyword and _are_queries(self._tally.captions, keyword))):
            return "caption"
        if layout:
            raise VisdisError(f"{self.name} has no folders, labels or captions to take for queries.")
        return "captions" if self._tally.with_caption else "pictures"

    def _open(self, way: str) -> tuple[PictureSource, str]:
        hits, origin = self.collection.hits, self.collection.origin
        if way == "captions":
            if not self._tally.with_caption:
                raise VisdisError(f"{self.name} has no captions. Choose another layout.")
            return Captioned(self.name, (each.hit for each in hits)), "searched by their captions"
        if way != "query":
            hits = [RankedHit("", each.label if way == "label" else _first_line(each.hit), each.hit) for each in hits]
        queries = len(
            {(plain(keyword), plain(query)) for keyword, query in {each[:2] for each in hits} if query or keyword}
        )
        where = {"query": f"its {origin}", "label": "their labels", "caption": "their captions"}[way]
        plural = "" if queries == 1 else "s"
        folders = (way, origin) == ("label", "folders")
        how = (
            f"in {queries:,} query folder{plural}"
            if folders
            else f"under {queries:,} search{plural and 'es'}, named by {where}"
        )
        return Ranked(self.name, hits, origin), how


@dataclass
class _Tally:
    """What the pictures come with, each counted when it is first asked for."""

    hits: Iterable[RankedHit]

    @cached_property
    def labels(self) -> set[str]:
        return {plain(label) for label in {each.label for each in self.hits} if label}

    @cached_property
    def captions(self) -> Counter[str]:
        return Counter(_first_line(each.hit).lower() for each in self.hits)

    @cached_property
    def with_query(self) -> bool:
        filled = Counter(bool(each.query) for each in self.hits)
        return filled[True] > filled[False]

    @cached_property
    def with_caption(self) -> bool:
        return any(each.hit.title for each in self.hits)


def time_to_see(pictures: int) -> str:
    """A sentence on what a large folder of pictures alone costs."""
    minutes = max(round(pictures / _SEEN_A_SECOND / min(os.cpu_count() or 1, 8) / 60), 1)
    time = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{minutes} minute{'s' * (minutes > 1)}"
    return f"The model must see all {pictures:,} pictures once to search them. That takes about {time} without a GPU."


def _first_line(hit: Hit) -> str:
    return hit.title.partition("\n")[0][:LONGEST_TEXT]


def _are_queries(captions: Counter[str], keyword: str) -> bool:
    """Few captions, each of many pictures, short, and mostly with the keyword."""
    if _REPEATED * len(captions) > captions.total():
        return False
    return 2 * sum(
        len(caption.split()) <= len(keyword.split()) + 2 and mentions(caption, keyword) for caption in captions
    ) > len(captions)


class _Bare(PictureSource):
    """Pictures without text. A query is answered by ranking them against its words."""

    def __init__(self, name: str, hits: Iterable[RankedHit], options: SourceOptions) -> None:
        self.name = name
        self._hits = hits
        self._options = options

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        hits = [each.hit for each in self._hits]
        if query == keyword and len(hits) <= _ONE_SEARCH:
            return page_of(hits, cursor)
        if self._options.rank_by_looks is None:
            raise VisdisError(f"{self.name} has no captions or queries, and no model is set to search it by looks.")
        return page_of(self._options.rank_by_looks(query, hits), cursor)

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        """None on the web: the pictures' meaning gives the candidates."""
        return local_sources(self._options)
