"""One run's way to its pictures: the source, its snapshot, the searches and the library."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from visdis.errors import VisdisError
from visdis.model import Hit, Picture, Progress, Skipped, Snapshot
from visdis.request import Request
from visdis.sources.base import SourceOptions
from visdis.sources.catalogue import open_source
from visdis.steps.library import Library
from visdis.steps.search import Searcher
from visdis.store import Store
from visdis.vision.embed import embedder
from visdis.vision.text import SIGLIP, best_matches


class Harvest:
    def __init__(self, store: Store, options: SourceOptions, request: Request, progress: Progress) -> None:
        self.store, self.options, self.request, self.progress = store, options, request, progress
        self.source = open_source(request.source, replace(options, rank_by_looks=self._rank_by_looks))
        self.closed = request.snapshot is not None
        self._libraries: dict[str, Library] = {}

    @cached_property
    def snapshot(self) -> Snapshot:
        if not self.closed:
            return self.store.searches.snapshot(self.source.name, self.request.keyword, self.source.version())
        for snapshot in self.store.searches.snapshots(self.request.keyword):
            if snapshot.id == self.request.snapshot:
                return snapshot
        raise VisdisError(f'There is no stored search {self.request.snapshot} of "{self.request.keyword}".')

    @cached_property
    def searcher(self) -> Searcher:
        return Searcher(self.store, self.source, self.snapshot, closed=self.closed)

    @property
    def library(self) -> Library:
        return self.library_of(self.request.params.backbone)

    def library_of(self, backbone: str) -> Library:
        if backbone not in self._libraries:
            self.progress("Loading the model", 0, 1)
            self._libraries[backbone] = Library(
                self.store,
                self.snapshot.id,
                embedder(backbone),
                allow_private=self.options.allow_private,
                closed=self.closed,
            )
        return self._libraries[backbone]

    def search(self, queries: Sequence[str], limit: int) -> dict[str, list[Hit]]:
        return self.searcher.search(queries, limit, self.progress)

    def load(self, hits: Iterable[Hit], step: str) -> tuple[Picture, ...]:
        hits = list(hits)
        self.library.add(hits, self.progress, step)
        return self.library.pictures(hits)

    def skipped(self) -> tuple[Skipped, ...]:
        return tuple(dict.fromkeys(each for library in self._libraries.values() for each in library.skipped()))

    def _rank_by_looks(self, query: str, hits: Sequence[Hit]) -> list[Hit]:
        library = self.library_of(SIGLIP)
        library.add(hits, self.progress, "Looking through the folder")
        if not (pictures := library.pictures(hits)):
            return []
        vectors = np.stack([library.vectors[p.id][0] for p in pictures]).astype(np.float32)
        return [pictures[row].hit for row in best_matches(vectors, query, vague=query == self.request.keyword)]
