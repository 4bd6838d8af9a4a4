"""The nouns that every layer shares."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

Box = tuple[float, float, float, float]  # x0, y0, x1, y1 as fractions of the upright picture

# Told the step's name, how much of it is done, and its total. It may raise, which cancels the run.
Progress = Callable[[str, int, int], None]


def silent(step: str, done: int, total: int) -> None:
    """The Progress that reports nothing."""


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


@dataclass(frozen=True)
class Query:
    """A candidate after matching."""

    text: str
    origins: tuple[str, ...]
    theta: int
    probes: tuple[Picture, ...]
    pictures: tuple[Picture, ...] = ()  # fetched only for the top N
    scarce: bool = False  # the source has too few pictures for it to be judged


@dataclass(frozen=True)
class Bag:
    """A selected sense with its pictures, before cleaning."""

    name: str  # the query, unless the user renamed it
    query: str  # for a group of results, only a name
    aliases: tuple[str, ...]
    pictures: tuple[Picture, ...]

    @property
    def queries(self) -> tuple[str, ...]:
        return (self.query, *self.aliases)


@dataclass(frozen=True)
class Verdict:
    """What the classifier makes of a picture. `nearest` and `box` are None only when there is no sense."""

    picture: Picture
    sense: str | None  # None for "none of these"
    nearest: str | None
    score: float  # for the nearest sense
    box: Box | None
    probabilities: tuple[float, ...] = ()  # DMIL's, one a sense
    scores: tuple[float, ...] = ()


@dataclass(frozen=True)
class Member:
    """A picture in a sense's bag, after cleaning."""

    picture: Picture
    kept: bool
    reason: str  # why it was dropped, or that the user kept it
    score: float
    box: Box


@dataclass(frozen=True)
class Sense:
    """A visual sense with its cleaned pictures, the best first."""

    name: str
    query: str
    aliases: tuple[str, ...]
    members: tuple[Member, ...]

    @property
    def kept(self) -> tuple[Member, ...]:
        return tuple(member for member in self.members if member.kept)


class Edit(StrEnum):
    """The kinds of correction, with each one's target and value. These strings are stored."""

    RENAME = "rename"  # a sense's query; the new name
    MERGE = "merge"  # a sense's query; the query of the sense that takes it in
    DROP_SENSE = "drop sense"  # a sense's query
    FORCE = "force"  # a query
    PLACE = "place"  # a picture's id; the query of the sense to keep it in or move it to
    DROP_PICTURE = "drop picture"  # a picture's id
    LABEL = "label"  # a picture's id; its true sense, for evaluation only


@dataclass(frozen=True)
class Correction:
    """One decision of the user's, which outranks the method's."""

    edit: Edit
    target: str
    value: str = ""
    id: int = 0  # set by the store
