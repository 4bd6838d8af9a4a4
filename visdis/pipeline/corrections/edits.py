"""Turns what a user does to the present senses into corrections to store, and moves the pictures that they name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from visdis.errors import VisdisError
from visdis.model.naming import first_free
from visdis.pipeline.corrections.replay import anchor_of
from visdis.types import NONE_OF_THESE, Anchor, Bag, Correction, Edit, Picture, QueryAnalysis, Selection, tidy


def anchored(selection: Selection, correction: Correction) -> Correction:
    """Return a correction that names senses by their present names with their anchors, ready to be stored."""
    if correction.edit == Edit.MERGE and correction.target == correction.value:
        raise VisdisError(f"{correction.target} cannot be merged into itself. Choose another sense.")
    anchors = {bag.name: bag.anchor for bag in selection.bags}
    return replace(correction, anchors=tuple(anchors[name] for name in correction.senses))


def splitting(analysis: QueryAnalysis, name: str, queries: Sequence[str]) -> Correction:
    """Return the correction that makes a sense of some queries, such as those of a subcluster."""
    return Correction(Edit.SPLIT, name, anchors=(anchor_of(analysis, queries, ()),))


def placing(selection: Selection, ids: Sequence[str], name: str) -> list[Correction]:
    """Return the corrections that put pictures in a sense, which is made if none has that name.

    A new sense enters the analysis as a group, so that every other correction works on it too.
    """
    for bag in selection.bags:
        if bag.name.casefold() == tidy(name).casefold():
            return [Correction(Edit.PLACE, id, bag.name, anchors=(bag.anchor,)) for id in ids]
    name = _checked_name(name)
    # An earlier sense that was made under this name may have been renamed or dropped, and stays another sense.
    taken = [outcome.query.text for outcome in selection.outcomes]
    text = first_free([f"{name} (your choice)"], taken)
    return [Correction(Edit.GATHER, name, " ".join(ids), anchors=(Anchor((text,)),))]


def renaming(selection: Selection, old: str, new: str) -> Correction:
    """Return the correction that renames a sense, or raise VisdisError if the name cannot be used."""
    new = _checked_name(new)
    taken = {bag.name.casefold() for bag in selection.bags if bag.name != old}
    if new.casefold() in taken:
        raise VisdisError(f"There is a sense named {new} already. Merge the two instead.")
    return anchored(selection, Correction(Edit.RENAME, old, new))


def correct_pictures(bags: Sequence[Bag], pool: Mapping[str, Picture], placed: Mapping[str, str | None]) -> list[Bag]:
    """Move pictures of `pool` to the sense that the user chose. Dropped ones stay, to be shown with that reason."""
    destinations = {id: name for id, name in placed.items() if name and id in pool}
    corrected = []
    for bag in bags:
        staying = [picture for picture in bag.pictures if destinations.get(picture.id, bag.name) == bag.name]
        staying_ids = {picture.id for picture in staying}
        arriving = []
        for id, name in destinations.items():
            if name == bag.name and id not in staying_ids:
                arriving.append(pool[id])
        corrected.append(replace(bag, pictures=(*staying, *arriving)))
    return corrected


def _checked_name(name: str) -> str:
    name = tidy(name)
    if not name:
        raise VisdisError("A sense needs a name.")
    if name.casefold() == NONE_OF_THESE:
        raise VisdisError("“None of these” stands for the pictures of no sense. Drop them instead.")
    return name
