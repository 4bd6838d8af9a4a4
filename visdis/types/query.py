"""A text query, from candidate to decision."""

from dataclasses import dataclass
from functools import cached_property

from visdis.model.matches import QueryStatus
from visdis.types.picture import Picture


@dataclass(frozen=True)
class Candidate:
    """A text query that may name a sense, such as "bass guitar"."""

    query: str
    count: float  # how common it is; comparable only within one origin
    origins: tuple[str, ...]
    glosses: tuple[str, ...] = ()  # what its pictures show, such as "an electric guitar with four thick strings"
    entry_rank: int = 0  # its rank in the keyword's lexicon entry, from 1, or 0 if it is not in the entry


@dataclass(frozen=True)
class Query:
    """A candidate after matching: a text query, a group of results, or a sense that the user defined."""

    text: str
    origins: tuple[str, ...]
    theta: int
    probes: tuple[Picture, ...]
    found: tuple[Picture, ...] = ()  # what the source returned for it, if it is among the top N
    results: tuple[Picture, ...] = ()  # the keyword's results that belong with it, if it is among the top N
    exclusion: QueryStatus | None = None  # why it is not among the top N
    in_entry: bool = False  # whether the keyword's lexicon entry lists it
    is_group: bool = False  # a set of pictures that no source was asked for
    is_added: bool = False  # a sense that the user defined, whose `results` hold all its pictures
    given_name: str = ""  # the name of its sense, where the request defines it and no correction does
    searches: tuple[str, ...] = ()  # what the source was asked for it
    examples: tuple[Picture, ...] = ()  # those of its pictures that the user gave
    # For an added sense, the id of each other picture of it, with the query that would have had it, or "".
    taken_from: tuple[tuple[str, str], ...] = ()

    @cached_property
    def pictures(self) -> tuple[Picture, ...]:
        """Its found pictures and then its results, each once."""
        found_ids = {picture.id for picture in self.found}
        return (*self.found, *(picture for picture in self.results if picture.id not in found_ids))


@dataclass(frozen=True)
class QueryOutcome:
    """What became of a candidate, once the user's corrections have been applied."""

    query: Query
    status: QueryStatus
    sense: str | None  # the sense that it heads or joined
    reason: str
