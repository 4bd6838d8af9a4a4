"""Embeds arriving pictures in batches, and writes them to the store every few seconds."""

import time

from PIL import Image

from visdis.encoders.base import PictureEncoder
from visdis.model.arrays import Vectors
from visdis.model.features import Features
from visdis.store import Store
from visdis.store.searches import Fetch

_SAVE_EVERY = 5.0  # seconds of work that a crash may cost
_MOST_UNSAVED = 512  # pictures. A GPU embeds thousands in that time, and a write takes ten times their size


class FeatureWriter:
    def __init__(self, store: Store, snapshot: int, encoder: PictureEncoder, vectors: Vectors) -> None:
        self._store, self._snapshot, self._encoder, self._vectors = store, snapshot, encoder, vectors
        self._waiting: dict[str, Image.Image] = {}
        self._unsaved: list[tuple[list[str], Features]] = []
        self._fetches: list[Fetch] = []
        self.embedded = store.computed.embedded(encoder.key)
        self._reused: set[str] = set()
        self._saved = time.monotonic()

    def add_fetch(self, fetch: Fetch) -> None:
        self._fetches.append(fetch)

    def add_picture(self, id: str, image: Image.Image | None) -> None:
        if image is None or id in self.embedded:  # a copied or touched file, or one picture at two URLs
            self._reused.add(id)
        elif id not in self._vectors:
            self._waiting[id] = image
        if self._waiting and len(self._waiting) >= self._encoder.batch_size:
            self._embed()
        unsaved = len(self._unsaved) * self._encoder.batch_size if self._unsaved else 0
        if time.monotonic() - self._saved > _SAVE_EVERY or unsaved >= _MOST_UNSAVED:
            self.save()

    def finish(self) -> None:
        self._embed()
        self._vectors |= self._store.computed.vectors(self._encoder.key, self._reused - self._vectors.keys())

    def _embed(self) -> None:
        waiting, self._waiting = self._waiting, {}
        if waiting:
            features = self._encoder.encode(list(waiting.values()))
            self._unsaved.append((list(waiting), features))
            self._vectors.update(zip(waiting, zip(features.whole, features.thumbnail, strict=True), strict=True))

    def save(self) -> None:
        embedded, fetches, self._unsaved, self._fetches = self._unsaved, self._fetches, [], []
        if fetches:
            self._store.searches.add_fetches(self._snapshot, fetches)
        if embedded:
            ids = [id for batch, _ in embedded for id in batch]
            self._store.computed.add_features(self._encoder.key, ids, Features.join([f for _, f in embedded]))
        self._saved = time.monotonic()
