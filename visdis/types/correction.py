"""What the user decides against the method."""

from dataclasses import dataclass
from enum import StrEnum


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
