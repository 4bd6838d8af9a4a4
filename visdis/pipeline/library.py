"""What is done to a folder with no keyword: indexing it, and listing its main subjects."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from visdis.corpus.features import FeatureStore
from visdis.corpus.library import open_indexer
from visdis.errors import VisdisError
from visdis.library.indexer import Indexed, Indexer
from visdis.model.subjects import main_subjects
from visdis.model.weights import fitted
from visdis.params import Params
from visdis.pipeline import Pipeline
from visdis.sources.files.local import Local
from visdis.sources.locations import Locations
from visdis.types import Hit

_ANY_KEYWORD = "photograph"  # the everyday nouns come with a keyword's phrases, which name no subject


@dataclass(frozen=True)
class Overview:
    """The main subjects of the pictures that have been indexed."""

    pictures: int
    subjects: dict[str, list[Hit]]  # by name, the largest first. The most typical picture comes first


class PictureFolder:
    """A source of the user's own files, with its index."""

    def __init__(self, pipeline: Pipeline, spec: str) -> None:
        source = pipeline.source(spec)
        if not isinstance(source, Local):
            raise VisdisError(f"{source.name} needs a keyword. Only your own pictures can be explored without one.")
        self.name = source.name
        self._source = source
        self._features = FeatureStore(pipeline.store, pipeline.encoders, Params().backbone, pipeline.progress)

    @cached_property
    def indexer(self) -> Indexer:
        hits = [result.hit for result in self._source.collection.hits]
        if any(hit.remote for hit in hits):
            raise VisdisError(f"{self.name} lists pictures on the web. Give a keyword, or download them to a folder.")
        return open_indexer(self.name, hits, Locations(), self._features)

    def build_index(self, first: Callable[[Indexer], None] | None = None) -> Indexed:
        """Index every picture. Until this has finished once, a search uses the pictures that are indexed so far.

        `first` may embed the pictures in another way, such as on a cluster.
        """
        index = self.indexer.index
        index.mark_unfinished()
        try:
            if first:
                first(self.indexer)
            indexed = self.indexer.update(self._features.progress)
        except BaseException:
            index.mark_unfinished()  # anew, so that the searches made meanwhile are out of date
            raise
        index.mark_finished()
        return indexed

    def overview(self, indexed: Indexed) -> Overview:
        """Return the main subjects of these pictures."""
        phrases = self._features.vocabulary(_ANY_KEYWORD)
        subjects = {}
        for name, rows in main_subjects(indexed.embeddings, phrases, fitted().mean_picture):
            subjects[name] = [indexed.hits[row] for row in rows]
        return Overview(len(indexed.hits), subjects)
