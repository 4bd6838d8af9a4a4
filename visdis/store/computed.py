"""Features and the results of steps: all that can be recomputed."""

import json
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from safetensors.numpy import load, save

from visdis.errors import VisdisError
from visdis.model.arrays import Arrays
from visdis.model.features import Features, Patches
from visdis.store.tables import Tables, json_rows, with_rows

_CHUNK = 2000  # pictures a transaction, to bound its memory and how long others wait
_HELD = 400  # steps, of some 50 KB each


class Computed(Tables):
    # Where set, steps lie here and not in the file: that is quicker, and a public app's visitors then leave none.
    held: dict[str, Arrays] | None = None

    def embedded(self, model: str) -> set[str]:
        return {id for (id,) in self._execute("SELECT picture FROM features WHERE model = ?", model)}

    def vectors(self, model: str, pictures: Iterable[str]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """The whole-picture vector and the thumbnail of those pictures that have features."""
        rows = self._features("whole, glance", model, list(pictures))
        return {id: (np.frombuffer(whole, "<f2"), np.frombuffer(thumbnail, np.uint8)) for id, whole, thumbnail in rows}

    def patches(self, model: str, pictures: Sequence[str]) -> Patches:
        found = {id: Patches(**load(blob)) for id, blob in self._features("patches", model, pictures)}
        if len(found) < len(set(pictures)):
            raise VisdisError("The cache was cleaned while this keyword was in use. Run it again.")
        return Patches.join([found[id] for id in pictures])

    def add_features(self, model: str, pictures: Sequence[str], features: Features) -> None:
        rows = [
            (
                id,
                features.whole[i].astype("<f2").tobytes(),
                features.thumbnail[i].tobytes(),
                _blob(vars(features.patches[i : i + 1])),
            )
            for i, id in enumerate(pictures)
        ]
        self._add(model, rows)

    def _add(self, model: str, rows: Sequence[tuple[str, bytes, bytes, bytes]]) -> None:
        with self._open() as db:
            with_rows(db, ("picture", "whole", "glance", "patches"), rows).execute(
                """INSERT INTO features SELECT $1, * FROM rows
                   ANTI JOIN (SELECT picture FROM features WHERE model = $1) USING (picture)""",
                [model],
            )

    def add_vectors(self, model: str, vectors: Arrays) -> None:
        """Of phrases or pictures. They lie among the features, and `vectors` reads them back."""
        self._add(model, [(name, vector.astype("<f2").tobytes(), b"", b"") for name, vector in vectors.items()])

    def step(self, key: str) -> Arrays | None:
        if self.held is not None:
            return self.held.get(key)
        rows = self._execute("SELECT arrays FROM steps WHERE key = ? LIMIT 1", key)
        return load(rows[0][0]) if rows else None

    def add_step(self, key: str, snapshot: int, arrays: Mapping[str, np.ndarray]) -> None:
        if self.held is None:
            self._execute("INSERT INTO steps VALUES (?, ?, ?)", key, snapshot, _blob(arrays))
            return
        self.held[key] = dict(arrays)
        for old in list(self.held)[:-_HELD]:
            self.held.pop(old, None)

    def _features(self, columns: str, model: str, pictures: Sequence[str]) -> Iterable[tuple]:
        for start in range(0, len(pictures), _CHUNK):
            yield from self._execute(
                f"SELECT picture, {columns} FROM features SEMI JOIN {json_rows('picture')} USING (picture) "
                "WHERE model = $2",
                json.dumps([{"picture": id} for id in pictures[start : start + _CHUNK]]),
                model,
            )


def _blob(arrays: Mapping[str, np.ndarray]) -> bytes:
    return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
