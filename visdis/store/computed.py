"""The tables that can be recomputed: embeddings, and the results of steps."""

import json
import threading
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence

import numpy as np
from cachetools import LRUCache
from safetensors.numpy import load, save

from visdis.errors import VisdisError
from visdis.model.arrays import Arrays
from visdis.model.features import Features, Patches
from visdis.store.tables import Tables, json_rows, register_rows

_PICTURES_PER_READ = 2000  # bounds a transaction's memory, and the time for which others wait
_MAX_STEPS_IN_MEMORY = 400  # a step takes about 50 KB
_FEATURE_COLUMNS = ("picture", "whole", "glance", "patches")  # the id, the embedding, the thumbnail and the patches
_memory_lock = threading.Lock()  # the app's sessions share a cache of steps, and cachetools is not thread-safe


def steps_in_memory() -> MutableMapping[str, Arrays]:
    """Return a new, bounded cache for `Computed.held`."""
    return LRUCache(_MAX_STEPS_IN_MEMORY)


class Computed(Tables):
    """The embeddings, stored under an encoder's key (`model`), and the results of steps."""

    # If this is set, steps are kept in it and not in the database. That is faster, and a public app's visitors then
    # leave nothing on disk.
    held: MutableMapping[str, Arrays] | None = None

    def embedded(self, model: str) -> set[str]:
        """Return the ids of the pictures that this model has embedded."""
        return set(self._column("SELECT picture FROM features WHERE model = ?", model))

    def vectors(self, model: str, pictures: Iterable[str]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Return the embedding and the thumbnail of each of these pictures that has been embedded, by its id."""
        vectors = {}
        for id, embedding, thumbnail in self._read_features("whole, glance", model, list(pictures)):
            vectors[id] = (np.frombuffer(embedding, "<f2"), np.frombuffer(thumbnail, np.uint8))
        return vectors

    def patches(self, model: str, pictures: Sequence[str]) -> Patches:
        """Return the patch embeddings of these pictures, in their order. All of them must have been embedded."""
        patches_by_id = {}
        for id, blob in self._read_features("patches", model, pictures):
            patches_by_id[id] = Patches(**load(blob))
        if len(patches_by_id) < len(set(pictures)):
            raise VisdisError("The cache was cleaned while this keyword was in use. Run it again.")
        return Patches.join([patches_by_id[id] for id in pictures])

    def add_features(self, model: str, pictures: Sequence[str], features: Features) -> None:
        """Store the features of pictures. A picture that already has some keeps them."""
        rows = []
        for index, id in enumerate(pictures):
            embedding = features.whole[index].astype("<f2").tobytes()
            thumbnail = features.thumbnail[index].tobytes()
            patches = _to_blob(vars(features.patches[index : index + 1]))
            rows.append((id, embedding, thumbnail, patches))
        self._insert_features(model, rows)

    def add_vectors(self, model: str, vectors: Arrays) -> None:
        """Store embeddings of phrases or pictures, without thumbnails or patches. `vectors` reads them back."""
        rows = [(name, vector.astype("<f2").tobytes(), b"", b"") for name, vector in vectors.items()]
        self._insert_features(model, rows)

    def step(self, key: str) -> Arrays | None:
        """Return the result of the step with this key, or None if it is not stored."""
        if self.held is not None:
            with _memory_lock:
                return self.held.get(key)
        blobs = self._column("SELECT arrays FROM steps WHERE key = ? LIMIT 1", key)
        if not blobs:
            return None
        return load(blobs[0])

    def add_step(self, key: str, snapshot: int, arrays: Mapping[str, np.ndarray]) -> None:
        """Store the result of a step. It is deleted with the snapshot's keyword."""
        if self.held is not None:
            with _memory_lock:
                self.held[key] = dict(arrays)
        else:
            self._execute("INSERT INTO steps VALUES (?, ?, ?)", key, snapshot, _to_blob(arrays))

    def _insert_features(self, model: str, rows: Sequence[tuple[str, bytes, bytes, bytes]]) -> None:
        with self._open() as db:
            register_rows(db, _FEATURE_COLUMNS, rows)
            db.execute(
                """INSERT INTO features SELECT $1, * FROM rows
                   ANTI JOIN (SELECT picture FROM features WHERE model = $1) USING (picture)""",
                [model],
            )

    def _read_features(self, columns: str, model: str, pictures: Sequence[str]) -> Iterator[tuple]:
        """Yield the id and these columns of each picture that has been embedded."""
        wanted = json_rows("picture")
        sql = f"SELECT picture, {columns} FROM features SEMI JOIN {wanted} USING (picture) WHERE model = $2"
        for start in range(0, len(pictures), _PICTURES_PER_READ):
            chunk = [{"picture": id} for id in pictures[start : start + _PICTURES_PER_READ]]
            yield from self._execute(sql, json.dumps(chunk), model)


def _to_blob(arrays: Mapping[str, np.ndarray]) -> bytes:
    return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
