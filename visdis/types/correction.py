"""What the user decides against the method."""

from dataclasses import dataclass, field
from enum import StrEnum


class Edit(StrEnum):
    """The kinds of correction, with each one's target and value. These strings are stored."""

    RENAME = "rename"  # a sense; the new name
    MERGE = "merge"  # a sense; the sense that takes it in
    DROP_SENSE = "drop sense"  # a sense
    SPLIT = "split"  # a subcluster, which becomes a sense
    FORCE = "force"  # a query
    PLACE = "place"  # a picture's id; the sense to keep it in or move it to
    DROP_PICTURE = "drop picture"  # a picture's id
    GATHER = "gather"  # the name of a new sense; the ids of its pictures, with spaces between
    LABEL = "label"  # a picture's id; its true sense, for evaluation only


@dataclass(frozen=True)
class Anchor:
    """What a sense was made of when the user corrected it, by which it is found again under any setting."""

    queries: tuple[str, ...]
    pictures: tuple[str, ...] = ()  # prefixes of the ids of its results
    others: tuple[str, ...] = ()  # the queries of the other senses of that moment


@dataclass(frozen=True)
class Correction:
    """One decision of the user's, which outranks the method's."""

    edit: Edit
    target: str
    value: str = ""
    id: int = 0  # set by the store
    anchors: tuple[Anchor, ...] = ()  # one for each sense that it names; none in a store of format 1
    action: str = field(default="", compare=False)  # set by the store, and the same for those made together

    @property
    def senses(self) -> list[str]:
        """The names that the senses which it is about had when it was made."""
        if self.edit == Edit.MERGE:
            return [self.target, self.value]
        if self.edit == Edit.PLACE:
            return [self.value]
        if self.edit in (Edit.RENAME, Edit.DROP_SENSE, Edit.SPLIT):
            return [self.target]
        return []

    @property
    def pictures(self) -> list[str]:
        """The ids of the pictures that it is about."""
        if self.edit == Edit.GATHER:
            return self.value.split()
        return [self.target] if self.edit in (Edit.PLACE, Edit.DROP_PICTURE, Edit.LABEL) else []
