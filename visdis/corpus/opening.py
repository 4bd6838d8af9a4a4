"""Opens a source for one keyword, with the objects that search it, load its pictures and embed them."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property

from visdis.corpus.features import FeatureStore
from visdis.corpus.imported import import_measurements, imported_keys
from visdis.corpus.library import LibrarySearch
from visdis.corpus.loader import PictureLoader
from visdis.corpus.search import Searcher
from visdis.corpus.stored_only import RefusingReader, StoredSearcher, refusing_encoders
from visdis.encoders import Encoders
from visdis.errors import VisdisError
from visdis.library.index import FolderIndex
from visdis.progress import Progress
from visdis.sources.base import PictureReader, PictureSource, QuerySource, SourceOptions
from visdis.sources.catalogue import open_source
from visdis.sources.locations import Locations
from visdis.sources.queries.general import general_sources
from visdis.store import Store
from visdis.store.memo import remembered_json, step_key
from visdis.types import Reading, Request, Skipped, Snapshot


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
    library: LibrarySearch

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
        if FolderIndex(self.store.indexes, self.source.name).exists():
            unseen = 0
        return Reading(summary, tuple(Skipped(*each) for each in skipped), unseen)

    def skipped(self) -> tuple[Skipped, ...]:
        """Return every file of the source that has been of no use so far, each once."""
        record = self.library.record(self.snapshot.id)
        unindexed = [Skipped(file, reason) for file, reason in record.skipped.items()] if record else []
        return tuple(dict.fromkeys((*unindexed, *self.loader.skipped(), *self.reading.skipped)))

    def search_warning(self) -> str:
        """Return what the user should know about how a folder was searched, or an empty string."""
        record = self.library.record(self.snapshot.id)
        return record.warning if record else ""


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
    library = LibrarySearch(request, options, store)
    source = open_source(request.source, replace(options, picture_search=library))
    features = open_features(request, source, store, encoders, progress)
    snapshot = _snapshot_of(request, source, store, library)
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
    library.attach(source.name, features, loader, has_own_reader=source.reader is not None)
    return OpenSource(request, options, store, source, snapshot, searcher, loader, features, library)


def _snapshot_of(request: Request, source: PictureSource, store: Store, library: LibrarySearch) -> Snapshot:
    """Return the earlier snapshot that the request names, or else the latest that is up to date."""
    if request.snapshot is None:
        version = source.version()
        latest = store.searches.snapshot(source.name, request.keyword, version)
        record = None if source.live else library.record(latest.id)
        if record and record.basis != library.basis(source.name):
            return store.searches.snapshot(source.name, request.keyword, version, again=True)
        return latest
    for snapshot in store.searches.snapshots(request.keyword):
        if snapshot.id == request.snapshot:
            return snapshot
    raise VisdisError(f'There is no stored search {request.snapshot} of "{request.keyword}".')
