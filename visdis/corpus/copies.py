"""Finds the copies among a run's pictures, and which copy of each is the best."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress

import numpy as np

from visdis.corpus.loader import PictureLoader
from visdis.errors import BadPicture
from visdis.images.copies import copies_among
from visdis.images.decode import shorter_side
from visdis.model.arrays import Arrays, Vectors
from visdis.model.similarity import unit
from visdis.sources.locations import Locations
from visdis.store.memo import remembered, step_key
from visdis.types import Index, Picture


def index_of(loader: PictureLoader, pictures: Iterable[Picture], vectors: Vectors) -> Index:
    """Return an index of stored pictures, in which the copies of one picture share a row."""
    by_id: dict[str, Picture] = {}
    for picture in pictures:
        by_id.setdefault(picture.id, picture)
    if not by_id:
        return Index((), np.zeros((0, 1), np.float32), {})
    ids = list(by_id)
    whole = unit(np.array([vectors[id][0] for id in ids], np.float32))
    thumbnails = np.array([vectors[id][1] for id in ids], np.float32)

    def compare() -> Arrays:
        return {"first": copies_among(ids, whole, thumbnails, loader.store.pictures.get, loader.progress)}

    first = remembered(loader.store, loader.snapshot, step_key("copies", ids, whole), compare)["first"]
    firsts, rows = np.unique(first, return_inverse=True)
    row_by_id = dict(zip(ids, rows.tolist(), strict=True))
    return Index(tuple(by_id[ids[position]] for position in firsts), whole[firsts], row_by_id)


def best_of_copies(loader: PictureLoader, pictures: Sequence[Picture], index: Index) -> dict[int, Picture]:
    """Return the best picture of each row that has several: the largest and, of equals, the least compressed."""
    by_id: dict[str, Picture] = {}
    for picture in pictures:
        by_id.setdefault(picture.id, picture)
    counts = Counter(index.row[id] for id in by_id)
    copies = [picture for id, picture in by_id.items() if counts[index.row[id]] > 1]
    sizes = _sizes(loader, copies)
    best: dict[int, Picture] = {}
    for picture in sorted(copies, key=lambda picture: sizes[picture.id], reverse=True):
        best.setdefault(index.row[picture.id], picture)
    return best


def _sizes(loader: PictureLoader, pictures: Sequence[Picture]) -> dict[str, tuple[int, int]]:
    """Return each one's shorter side and its number of bytes, by id. Nothing is downloaded for this."""
    sizes = {}
    for picture in pictures:
        stored = loader.store.pictures.get(picture.id)
        side = int(picture.hit.side) if picture.hit.side.isdecimal() else shorter_side(stored)
        sizes[picture.id] = side, len(stored)
    if loader.reader is not loader.files:  # the source's hits are not files
        return sizes
    # The store shrinks large pictures, so only their own files tell them apart.
    local = {picture.hit: picture.id for picture in pictures if not (picture.hit.remote or picture.hit.side)}
    with closing(Locations().read(list(local))) as files:
        for hit, data in files:
            with suppress(BadPicture):
                if isinstance(data, bytes):
                    sizes[local[hit]] = shorter_side(data), len(data)
    return sizes
