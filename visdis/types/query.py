"""A text query, from candidate to decision."""

from dataclasses import dataclass

from visdis.types.picture import Picture


@dataclass(frozen=True)
class Candidate:
    """A text query that may name a sense, such as "bass guitar"."""

    query: str
    count: float  # how common it is; comparable only within one origin
    origins: tuple[str, ...]
    glosses: tuple[str, ...] = ()  # what its pictures show, such as "an electric guitar with four thick strings"


@dataclass(frozen=True)
class Query:
    """A candidate after matching."""

    text: str
    origins: tuple[str, ...]
    theta: int
    probes: tuple[Picture, ...]
    pictures: tuple[Picture, ...] = ()  # fetched only for the top N
    scarce: bool = False  # the source has too few pictures for it to be judged
    group: int | None = None  # set where it was not searched, but is that leaf of the results' tree
    gathered: bool = False  # a group of pictures that the user chose
    added: str = ""  # the name of its sense, where the request defines it and no correction does
    searches: tuple[str, ...] = ()  # what the source was asked for it
    examples: tuple[Picture, ...] = ()  # those of its pictures that the user gave
