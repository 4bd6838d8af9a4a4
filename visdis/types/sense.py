"""A sense, from its bag of pictures to its cleaned members."""

from collections.abc import Mapping
from dataclasses import dataclass

from visdis.model.arrays import Box
from visdis.model.matches import QueryStatus
from visdis.types.correction import Anchor
from visdis.types.picture import Picture
from visdis.types.query import QueryOutcome


@dataclass(frozen=True)
class Subcluster:
    """A part that a sense splits into at a lower alpha, such as the tennis players."""

    name: str
    pictures: tuple[Picture, ...]
    queries: tuple[str, ...]


@dataclass(frozen=True)
class Bag:
    """A selected sense with its pictures, before cleaning."""

    id: str  # the same whichever query heads it, and whatever it is named
    name: str
    queries: tuple[str, ...]  # its rows of the D matrix: searched queries, the main one first, then groups of results
    searched: tuple[str, ...]  # what the source was asked, for the pictures that it holds
    pictures: tuple[Picture, ...]
    anchor: Anchor  # what a correction calls it
    subclusters: tuple[Subcluster, ...] = ()
    parts: tuple[frozenset[str], ...] = ()  # the pictures' ids of each sense that the user merged into it
    confidence: float = 1.0  # that it is one thing, that it is not its sibling, and that the keyword means it
    other_names: tuple[str, ...] = ()  # the best first
    sibling: str | None = None  # the sense that it joins first as alpha rises
    aliases: tuple[str, ...] = ()  # its other text queries
    is_users: bool = False  # whether the user gave, made or merged it, so that it stays however few pictures it keeps


@dataclass(frozen=True)
class Detection:
    """One instance of a sense, as the detector found it."""

    box: Box
    confidence: float


@dataclass(frozen=True)
class Prediction:
    """The classifier's answer for a picture. `nearest` and `box` are None only when there is no sense."""

    picture: Picture
    sense: str | None  # None for "none of these"
    nearest: str | None
    score: float  # for the nearest sense
    box: Box | None
    probabilities: tuple[float, ...] = ()  # DMIL's, one a sense
    scores: tuple[float, ...] = ()
    shows: str = ""  # the noun that fits it best, if SigLIP has embedded it
    barred: str = ""  # why it may be in no training set, if the user has ruled out its like or filtered it
    boxes: tuple[Detection, ...] = ()  # if the detector has run: the surest first, which is then `box`


@dataclass(frozen=True)
class Member:
    """A picture in a sense's bag, after cleaning."""

    picture: Picture
    kept: bool
    reason: str  # why it was dropped, or that the user kept it
    score: float
    box: Box
    is_set_aside: bool = False  # the classifier accepts it, but a filter or the user has the last word

    @property
    def shows_sense(self) -> bool:
        return self.kept or self.is_set_aside


@dataclass(frozen=True)
class Sense:
    """A visual sense with its cleaned pictures, the best first."""

    id: str
    name: str
    aliases: tuple[str, ...]
    members: tuple[Member, ...]

    @property
    def kept(self) -> tuple[Member, ...]:
        return tuple(member for member in self.members if member.kept)


@dataclass(frozen=True, eq=False)
class Selection:
    """The senses chosen from an analysis, with the user's corrections applied."""

    bags: tuple[Bag, ...]
    outcomes: tuple[QueryOutcome, ...]  # in the order of `QueryAnalysis.queries`
    placed: Mapping[str, str | None]  # by picture id, the sense that the user put it in, or None if they dropped it
    # By a correction's position in the log, the present names of its senses. One that is waiting is left out.
    applied: Mapping[int, tuple[str, ...]]
    explanation: str  # one or two plain sentences
    notes: tuple[str, ...] = ()  # on close calls
    ruled_out: tuple[Bag, ...] = ()  # the senses that the user's words rule out, which are trained on and then refused
    emptied: frozenset[str] = frozenset()  # the ids of the bags that were selected, but that cleaning left too small

    @property
    def absent(self) -> list[str]:
        """The senses that the lexicon gives the keyword and that these results lack."""
        lacking = (QueryStatus.UNMATCHED, QueryStatus.UNRELATED, QueryStatus.RARE, QueryStatus.EMPTY)
        return [each.query.text for each in self.outcomes if each.query.in_entry and each.status in lacking]


NONE_OF_THESE = "none of these"
