"""What every step of one run works with: the request, its source and snapshot, the store and the encoders."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property

import numpy as np

from visdis.encoders import Encoders
from visdis.encoders.base import PictureEncoder
from visdis.errors import NotStored, Unavailable, VisdisError
from visdis.images.decode import decode
from visdis.method.arrays import Floats, Vectors
from visdis.method.features import Patches
from visdis.method.match import best_matches
from visdis.pipeline.features import FeatureWriter
from visdis.pipeline.loader import PictureLoader
from visdis.pipeline.meaning_reader import MeaningReader
from visdis.pipeline.measured import MeasuredEncoder, with_measurements
from visdis.pipeline.memo import remembered_json, step_key
from visdis.pipeline.search import Searcher
from visdis.progress import Progress, while_waiting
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
        self.stored_only = self.stored_only and not self._is_measured(self.request.params.backbone)

    @property
    def depth(self) -> int:
        """How many of a query's pictures it is judged by."""
        params = self.request.params
        sparing = self.source.live and params.download == "needed" and not self.request.senses
        return min(params.pictures, _JUDGED_BY) if sparing else params.pictures

    @cached_property
    def meaning(self) -> MeaningReader:
        return MeaningReader(self)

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

    def encoder(self, backbone: str = "") -> PictureEncoder:
        """The request's backbone, unless another is named."""
        own = self.encoders.pictures(name := backbone or self.request.params.backbone)
        return MeasuredEncoder(self.measured.key, own) if self.measured and self._is_measured(name) else own

    def _is_measured(self, backbone: str) -> bool:
        return bool(self.measured and self.measured.models.backbone == backbone)

    def loader(self, backbone: str = "") -> PictureLoader:
        if backbone not in self._loaders:
            self._loaders[backbone] = PictureLoader(
                self.store, self.snapshot.id, self.encoder(backbone), closed=self.closed, stored_only=self.stored_only
            )
        return self._loaders[backbone]

    def search(self, queries: Sequence[str], limit: int) -> dict[str, list[Hit]]:
        return self.searcher.search(queries, limit, self.progress)

    def load(self, hits: Iterable[Hit], step: str, *, backbone: str = "", files: bool = False) -> tuple[Picture, ...]:
        """Read and embed the source's hits or, with `files`, those that the user named by path or URL."""
        hits, reader = list(hits), None if files else self.source.reader
        self.loader(backbone).add(hits, reader or Locations(self.options.allow_private), self.progress, step)
        return self.loader(backbone).pictures(hits)

    def vectors(self, ids: Sequence[str], backbone: str = "") -> Vectors:
        """Of stored pictures. Features that a clean-up has removed meanwhile are computed again."""
        encoder = self.encoder(backbone)
        vectors = self.store.computed.vectors(encoder.key, set(ids))
        if lacking := [id for id in dict.fromkeys(ids) if id not in vectors]:
            if self.stored_only:
                raise NotStored
            writer = FeatureWriter(self.store, 0, encoder, vectors)
            try:
                with while_waiting(self.progress) as report:
                    for done, id in enumerate(lacking):
                        report(
                            "Reading the pictures' meaning" if backbone else "Computing features", done, len(lacking)
                        )
                        writer.add_picture(id, decode(self.store.pictures.get(id)))
                    writer.finish()
            finally:
                writer.save()
        return vectors

    def features(self, ids: Sequence[str], backbone: str = "") -> tuple[Floats, Patches]:
        """The whole-picture vectors and the feature maps of stored pictures."""
        vectors = self.vectors(ids, backbone)
        return np.stack([vectors[id][0] for id in ids]), self.store.computed.patches(self.encoder(backbone).key, ids)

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
        vectors, words = self.loader(backbone).vectors, self.meaning.phrases(phrases)
        return pictures, np.array([words @ vectors[picture.id][0] for picture in pictures]).reshape(-1, len(phrases))

    def _rank_by_looks(self, query: str, hits: Sequence[Hit]) -> list[Hit]:
        pictures, scores = self.scores(hits, [query])
        return (
            [pictures[row].hit for row in best_matches(scores[:, 0], vague=query == self.request.keyword)]
            if pictures
            else []
        )
