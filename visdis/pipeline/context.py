"""Opens the three things that a request's steps are handed: its searcher, its loader and its features."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from visdis.encoders import Encoders
from visdis.errors import VisdisError
from visdis.model.fit import Method, method_for
from visdis.model.text_search import best_matches
from visdis.pipeline.steps.discover import Discovery, discover
from visdis.pipeline.steps.entry import read_entry
from visdis.pipeline.steps.gather import Gatherer
from visdis.pipeline.support.features import FeatureStore
from visdis.pipeline.support.loader import PictureLoader
from visdis.pipeline.support.measured import with_measurements
from visdis.pipeline.support.memo import remembered_json, step_key
from visdis.pipeline.support.search import Answer, Searcher
from visdis.progress import Progress
from visdis.sources.base import QuerySource, SourceOptions
from visdis.sources.catalogue import open_source
from visdis.sources.locations import Locations
from visdis.sources.queries.general import general_sources
from visdis.store import Store
from visdis.types import Hit, Labels, Reading, Request, Skipped, Snapshot


@dataclass
class RunContext:
    """Each is opened when it is first asked for, as a snapshot is a row in the store. No step sees this class."""

    store: Store
    options: SourceOptions
    encoders: Encoders
    request: Request
    progress: Progress
    stored_only: bool = False  # raise NotStored rather than search or embed

    def __post_init__(self) -> None:
        self.source = open_source(self.request.source, replace(self.options, rank_by_embedding=self._rank_by_embedding))
        self.measured, self.packed = self.source.measurements(), self.source.packed(self.request.keyword)
        self.closed = self.request.snapshot is not None  # it reads an earlier snapshot, and asks its source nothing
        self.store = with_measurements(self.store, self.measured)
        backbone = self.request.params.backbone
        self.stored_only = self.stored_only and not (self.measured and self.measured.models.backbone == backbone)
        self.features = FeatureStore(
            self.store, self.encoders, backbone, self.progress, self.measured, bool(self.packed), self.stored_only
        )
        self._ranking: PictureLoader | None = None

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
        return Searcher(
            self.store, self.source, self.snapshot, self.progress, closed=self.closed, stored_only=self.stored_only
        )

    @cached_property
    def loader(self) -> PictureLoader:
        return self.new_loader()

    @property
    def query_sources(self) -> Sequence[QuerySource]:
        return () if self.closed else self.source.query_sources(self.request.keyword) or general_sources(self.options)

    @property
    def method(self) -> Method:
        return method_for(self.request.params, senses_are_given=bool(self.request.senses))

    @cached_property
    def entry(self) -> Answer:
        """The keyword's entry in the lexicon, if the method can read one. A pack brings its own candidates."""
        if self.packed or not self.method.reads_text:
            return []
        return read_entry(self.request.keyword, self.options, self.store)

    @cached_property
    def discovery(self) -> Discovery:
        return discover(self.request, self.searcher, self.query_sources, self.entry)

    def gatherer(self, labels: Labels = ()) -> Gatherer:
        return Gatherer(self.request, self.method, self.searcher, self.loader, self.features, self.discovery, labels)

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

    def new_loader(self, backbone: str = "") -> PictureLoader:
        files, encoder = Locations(self.options.allow_private), self.features.encoder(backbone)
        readers = self.source.reader or files, files
        return PictureLoader(
            self.store, self.snapshot.id, encoder, *readers, self.progress, self.closed, self.stored_only
        )

    def skipped(self) -> tuple[Skipped, ...]:
        """All the source's files that were of no use."""
        unranked = self._ranking.skipped() if self._ranking else ()
        return tuple(dict.fromkeys((*unranked, *self.loader.skipped(), *self.reading.skipped)))

    def _rank_by_embedding(self, query: str, hits: Sequence[Hit]) -> list[Hit]:
        self._ranking = loader = self._ranking or self.new_loader(self.encoders.text.pictures)
        if not (pictures := loader.load(hits, "Reading the pictures' meaning")):
            return []
        scores = np.array([loader.vectors[picture.id][0] for picture in pictures]) @ self.features.phrases([query])[0]
        return [pictures[row].hit for row in best_matches(scores, vague=query == self.request.keyword)]
