"""A pack as a source, which answers every search from its file."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

from visdis.errors import BadPicture, VisdisError
from visdis.packs.archive import open_archive
from visdis.packs.measurements import Measurements, measurements_of
from visdis.packs.runs import LOCATION, PackedFile, PackedRun, keywords_of, read_run
from visdis.sources.base import PictureReader, PictureSource, QuerySource
from visdis.types import Candidate, Hit, Label, Limits, Page, Request, SourceNotes, picture_id


class Pack(PictureSource, PictureReader):
    """Replays the searches in a pack, and reads their pictures from it."""

    can_fetch = False
    uses_lexicon = False  # the packed candidates hold the entry as it was
    thumbnail_note = "a pack holds only thumbnails"

    def __init__(self, path: Path, name: str = "") -> None:
        self.name = name or str(path)
        self.reader = self
        self._archive = open_archive(path)

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        hits = self.run(keyword).searches.get(query, ())
        return Page(tuple(_with_keyword(keyword, hit) for hit in hits))

    def can_find_more(self, keyword: str, query: str) -> bool:
        return query in self.run(keyword).searches

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        return (_PackedCandidates(self),)

    def version(self) -> str:
        return self._archive.digest

    def keywords(self) -> Sequence[str]:
        return keywords_of(self._archive)

    def default_keyword(self) -> str:
        return self.keywords()[0]

    def labels(self, keyword: str) -> list[Label]:
        return [Label(_with_keyword(keyword, label.hit), label.sense) for label in self.run(keyword).labels]

    def notes(self, keyword: str) -> SourceNotes:
        run = self.run(keyword)
        notice = f"Packed from {run.request.source}, as searched on {run.searched:%d %B %Y}. {run.notice}".strip()
        return SourceNotes(notice, tuple(run.warnings), tuple(run.missing))

    def starting_request(self, keyword: str) -> Request:
        return replace(self.run(keyword).request, source=self.name)

    def limits(self, keyword: str) -> Limits:
        return self.run(keyword).limits

    def holds_examples(self, keyword: str, path: str) -> bool:
        return path in self.run(keyword).searches

    def embedded_with(self) -> str:
        return self.measurements.models.backbone

    @property
    def measurements(self) -> Measurements:
        """The embeddings of all its keywords' pictures and phrases."""
        return measurements_of(self._archive)

    def run(self, keyword: str) -> PackedRun:
        """Return a keyword's run, or raise VisdisError if the pack lacks it."""
        return read_run(self._archive, keyword)

    def stamp(self, hit: Hit) -> str:
        return self._archive.digest

    def read(self, hits: Sequence[Hit]) -> Generator[tuple[Hit, bytes | BadPicture]]:
        embedded = self.measurements.picture_ids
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
        return self.run(keyword).files[int(number)]


def _with_keyword(keyword: str, hit: Hit) -> Hit:
    """Return the hit with the keyword in its location, as each keyword numbers its own files."""
    # In hex, so that no keyword can make the location look like a URL.
    return replace(hit, location=f"{hit.location}:{keyword.encode().hex()}")


class _PackedCandidates(QuerySource):
    name = "the pack"

    def __init__(self, pack: Pack) -> None:
        self._pack = pack

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        return self._pack.run(keyword).candidates
