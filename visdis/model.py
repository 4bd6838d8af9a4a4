"""The nouns that every layer shares."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hit:
    """One search result: where a picture is, and whom to credit. Every field is plain text."""

    file: str  # the path or URL as the source gave it
    location: str  # the absolute path or the URL to read, a thumbnail where one is offered
    title: str = ""  # captions, title and tags, one a line
    original: str = ""  # the URL of the full-size picture
    page: str = ""
    creator: str = ""
    licence: str = ""
    licence_url: str = ""

    @property
    def remote(self) -> bool:
        return "://" in self.location


@dataclass(frozen=True)
class Page:
    """One reply of a source, best hit first."""

    hits: tuple[Hit, ...]
    cursor: str | None = None  # asks for the next page; None once the source has run dry


@dataclass(frozen=True)
class Candidate:
    """A text query that may name a sense, such as "bass guitar"."""

    query: str
    count: float  # how common it is; comparable only within one origin
    origins: tuple[str, ...]


@dataclass(frozen=True)
class Label:
    """A picture whose sense is known. Only evaluation reads these."""

    hit: Hit
    sense: str
