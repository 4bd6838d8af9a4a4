"""Brings a folder's index up to date with its files."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from visdis.encoders.base import PictureEncoder
from visdis.library.embedding import Batch, decoded_batches, embed_images
from visdis.library.index import FolderIndex, key_of
from visdis.model.arrays import Arrays, Floats
from visdis.progress import Progress, while_waiting
from visdis.sources.base import PictureReader
from visdis.store import Store
from visdis.types import Hit, Skipped

STEP = "Indexing the pictures with SigLIP"


@dataclass(frozen=True, eq=False)
class Indexed:
    """The pictures of a source that have been embedded, in the source's order."""

    hits: Sequence[Hit]
    embeddings: Floats  # (hits, e)


@dataclass
class Indexer:
    """Embeds those of a source's pictures that its index lacks.

    Each embedding is also stored under its picture's id, as a run stores it. So a run does not compute it again, and
    neither does the index after the file has been renamed, copied or moved.
    """

    hits: Sequence[Hit]
    reader: PictureReader
    index: FolderIndex
    store: Store
    encoder: PictureEncoder
    store_key: str
    skipped: list[Skipped] = field(default_factory=list)  # the files that `update` could not read

    @cached_property
    def _keys(self) -> dict[Hit, bytes]:
        """Each distinct file's key. It is taken before the file is read, so that a later change is noticed."""
        distinct = {hit.location: hit for hit in self.hits}.values()
        return {hit: key_of(hit.location, self.reader.stamp(hit)) for hit in distinct}

    def read(self) -> Indexed:
        """Return what the index holds now."""
        hits = list(self._keys)
        positions, embeddings = self.index.read(self.encoder.key, list(self._keys.values()))
        return Indexed([hits[position] for position in positions], embeddings)

    def lacking(self, indexed: Indexed) -> list[Hit]:
        """Return the files that are new, changed or unreadable."""
        held = {hit.location for hit in indexed.hits}
        return [hit for hit in self._keys if hit.location not in held]

    def update(self, progress: Progress) -> Indexed:
        """Embed what the index lacks, and return all that it then holds."""
        indexed = self.read()
        lacking = self.lacking(indexed)
        if not lacking:
            return indexed
        total, done = len(self._keys), len(indexed.hits)
        with while_waiting(progress) as report, closing(decoded_batches(lacking, self.reader)) as batches:
            report(STEP, done, total)
            for batch in batches:
                self._add_batch(batch, report, done, total)
                done += len(batch.ids) + len(batch.skipped)
                report(STEP, done, total)
        return self.read()

    def add(self, embeddings: Mapping[Hit, Floats]) -> None:
        """Put some files' embeddings into the index."""
        self.index.add(self.encoder.key, [self._keys[hit] for hit in embeddings], np.array(list(embeddings.values())))

    def _add_batch(self, batch: Batch, report: Progress, done: int, total: int) -> None:
        self.skipped += batch.skipped
        stored = self.store.computed.vectors(self.store_key, batch.images)
        embeddings: Arrays = {id: embedding for id, (embedding, _) in stored.items()}
        unknown = {id: image for id, image in batch.images.items() if id not in embeddings}
        try:
            for computed in embed_images(self.encoder, unknown):
                self.store.computed.add_vectors(self.store_key, computed)
                embeddings |= computed
                report(STEP, done + len(embeddings), total)
        finally:
            self.add({hit: embeddings[id] for hit, id in batch.ids.items() if id in embeddings})
