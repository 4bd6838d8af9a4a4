"""A pack as a source, which answers every search from its file."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

from visdis.errors import BadPicture, VisdisError
from visdis.packs.archive import open_archive
from visdis.packs.measurements import Measurements, measurements_of
from visdis.packs.runs import LOCATION, PackedFile, PackedRun, keywords_of, read_run
from visdis.sources.base import PictureReader, PictureSource, QuerySource
from visdis.types import Candidate, Hit, Label, Page, picture_id


class Pack(PictureSource, PictureReader):
    """Replays the searches in a pack, and reads their pictures from it."""

    def __init__(self, path: Path, name: str = "") -> None:
        self.name = name or str(path)
        self.reader = self
        self._archive = open_archive(path)

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        hits = self.packed(keyword).searches.get(query, ())
        return Page(tuple(_with_keyword(keyword, hit) for hit in hits))

    def can_find_more(self, keyword: str, query: str) -> bool:
        return query in self.packed(keyword).searches

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        return (_PackedCandidates(self),)

    def version(self) -> str:
        return self._archive.digest

    def keywords(self) -> Sequence[str]:
        return keywords_of(self._archive)

    def labels(self, keyword: str) -> list[Label]:
        return [Label(_with_keyword(keyword, label.hit), label.sense) for label in self.packed(keyword).labels]

    def measurements(self) -> Measurements:
        return measurements_of(self._archive)

    def packed(self, keyword: str) -> PackedRun:
        return read_run(self._archive, keyword)

    def stamp(self, hit: Hit) -> str:
        return self._archive.digest

    def read(self, hits: Sequence[Hit]) -> Generator[tuple[Hit, bytes | BadPicture]]:
        embedded = self.measurements().picture_ids
        for hit in hits:
            file = self._file(hit)
            if file.picture is None:
                yield hit, BadPicture(str(file.reason))
                continue
            data = self._archive.read(f"pictures/{file.picture}")
            if picture_id(data) != file.picture or file.picture not in embedded:
                name = self._archive.path.name
                raise VisdisError(f"{name} is damaged: a picture is not the one that was packed. Get a new copy.")
            yield hit, data

    def _file(self, hit: Hit) -> PackedFile:
        number, _, keyword_in_hex = hit.location.removeprefix(LOCATION).partition(":")
        keyword = bytes.fromhex(keyword_in_hex).decode()
        return self.packed(keyword).files[int(number)]


def _with_keyword(keyword: str, hit: Hit) -> Hit:
    """Return the hit with the keyword in its location, as each keyword numbers its own files."""
    # In hex, so that no keyword can make the location look like a URL.
    return replace(hit, location=f"{hit.location}:{keyword.encode().hex()}")


class _PackedCandidates(QuerySource):
    name = "the pack"

    def __init__(self, pack: Pack) -> None:
        self._pack = pack

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        return self._pack.packed(keyword).candidates
