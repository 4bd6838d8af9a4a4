"""Searches and corrections are stored under a source's path. They follow it when it moves or is uploaded anew."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from visdis.errors import BadPicture, VisdisError
from visdis.images.decode import compact
from visdis.sources.base import PictureSource
from visdis.sources.locations import Locations
from visdis.store import Store
from visdis.types import Page, picture_id

_COMPARED = 20  # results, which is enough to tell the same collection from another


class GoneSource(PictureSource):
    """Stands for a file or folder that is gone, whose stored searches can still be read."""

    def __init__(self, name: str) -> None:
        self.name = name

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        raise VisdisError(f"There is no readable file or folder {self.name}.")


def is_gone(name: str) -> bool:
    return Path(name).is_absolute() and not os.path.lexists(name)


def follow_move(store: Store, source: PictureSource, keyword: str) -> None:
    """A new source takes the place of one that is gone or was uploaded, if it mostly holds the same pictures."""
    if (
        source.packed(keyword)
        or not Path(source.name).is_absolute()
        or source.name in (known := store.searches.sources(keyword))
    ):
        return
    path = Path(source.name)
    replaced = [
        name
        for name in known
        if is_gone(name) or (Path(name).name == path.name and store.uploads in Path(name).parents)
    ]
    if replaced and (ids := _first_pictures(source, keyword)):
        shared = {name: len(ids & store.searches.pictures(name, keyword)) for name in replaced}
        if 2 * shared[best := max(shared, key=shared.__getitem__)] >= len(ids):
            store.searches.move(best, source.name, keyword)


def _first_pictures(source: PictureSource, keyword: str) -> set[str]:
    """Their ids. A source without results for the keyword itself is known by those of its queries."""
    hits = list(source.search(keyword, keyword).hits)
    queries = (c.query for each in source.query_sources(keyword) for c in each.candidates(keyword, ()))
    sample = hits or islice((hit for query in queries for hit in source.search(keyword, query).hits), _COMPARED)
    ids = set()
    for _, data in (source.reader or Locations()).read(list(sample)[:_COMPARED]):
        with suppress(BadPicture):
            ids |= {picture_id(compact(data))} if isinstance(data, bytes) else set()
    return ids
