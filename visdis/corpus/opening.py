"""Opens a source for one keyword, with the objects that search it, load its pictures and embed them."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from visdis.corpus.features import FeatureStore
from visdis.corpus.imported import import_measurements, imported_keys
from visdis.corpus.loader import PictureLoader
from visdis.corpus.search import Searcher
from visdis.corpus.stored_only import RefusingReader, StoredSearcher, refusing_encoders
from visdis.encoders import Encoders
from visdis.errors import VisdisError
from visdis.model.text_search import best_matches
from visdis.progress import Progress
from visdis.sources.base import PictureReader, PictureSource, QuerySource, SourceOptions
from visdis.sources.catalogue import open_source
from visdis.sources.locations import Locations
from visdis.sources.queries.general import general_sources
from visdis.store import Store
from visdis.store.memo import remembered_json, step_key
from visdis.types import Hit, Reading, Request, Skipped, Snapshot


@dataclass(frozen=True)
class OpenSource:
    """A source at one snapshot of a keyword. Everything that it is asked goes through the store."""

    request: Request
    options: SourceOptions
    store: Store
    source: PictureSource
    snapshot: Snapshot
    searcher: Searcher
    loader: PictureLoader
    features: FeatureStore
    ranker: "SiglipRanker"

    @property
    def query_sources(self) -> Sequence[QuerySource]:
        """The sources of candidate queries: the picture source's own, or else the general ones."""
        if self.searcher.closed:
            return ()
        return self.source.query_sources(self.request.keyword) or general_sources(self.options)

    @cached_property
    def reading(self) -> Reading:
        """How a local source's files were understood. It is stored, so that a repeated run need not list them."""
        if self.source.live:
            return Reading()
        key = step_key("read", astuple(self.snapshot)[:3], str(self.snapshot.time))
        if self.searcher.closed and self.store.computed.step(key) is None:
            return Reading()
        summary, skipped, unseen = remembered_json(
            self.store, self.snapshot.id, key, lambda: astuple(self.source.reading(self.request.keyword))
        )
        return Reading(summary, tuple(Skipped(*each) for each in skipped), unseen)

    def skipped(self) -> tuple[Skipped, ...]:
        """Return every file of the source that has been of no use so far, each once."""
        return tuple(dict.fromkeys((*self.ranker.skipped(), *self.loader.skipped(), *self.reading.skipped)))


class SiglipRanker:
    """Searches pictures that have no captions, by how well their SigLIP embeddings fit a query."""

    def __init__(self, keyword: str, features: FeatureStore, backbone_loader: PictureLoader) -> None:
        self._keyword = keyword
        self._features = features
        self._backbone_loader = backbone_loader
        self._loader: PictureLoader | None = None

    def rank(self, query: str, hits: Sequence[Hit]) -> list[Hit]:
        """Return the hits that fit the query, the best first."""
        if self._loader is None:
            siglip = self._features.encoder(self._features.encoders.text.pictures)
            self._loader = replace(self._backbone_loader, encoder=siglip)
        pictures = self._loader.load(hits, "Embedding the pictures with SigLIP")
        if not pictures:
            return []
        embeddings = np.array([self._loader.vectors[picture.id][0] for picture in pictures])
        scores = embeddings @ self._features.phrases([query])[0]
        return [pictures[row].hit for row in best_matches(scores, vague=query == self._keyword)]

    def skipped(self) -> tuple[Skipped, ...]:
        """Return the files that could not be ranked."""
        return self._loader.skipped() if self._loader else ()


def open_features(
    request: Request, source: PictureSource, store: Store, encoders: Encoders, progress: Progress
) -> FeatureStore:
    """Return the embeddings of a request. Those that a pack or the sample brings are first imported into the store."""
    measurements = source.measurements()
    if measurements is None:
        return FeatureStore(store, encoders, request.params.backbone, progress)
    run = source.packed(request.keyword)
    import_measurements(store, measurements, run.picture_ids if run else measurements.picture_ids, progress)
    keys = imported_keys(measurements, encoders)
    # A pack must open on a machine that has no model.
    return FeatureStore(store, encoders, request.params.backbone, progress, keys, embeds_optional=run is None)


def open_keyword(
    request: Request,
    options: SourceOptions,
    store: Store,
    encoders: Encoders,
    progress: Progress,
    *,
    stored_only: bool = False,
) -> OpenSource:
    """Open the request's source at its snapshot, which is started if the keyword has none.

    With `stored_only`, whatever would need a web search, a download or a picture's embedding raises NotStored.
    """

    def rank(query: str, hits: Sequence[Hit]) -> list[Hit]:
        return ranker.rank(query, hits)  # which needs the source's snapshot, and so is made last

    source = open_source(request.source, replace(options, rank_by_embedding=rank))
    features = open_features(request, source, store, encoders, progress)
    snapshot = _snapshot_of(request, source, store)
    files: PictureReader = Locations(options.allow_private)
    reader = source.reader or files
    searcher_type = Searcher
    # Imported features come with their pictures, which cost next to nothing to read.
    if stored_only and request.params.backbone not in features.keys.backbones:
        features = replace(features, encoders=refusing_encoders(encoders))
        files = RefusingReader(files)
        reader = RefusingReader(source.reader) if source.reader else files
        searcher_type = StoredSearcher

    closed = request.snapshot is not None
    searcher = searcher_type(store, source, snapshot, progress, closed=closed)
    loader = PictureLoader(store, snapshot.id, features.encoder(), reader, files, progress, closed)
    ranker = SiglipRanker(request.keyword, features, loader)
    return OpenSource(request, options, store, source, snapshot, searcher, loader, features, ranker)


def _snapshot_of(request: Request, source: PictureSource, store: Store) -> Snapshot:
    """Return the earlier snapshot that the request names, or else the latest."""
    if request.snapshot is None:
        return store.searches.snapshot(source.name, request.keyword, source.version())
    for snapshot in store.searches.snapshots(request.keyword):
        if snapshot.id == request.snapshot:
            return snapshot
    raise VisdisError(f'There is no stored search {request.snapshot} of "{request.keyword}".')
