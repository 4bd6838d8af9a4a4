"""The embeddings of a pack's pictures and phrases, which let its reader do without a model."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from functools import lru_cache

import numpy as np
from pydantic import TypeAdapter
from safetensors.numpy import load, save

from visdis.model.arrays import Arrays
from visdis.model.features import MAX_RANK, Features, Patches
from visdis.packs.archive import MAX_OPEN_PACKS, Archive, ArchiveWriter
from visdis.packs.card import Models


class Kind(StrEnum):
    """The tables of vectors. These strings are stored."""

    WHOLE = "whole"  # by picture, the backbone's embedding
    THUMBNAIL = "thumbnail"  # by picture, the tiny grey copy
    SIGLIP = "meaning"  # by picture, SigLIP's embedding
    PHRASE = "phrase"  # by text, SigLIP's embedding
    BOXES = "boxes"  # by "picture name", what the detector found. Not every pack has this table


_WIDTHS = {Kind.THUMBNAIL: 256, Kind.SIGLIP: 768, Kind.PHRASE: 768, Kind.BOXES: 500}
_MIN_CELLS_PER_MAP = 9


class Measurements:
    """The tables and feature maps of an archive. Whatever has the wrong shape raises VisdisError when it is read."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self.digest = archive.digest
        self._patch_shapes: list[tuple[int, ...]] = []  # of the first picture that was read, which all must share
        with archive.explained():
            if archive.card.models is None:
                raise ValueError("It names no models.")
            self.models = archive.card.models
            self._tables = {kind: self._read_table(kind) for kind in Kind}
            self.picture_ids = frozenset(self._tables[Kind.WHOLE])
            if self.picture_ids != self._tables[Kind.THUMBNAIL].keys():
                raise ValueError("The embeddings and the thumbnails are of different pictures.")
            if not all(map(is_picture_id, self.picture_ids)):
                raise ValueError("A picture's id is no SHA-256.")

    def table(self, kind: Kind) -> Mapping[str, np.ndarray]:
        """Return a whole table, by its rows' names."""
        return self._tables[kind]

    def vectors(self, kind: Kind, names: Iterable[str]) -> Arrays:
        """Return those of the named rows that the table holds."""
        table = self._tables[kind]
        return {name: table[name] for name in names if name in table}

    def features(self, ids: Sequence[str]) -> Features:
        """Return the backbone's features of these pictures, in their order."""
        with self._archive.explained():
            embeddings = np.array([self._tables[Kind.WHOLE][id] for id in ids])
            thumbnails = np.array([self._tables[Kind.THUMBNAIL][id] for id in ids], np.uint8)
            return Features(embeddings, thumbnails, Patches.join([self._read_patches(id) for id in ids]))

    def _read_patches(self, id: str) -> Patches:
        patches = Patches(**load(self._archive.read(f"patches/{id}")))
        shapes = [array.shape for array in vars(patches).values()]
        _, cells, rank = shapes[0]
        width = shapes[2][2]
        self._patch_shapes = self._patch_shapes or shapes
        if not shapes == self._patch_shapes == [(1, patches.side**2, rank), (1, rank), (1, rank, width)]:
            raise ValueError("A feature map has the wrong shape.")
        if cells < _MIN_CELLS_PER_MAP or rank > MAX_RANK or not np.isfinite(patches.scale).all():
            raise ValueError("A feature map is out of range.")
        return patches

    def _read_table(self, kind: Kind) -> Arrays:
        if kind == Kind.BOXES and not self._archive.card.boxes:
            return {}
        names = TypeAdapter(list[str]).validate_json(self._archive.read(f"vectors/{kind}.json"))
        rows = load(self._archive.read(f"vectors/{kind}.safetensors"))["rows"]
        if names:
            width = _WIDTHS.get(kind, rows.shape[1])
            if rows.shape[1:] != (width,) or not np.isfinite(rows).all():
                raise ValueError(f"The table {kind} has the wrong shape, or values that are not finite.")
        return dict(zip(names, rows, strict=True))


measurements_of = lru_cache(maxsize=MAX_OPEN_PACKS)(Measurements)


def is_picture_id(text: str) -> bool:
    """Return whether a text is a SHA-256 in hex, and so safe as a file's name."""
    return bool(re.fullmatch(r"[0-9a-f]{64}", text))


def add_patches(writer: ArchiveWriter, id: str, patches: Patches) -> None:
    """Write one picture's feature map."""
    writer.add(f"patches/{id}", save({name: np.ascontiguousarray(array) for name, array in vars(patches).items()}))


def add_vectors(writer: ArchiveWriter, models: Models, tables: Mapping[Kind, Arrays]) -> None:
    """Write every table, and the models that made them."""
    writer.card.models = models
    writer.card.boxes = bool(tables.get(Kind.BOXES))
    for kind in Kind:
        table = tables.get(kind, {})
        rows = np.array(list(table.values()), np.uint8 if kind == Kind.THUMBNAIL else np.float16)
        writer.add(f"vectors/{kind}.json", json.dumps(list(table)).encode())
        writer.add(f"vectors/{kind}.safetensors", save({"rows": rows}))
