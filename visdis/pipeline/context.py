"""What every step of one run works with: the request, its source and snapshot, the store and the encoders."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from visdis.encoders import Encoders
from visdis.errors import VisdisError
from visdis.method.arrays import Floats
from visdis.method.match import best_matches
from visdis.pipeline.loader import PictureLoader
from visdis.pipeline.search import Searcher
from visdis.progress import Progress
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.catalogue import open_source
from visdis.sources.locations import Locations
from visdis.store import Store
from visdis.types import Hit, Picture, Request, Skipped, Snapshot


@dataclass
class RunContext:
    store: Store
    options: SourceOptions
    encoders: Encoders
    request: Request
    progress: Progress
    _loaders: dict[str, PictureLoader] = field(default_factory=dict)

    @property
    def closed(self) -> bool:
        """Whether the run reads an earlier snapshot, and so asks its source nothing."""
        return self.request.snapshot is not None

    @cached_property
    def source(self) -> PictureSource:
        return open_source(self.request.source, replace(self.options, rank_by_looks=self._rank_by_looks))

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

    def loader(self, backbone: str = "") -> PictureLoader:
        """That of the request's backbone, unless another is named."""
        backbone = backbone or self.request.params.backbone
        if backbone not in self._loaders:
            self.progress("Loading the model", 0, 1)
            encoder = self.encoders.pictures(backbone)
            self._loaders[backbone] = PictureLoader(self.store, self.snapshot.id, encoder, closed=self.closed)
        return self._loaders[backbone]

    def search(self, queries: Sequence[str], limit: int) -> dict[str, list[Hit]]:
        return self.searcher.search(queries, limit, self.progress)

    def load(self, hits: Iterable[Hit], step: str, *, backbone: str = "", files: bool = False) -> tuple[Picture, ...]:
        """Read and embed the source's hits or, with `files`, those that the user named by path or URL."""
        hits, reader = list(hits), None if files else self.source.reader
        self.loader(backbone).add(hits, reader or Locations(self.options.allow_private), self.progress, step)
        return self.loader(backbone).pictures(hits)

    def skipped(self) -> tuple[Skipped, ...]:
        return tuple(dict.fromkeys(each for loader in self._loaders.values() for each in loader.skipped()))

    def scores(self, hits: Iterable[Hit], phrases: Sequence[str]) -> tuple[tuple[Picture, ...], Floats]:
        """The usable pictures, and how well each fits each phrase."""
        backbone = self.encoders.text.pictures
        pictures = self.load(hits, "Comparing the pictures with words", backbone=backbone)
        vectors, words = self.loader(backbone).vectors, self.encoders.text.encode(phrases)
        return pictures, np.array([words @ vectors[picture.id][0] for picture in pictures]).reshape(-1, len(phrases))

    def _rank_by_looks(self, query: str, hits: Sequence[Hit]) -> list[Hit]:
        pictures, scores = self.scores(hits, [query])
        return (
            [pictures[row].hit for row in best_matches(scores[:, 0], vague=query == self.request.keyword)]
            if pictures
            else []
        )
