"""Opens a source for one keyword, with the objects that search it, load its pictures and embed them."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

from visdis.corpus.features import FeatureStore
from visdis.corpus.fetchers import MakeFetchers
from visdis.corpus.imported import import_embeddings
from visdis.corpus.library import LibrarySearch
from visdis.corpus.loader import PictureLoader
from visdis.corpus.search import Searcher
from visdis.encoders import Encoders
from visdis.errors import VisdisError
from visdis.lazy import lazy_property
from visdis.library.index import FolderIndex
from visdis.progress import Progress
from visdis.sources.base import PictureSource, QuerySource, SourceOptions
from visdis.sources.catalogue import open_source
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

    @lazy_property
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
        unindexed = []
        if record:
            unindexed = [Skipped(file, reason) for file, reason in record.skipped.items()]
        return tuple(dict.fromkeys((*unindexed, *self.loader.skipped(), *self.reading.skipped)))

    def search_warning(self) -> str:
        """Return what the user should know about how a folder was searched, or an empty string."""
        record = self.library.record(self.snapshot.id)
        return record.warning if record else ""


def open_features(
    request: Request, source: PictureSource, store: Store, encoders: Encoders, progress: Progress
) -> FeatureStore:
    """Return the embeddings of a request. Any that come with the source are first imported into the store."""
    imported = import_embeddings(store, source, request.keyword, encoders, progress)
    return FeatureStore(store, encoders, request.params.backbone, progress, imported)


def open_keyword(
    request: Request,
    options: SourceOptions,
    store: Store,
    encoders: Encoders,
    make_fetchers: MakeFetchers,
    progress: Progress,
) -> OpenSource:
    """Open the request's source at its snapshot, which is started if the keyword has none."""
    library = LibrarySearch(request, options, store)
    source = open_source(request.source, replace(options, picture_search=library))
    fetchers = make_fetchers(source, request.params.backbone, options, encoders)
    features = open_features(request, source, store, fetchers.encoders, progress)
    snapshot = _snapshot_of(request, source, store, library)

    closed = request.snapshot is not None
    searcher = fetchers.searcher_type(store, source, snapshot, progress, closed=closed)
    loader = PictureLoader(store, snapshot.id, features.encoder(), fetchers.reader, fetchers.files, progress, closed)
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
