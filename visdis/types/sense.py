"""A sense, from its bag of pictures to its cleaned members."""

import hashlib
import json
from dataclasses import dataclass

from visdis.method.arrays import Box
from visdis.types.picture import Picture
from visdis.types.query import QueryDecision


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

    @property
    def id(self) -> str:
        """The same whichever of its queries heads it, and whatever it is named."""
        return hashlib.sha256(json.dumps(sorted(self.queries)).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Prediction:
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

    id: str
    name: str
    query: str
    aliases: tuple[str, ...]
    members: tuple[Member, ...]

    @property
    def kept(self) -> tuple[Member, ...]:
        return tuple(member for member in self.members if member.kept)


@dataclass(frozen=True)
class Selection:
    """The senses chosen from an analysis, with the user's corrections applied."""

    bags: tuple[Bag, ...]
    decisions: tuple[QueryDecision, ...]  # in the order of `QueryAnalysis.top`
    explanation: str  # one or two plain sentences
