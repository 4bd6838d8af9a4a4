"""A text query, from candidate to decision."""

from dataclasses import dataclass

from visdis.method.select import QueryStatus
from visdis.types.picture import Picture


@dataclass(frozen=True)
class Candidate:
    """A text query that may name a sense, such as "bass guitar"."""

    query: str
    count: float  # how common it is; comparable only within one origin
    origins: tuple[str, ...]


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
class QueryDecision:
    """What became of one of the top N queries."""

    query: str
    status: QueryStatus
    reason: str  # such as "synonym of bass guitar"
    weight: float  # the relaxed g
