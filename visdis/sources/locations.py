"""Reads the bytes of hits whose location is a path, a position in a shard, or a URL."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from visdis.errors import BadPicture
from visdis.images.decode import MAX_BYTES, read_file
from visdis.sources.base import PictureReader
from visdis.sources.files.shards import read_shards, shard_of
from visdis.sources.web.download import download
from visdis.sources.web.pacing import SharedTurn
from visdis.types import Hit


@dataclass(frozen=True)
class Locations(PictureReader):
    """The reader for every source that has none of its own."""

    allow_private: bool = False
    shared_turn: SharedTurn | None = None  # on a cluster's worker

    def stamp(self, hit: Hit) -> str:
        if hit.remote:  # a refusal holds only until the user allows more
            return "private allowed" if self.allow_private else ""
        file = shard_of(hit.location) or Path(hit.location)
        try:
            status = file.stat()
        except (OSError, ValueError):
            return ""
        return f"{status.st_size} {status.st_mtime_ns} {status.st_mode}"

    def read(self, hits: Sequence[Hit]) -> Generator[tuple[Hit, bytes | BadPicture]]:
        local_hits = [hit for hit in hits if not hit.remote]
        for hit in local_hits:
            if shard_of(hit.location):
                continue
            try:
                yield hit, read_file(Path(hit.location))
            except BadPicture as fault:
                yield hit, fault
        yield from read_shards(local_hits)

        hits_by_url = {hit.location: hit for hit in hits if hit.remote}
        if not hits_by_url:
            return
        downloads = download(
            hits_by_url, allow_private=self.allow_private, max_bytes=MAX_BYTES, shared_turn=self.shared_turn
        )
        with closing(downloads):
            for url, data in downloads:
                yield hits_by_url[url], data
