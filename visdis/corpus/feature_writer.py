"""Embeds arriving pictures in batches, and writes them to the store every few seconds."""

import time

from PIL import Image

from visdis.encoders.base import PictureEncoder
from visdis.model.arrays import Vectors
from visdis.model.features import Features
from visdis.store import Store
from visdis.store.searches import Fetch

_MAX_UNSAVED_SECONDS = 5.0  # of work, which a crash may cost
_MAX_UNSAVED_PICTURES = 512  # a GPU embeds thousands in that time, and a write takes ten times their size in memory


class FeatureWriter:
    """Adds each picture's embedding to `vectors`. Call `finish` after the last one, and `save` whatever happens."""

    def __init__(self, store: Store, snapshot: int, encoder: PictureEncoder, vectors: Vectors) -> None:
        self._store = store
        self._snapshot = snapshot
        self._encoder = encoder
        self._vectors = vectors
        self.embedded = store.computed.embedded(encoder.key)  # the ids whose features were stored before
        self._reused: set[str] = set()
        self._next_batch: dict[str, Image.Image] = {}
        self._unsaved_ids: list[str] = []
        self._unsaved_features: list[Features] = []
        self._unsaved_fetches: list[Fetch] = []
        self._last_save = time.monotonic()

    def add_fetch(self, fetch: Fetch) -> None:
        """Record how reading a location ended."""
        self._unsaved_fetches.append(fetch)

    def add_picture(self, id: str, image: Image.Image | None) -> None:
        """Queue a picture for embedding. Its image may be None if its features are stored."""
        if image is None or id in self.embedded:  # a copied or touched file, or one picture at two URLs
            self._reused.add(id)
        elif id not in self._vectors:
            self._next_batch[id] = image
        if self._next_batch and len(self._next_batch) >= self._encoder.batch_size:
            self._embed_batch()
        is_due = time.monotonic() - self._last_save > _MAX_UNSAVED_SECONDS
        if is_due or len(self._unsaved_ids) >= _MAX_UNSAVED_PICTURES:
            self.save()

    def finish(self) -> None:
        """Embed the last batch, and read the embeddings that were stored before."""
        self._embed_batch()
        self._vectors |= self._store.computed.vectors(self._encoder.key, self._reused - self._vectors.keys())

    def save(self) -> None:
        """Write the fetches and features that have come since the last save."""
        fetches, self._unsaved_fetches = self._unsaved_fetches, []
        ids, self._unsaved_ids = self._unsaved_ids, []
        batches, self._unsaved_features = self._unsaved_features, []
        if fetches:
            self._store.searches.add_fetches(self._snapshot, fetches)
        if ids:
            self._store.computed.add_features(self._encoder.key, ids, Features.join(batches))
        self._last_save = time.monotonic()

    def _embed_batch(self) -> None:
        batch, self._next_batch = self._next_batch, {}
        if not batch:
            return
        features = self._encoder.encode(list(batch.values()))
        self._unsaved_ids += batch
        self._unsaved_features.append(features)
        for id, embedding, thumbnail in zip(batch, features.whole, features.thumbnail, strict=True):
            self._vectors[id] = (embedding, thumbnail)
