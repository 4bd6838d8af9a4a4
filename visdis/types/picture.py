"""A picture, from the search result that names it to its stored bytes."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Hit:
    """One search result: where a picture is, and whom to credit. Every field is plain text."""

    file: str  # the path or URL as the source gave it
    location: str  # what the source's reader needs: usually a path, or a thumbnail's URL
    title: str = ""  # captions, title and tags, one a line
    original: str = ""  # the URL of the full-size picture
    page: str = ""
    creator: str = ""
    licence: str = ""
    licence_url: str = ""
    side: str = ""  # the full-size picture's shorter side in pixels, if the source says

    @property
    def remote(self) -> bool:
        return "://" in self.location


@dataclass(frozen=True)
class Page:
    """One reply of a source, best hit first."""

    hits: tuple[Hit, ...]
    cursor: str | None = None  # asks for the next page; None once the source has run dry


@dataclass(frozen=True)
class Label:
    """A picture whose sense is known. Only evaluation reads these."""

    hit: Hit
    sense: str


@dataclass(frozen=True)
class Snapshot:
    """A keyword's searches in one source at one time."""

    id: int
    source: str
    keyword: str
    time: datetime  # UTC


@dataclass(frozen=True)
class Picture:
    """A hit that could be read."""

    id: str  # the SHA-256 of the stored bytes
    hit: Hit
    query: str = ""  # the one that found it


@dataclass(frozen=True)
class Skipped:
    """A hit that could not be used."""

    file: str
    reason: str


Labels = tuple[tuple[Picture, str], ...]  # each with its true sense


def unique(pictures: Iterable[Picture]) -> tuple[Picture, ...]:
    """Return the first picture of each location. Copies at other locations stay, to be listed as duplicates."""
    first: dict[str, Picture] = {}
    for picture in pictures:
        first.setdefault(picture.hit.location, picture)
    return tuple(first.values())


def picture_id(data: bytes) -> str:
    """Return the id of a picture file, which is the SHA-256 of its bytes."""
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Reading:
    """How a local source was understood."""

    summary: str = ""  # such as "312 pictures, in 9 query folders"
    skipped: tuple[Skipped, ...] = ()  # the files that are neither pictures nor about them
    unseen: int = 0  # pictures without text that must all be embedded before the first can be found


@dataclass(frozen=True)
class SourceNotes:
    """What a source has to say beside a keyword's result."""

    notice: str = ""  # where its pictures came from, and what its terms ask us to show
    warnings: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # sentences on what it lacks, which make the result incomplete


@dataclass(frozen=True)
class Preview:
    """What there is to show while a keyword is still being searched."""

    pictures: tuple[Picture, ...]  # the first results
    senses: tuple[tuple[str, tuple[Picture, ...]], ...] | None = None  # provisional ones, once those are grouped
