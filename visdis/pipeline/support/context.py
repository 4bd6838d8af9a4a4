"""What every step of one run works with: the request, its source and snapshot, the store and the encoders."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property

import numpy as np

from visdis.encoders import Encoders
from visdis.errors import Unavailable, VisdisError
from visdis.method.arrays import Floats
from visdis.method.match import best_matches
from visdis.pipeline.support.features import FeatureStore
from visdis.pipeline.support.loader import PictureLoader
from visdis.pipeline.support.measured import with_measurements
from visdis.pipeline.support.memo import remembered_json, step_key
from visdis.pipeline.support.search import Searcher
from visdis.progress import Progress
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.catalogue import open_source
from visdis.sources.locations import Locations
from visdis.store import Store
from visdis.types import Hit, Picture, Reading, Request, Skipped, Snapshot

_JUDGED_BY = 30  # pictures, as in the quick pass


@dataclass
class RunContext:
    store: Store
    options: SourceOptions
    encoders: Encoders
    request: Request
    progress: Progress
    stored_only: bool = False  # raise NotStored rather than search or embed
    _loaders: dict[str, PictureLoader] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.measured = self.source.measurements()
        self.packed = self.source.packed(self.request.keyword)
        self.store = with_measurements(self.store, self.measured)
        backbone = self.request.params.backbone
        self.stored_only = self.stored_only and not (self.measured and self.measured.models.backbone == backbone)
        self.features = FeatureStore(
            self.store, self.encoders, backbone, self.progress, self.measured, bool(self.packed), self.stored_only
        )

    @property
    def depth(self) -> int:
        """How many of a query's pictures it is judged by."""
        params = self.request.params
        sparing = self.source.live and params.download == "needed" and not self.request.senses
        return min(params.pictures, _JUDGED_BY) if sparing else params.pictures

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
        return Searcher(self.store, self.source, self.snapshot, closed=self.closed, stored_only=self.stored_only)

    @cached_property
    def reading(self) -> Reading:
        """Stored, as the source is not opened again for a search that is."""
        key = step_key("read", astuple(self.snapshot)[:3], str(self.snapshot.time))
        if self.source.live or self.measured or (self.closed and self.store.computed.step(key) is None):
            return Reading()
        summary, skipped, unseen = remembered_json(
            self.store, self.snapshot.id, key, lambda: astuple(self.source.reading(self.request.keyword))
        )
        return Reading(summary, tuple(Skipped(*each) for each in skipped), unseen)

    def loader(self, backbone: str = "") -> PictureLoader:
        if backbone not in self._loaders:
            self._loaders[backbone] = PictureLoader(
                self.store,
                self.snapshot.id,
                self.features.encoder(backbone),
                closed=self.closed,
                stored_only=self.stored_only,
            )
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

    def missing(self) -> tuple[str, ...]:
        """A sentence on the pictures that a passing fault has kept back so far, if it has."""
        reasons, wanted = self.loader().missing()
        if not reasons:
            return ()
        return (f"{reasons.total()} of {wanted} pictures could not be downloaded ({reasons.most_common(1)[0][0]}).",)

    def require_most(self) -> None:
        """Senses found in less than half of the pictures would be a guess."""
        reasons, wanted = self.loader().missing()
        if 2 * reasons.total() > wanted:
            raise Unavailable(f"{self.missing()[0]} That leaves too few to judge by. Run again to fetch the rest.")

    def scores(self, hits: Iterable[Hit], phrases: Sequence[str]) -> tuple[tuple[Picture, ...], Floats]:
        """The usable pictures, and how well each fits each phrase."""
        backbone = self.encoders.text.pictures
        pictures = self.load(hits, "Reading the pictures' meaning", backbone=backbone)
        vectors, words = self.loader(backbone).vectors, self.features.phrases(phrases)
        return pictures, np.array([words @ vectors[picture.id][0] for picture in pictures]).reshape(-1, len(phrases))

    def _rank_by_looks(self, query: str, hits: Sequence[Hit]) -> list[Hit]:
        pictures, scores = self.scores(hits, [query])
        return (
            [pictures[row].hit for row in best_matches(scores[:, 0], vague=query == self.request.keyword)]
            if pictures
            else []
        )
