"""Searches and corrections are stored under a source's path. They follow it when it moves or is uploaded anew."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from visdis.errors import BadPicture, VisdisError
from visdis.images.decode import compact
from visdis.sources.base import PictureSource
from visdis.sources.locations import Locations
from visdis.store import Store
from visdis.types import Hit, Page, picture_id

_MAX_COMPARED_PICTURES = 20  # enough to tell the same collection from another


class GoneSource(PictureSource):
    """Stands for a file or folder that is gone, whose stored searches can still be read."""

    def __init__(self, name: str) -> None:
        self.name = name

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        raise VisdisError(f"There is no readable file or folder {self.name}.")


def is_gone(name: str) -> bool:
    """Return whether a source's name is a path at which there is nothing any more."""
    return Path(name).is_absolute() and not os.path.lexists(name)


def follow_move(store: Store, source: PictureSource, keyword: str) -> None:
    """Give a new source the searches and corrections of one that is gone or was uploaded, if most pictures match."""
    path = Path(source.name)
    if not path.is_absolute():
        return
    known = store.searches.sources(keyword)
    if source.name in known:
        return
    predecessors = []
    for name in known:
        is_earlier_upload = store.uploads in Path(name).parents  # under any name, such as "jaguar (1).zip"
        if is_gone(name) or is_earlier_upload:
            predecessors.append(name)
    if not predecessors:
        return
    ids = _first_picture_ids(source, keyword)
    shared = {name: len(ids & store.searches.pictures(name, keyword)) for name in predecessors}
    best = max(shared, key=shared.__getitem__)
    if ids and 2 * shared[best] >= len(ids):
        store.searches.move(best, source.name, keyword)


def _first_picture_ids(source: PictureSource, keyword: str) -> set[str]:
    hits = list(islice(_hits(source, keyword), _MAX_COMPARED_PICTURES))
    reader = source.reader or Locations()
    ids = set()
    for _, data in reader.read(hits):
        if isinstance(data, bytes):
            with suppress(BadPicture):
                ids.add(picture_id(compact(data)))
    return ids


def _hits(source: PictureSource, keyword: str) -> Iterator[Hit]:
    """Yield the keyword's results or, if it has none, those of its queries."""
    results = source.search(keyword, keyword).hits
    yield from results
    if results:
        return
    for query_source in source.query_sources(keyword):
        for candidate in query_source.candidates(keyword, ()):
            yield from source.search(keyword, candidate.query).hits
