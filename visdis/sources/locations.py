"""The reader of hits that are paths, places in a shard, or URLs."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from visdis.errors import BadPicture
from visdis.images.decode import MAX_BYTES, read_file
from visdis.sources.base import PictureReader
from visdis.sources.files.shards import read_shards, shard_of
from visdis.sources.web.download import download
from visdis.types import Hit


@dataclass(frozen=True)
class Locations(PictureReader):
    allow_private: bool = False

    def stamp(self, hit: Hit) -> str:
        if hit.remote:  # a refusal holds only until the user allows more
            return "private allowed" if self.allow_private else ""
        try:
            status = (shard_of(hit.location) or Path(hit.location)).stat()
        except (OSError, ValueError):
            return ""
        return f"{status.st_size} {status.st_mtime_ns} {status.st_mode}"

    def read(self, hits: Sequence[Hit]) -> Generator[tuple[Hit, bytes | BadPicture]]:
        for hit in (hit for hit in hits if not (hit.remote or shard_of(hit.location))):
            try:
                yield hit, read_file(Path(hit.location))
            except BadPicture as fault:
                yield hit, fault
        yield from read_shards([hit for hit in hits if not hit.remote])
        if by_url := {hit.location: hit for hit in hits if hit.remote}:
            with closing(download(by_url, allow_private=self.allow_private, max_bytes=MAX_BYTES)) as downloads:
                yield from ((by_url[url], data) for url, data in downloads)
