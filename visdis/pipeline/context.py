"""What every step of one run works with: the request, its source and snapshot, the store and the encoders."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from visdis.encoders import Encoders
from visdis.encoders.base import PictureEncoder
from visdis.errors import Unavailable, VisdisError
from visdis.images.decode import decode
from visdis.method.arrays import Floats, Vectors
from visdis.method.features import Patches
from visdis.method.match import best_matches
from visdis.pipeline.features import FeatureWriter
from visdis.pipeline.loader import PictureLoader
from visdis.pipeline.search import Searcher
from visdis.progress import Progress, while_waiting
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.catalogue import open_source
from visdis.sources.files.sample import sample_vectors
from visdis.sources.locations import Locations
from visdis.sources.queries.vocabulary import shipped_vectors
from visdis.store import Store
from visdis.types import Hit, Picture, Request, Skipped, Snapshot

_PHRASES_AT_ONCE = 16  # about a second on a laptop, which is how soon Cancel is noticed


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

    def encoder(self, backbone: str = "") -> PictureEncoder:
        """The request's backbone, unless another is named."""
        with while_waiting(self.progress):
            return self.encoders.pictures(backbone or self.request.params.backbone)

    def loader(self, backbone: str = "") -> PictureLoader:
        if backbone not in self._loaders:
            self.progress("Loading the model", 0, 1)
            self._loaders[backbone] = PictureLoader(
                self.store, self.snapshot.id, self.encoder(backbone), closed=self.closed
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
            writer = FeatureWriter(self.store, 0, encoder, vectors)
            try:
                for done, id in enumerate(lacking):
                    self.progress(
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

    def meaning_vectors(self, ids: Sequence[str]) -> dict[str, Floats]:
        """The image-text model's vectors of stored pictures."""
        shipped = sample_vectors(self.encoders.text.key)
        lacking = [id for id in ids if id not in shipped]
        computed = self.vectors(lacking, self.encoders.text.pictures) if lacking else {}
        return {id: (shipped[id] if id in shipped else computed[id][0]).astype(np.float32) for id in ids}

    def phrase_vectors(self, phrases: Sequence[str]) -> Floats:
        """Shape (phrases, d). Each phrase is encoded once."""
        encoder = self.encoders.text
        known = shipped_vectors(encoder.key) | sample_vectors(encoder.key)
        known |= {
            text: whole
            for text, (whole, _) in self.store.computed.vectors(encoder.key, set(phrases) - known.keys()).items()
        }
        lacking = [phrase for phrase in dict.fromkeys(phrases) if phrase not in known]
        with while_waiting(self.progress) as report:
            for start in range(0, len(lacking), _PHRASES_AT_ONCE):
                report("Reading the words' meaning", start, len(lacking))
                vectors = encoder.encode(batch := lacking[start : start + _PHRASES_AT_ONCE]).astype(np.float16)
                self.store.computed.add_phrases(encoder.key, batch, vectors)
                known.update(zip(batch, vectors, strict=True))
        return np.array([known[phrase] for phrase in phrases], dtype=np.float32)

    def scores(self, hits: Iterable[Hit], phrases: Sequence[str]) -> tuple[tuple[Picture, ...], Floats]:
        """The usable pictures, and how well each fits each phrase."""
        backbone = self.encoders.text.pictures
        pictures = self.load(hits, "Reading the pictures' meaning", backbone=backbone)
        vectors, words = self.loader(backbone).vectors, self.phrase_vectors(phrases)
        return pictures, np.array([words @ vectors[picture.id][0] for picture in pictures]).reshape(-1, len(phrases))

    def _rank_by_looks(self, query: str, hits: Sequence[Hit]) -> list[Hit]:
        pictures, scores = self.scores(hits, [query])
        return (
            [pictures[row].hit for row in best_matches(scores[:, 0], vague=query == self.request.keyword)]
            if pictures
            else []
        )
