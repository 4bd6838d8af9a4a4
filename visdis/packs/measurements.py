"""What the models made of a pack's pictures and phrases, so that its reader needs no model."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import lru_cache

import numpy as np
from safetensors.numpy import load, save

from visdis.model.arrays import Arrays
from visdis.model.features import MAX_RANK, Patches
from visdis.packs.archive import Archive, Draft


class Kind(StrEnum):
    """The tables of vectors. These strings are stored."""

    WHOLE = "whole"  # by picture, the backbone's vector
    THUMBNAIL = "thumbnail"  # by picture, the tiny grey copy
    MEANING = "meaning"  # by picture, the image-text model's vector
    PHRASE = "phrase"  # by text
    BOXES = "boxes"  # by "picture name", what the detector found. Not every pack has this table


_WIDTHS = {Kind.THUMBNAIL: 256, Kind.MEANING: 768, Kind.PHRASE: 768, Kind.BOXES: 500}


@dataclass(frozen=True)
class Models:
    """What the measurements were made with."""

    backbone: str  # as the parameter names it
    features: str  # the keys of the three encoders
    meanings: str
    phrases: str


class Measurements:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        with archive.explained():
            self.models = Models(**{name: str(text) for name, text in archive.card["models"].items()})
            self._tables = {kind: self._table(kind) for kind in Kind}
            self._shapes: list[tuple[int, ...]] = []
            if self._tables[Kind.WHOLE].keys() != self._tables[Kind.THUMBNAIL].keys():
                raise ValueError
            if not all(map(is_picture_id, self._tables[Kind.WHOLE])):
                raise ValueError
        # What is learned from one pack's features must not pass for another's.
        self.key = f"{self.models.features}|{archive.digest}"

    def table(self, kind: Kind) -> Mapping[str, np.ndarray]:
        return self._tables[kind]

    def vectors(self, kind: Kind, names: Iterable[str]) -> Arrays:
        """Those that it holds."""
        return {name: self._tables[kind][name] for name in names if name in self._tables[kind]}

    @lru_cache(maxsize=1000)  # noqa: B019 (a run reads each three times, and few packs are open)
    def patches(self, id: str) -> Patches:
        with self._archive.explained():
            patches = Patches(**load(self._archive.read(f"patches/{id}")))
            shapes = [array.shape for array in vars(patches).values()]
            (_, cells, rank), width = shapes[0], shapes[2][2]
            self._shapes = self._shapes or shapes
            sound = shapes == self._shapes == [(1, patches.side**2, rank), (1, rank), (1, rank, width)]
            if not (sound and cells >= 9 and rank <= MAX_RANK and np.isfinite(patches.scale).all()):
                raise ValueError
            return patches

    def _table(self, kind: Kind) -> Arrays:
        if kind == Kind.BOXES and not self._archive.card.get("boxes"):
            return {}
        names = json.loads(self._archive.read(f"vectors/{kind}.json"))
        rows = load(self._archive.read(f"vectors/{kind}.safetensors"))["rows"]
        if names and not (rows.shape[1:] == (_WIDTHS.get(kind, rows.shape[1]),) and np.isfinite(rows).all()):
            raise ValueError
        return dict(zip(names, rows, strict=True))


measurements_of = lru_cache(maxsize=16)(Measurements)


def is_picture_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{64}", text))


def add_patches(draft: Draft, id: str, patches: Patches) -> None:
    draft.add(f"patches/{id}", save({name: np.ascontiguousarray(array) for name, array in vars(patches).items()}))


def add_vectors(draft: Draft, models: Models, tables: Mapping[Kind, Arrays]) -> None:
    draft.card |= {"models": asdict(models), "boxes": bool(tables.get(Kind.BOXES))}
    for kind in Kind:
        table = tables.get(kind, {})
        rows = np.array(list(table.values()), np.uint8 if kind == Kind.THUMBNAIL else np.float16)
        draft.add(f"vectors/{kind}.json", json.dumps(list(table)).encode())
        draft.add(f"vectors/{kind}.safetensors", save({"rows": rows}))
