"""Searches and corrections are stored under a source's path. They follow it when it moves or is uploaded anew."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from visdis.errors import BadPicture, VisdisError
from visdis.images.decode import compact
from visdis.sources.base import PictureSource
from visdis.sources.files.local import Local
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
    if not path.is_absolute() or not source.can_fetch:  # finished searches continue no other source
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
    first_ids = _picture_ids(source, islice(_hits(source, keyword), _MAX_COMPARED_PICTURES))
    shares = {}
    for name in predecessors:
        # A library's results are a few of its files, so they are looked for under their old names.
        ids = _picture_ids(source, _namesakes(store, name, source, keyword))
        known_ids = store.searches.pictures(name, keyword)
        shares[name] = max(_share_known(ids, known_ids), _share_known(first_ids, known_ids))
    best = max(shares, key=shares.__getitem__)
    if shares[best] >= 1 / 2:
        store.searches.move(best, source.name, keyword)


def _share_known(ids: set[str], known_ids: set[str]) -> float:
    return len(ids & known_ids) / max(len(ids), 1)


def _namesakes(store: Store, predecessor: str, source: PictureSource, keyword: str) -> list[Hit]:
    """Return the source's files that are named as a predecessor's first results are, if it has most of them."""
    snapshots = [snapshot for snapshot in store.searches.snapshots(keyword) if snapshot.source == predecessor]
    if not snapshots or not isinstance(source, Local):
        return []
    pages = store.searches.pages(snapshots[0].id).get(keyword)
    if not pages:
        return []
    names = {hit.file for hit in pages[0].hits[:_MAX_COMPARED_PICTURES]}
    hits = {result.hit.file: result.hit for result in source.collection.hits if result.hit.file in names}
    return list(hits.values()) if 2 * len(hits) >= len(names) else []


def _picture_ids(source: PictureSource, some_hits: Iterable[Hit]) -> set[str]:
    hits = list(some_hits)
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
