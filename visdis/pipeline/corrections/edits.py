"""Turns what a user does to the present senses into corrections to store, and moves the pictures that they name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from visdis.errors import VisdisError
from visdis.pipeline.corrections.recall import senses_named
from visdis.pipeline.corrections.replay import anchor_of
from visdis.types import NONE_OF_THESE, Anchor, Bag, Correction, Edit, Picture, QueryAnalysis, Selection, tidy


def anchored(selection: Selection, correction: Correction) -> Correction:
    """A correction that calls senses by their present names, made ready to be stored."""
    if correction.edit == Edit.MERGE and correction.target == correction.value:
        raise VisdisError(f"{correction.target} cannot be merged into itself. Choose another sense.")
    anchors = {bag.name: bag.anchor for bag in selection.bags}
    return replace(correction, anchors=tuple(anchors[name] for name in senses_named(correction)))


def splitting(analysis: QueryAnalysis, name: str, queries: Sequence[str]) -> Correction:
    """Makes a sense of some queries, such as those of a look."""
    return Correction(Edit.SPLIT, name, anchors=(anchor_of(analysis, queries, ()),))


def placing(selection: Selection, ids: Sequence[str], name: str) -> list[Correction]:
    """Puts pictures in a sense, which is made if none has that name.

    A new one enters the analysis as a group, so that every other correction works on it too.
    """
    if home := next((bag.name for bag in selection.bags if bag.name.casefold() == tidy(name).casefold()), None):
        first = anchored(selection, Correction(Edit.PLACE, "", home))
        return [replace(first, target=id) for id in ids]
    name = _usable(name)
    return [Correction(Edit.GATHER, name, " ".join(ids), anchors=(Anchor((f"{name} (your choice)",)),))]


def renaming(selection: Selection, old: str, new: str) -> Correction:
    new = _usable(new)
    if new.casefold() in (bag.name.casefold() for bag in selection.bags if bag.name != old):
        raise VisdisError(f"There is a sense named {new} already. Merge the two instead.")
    return anchored(selection, Correction(Edit.RENAME, old, new))


def _usable(name: str) -> str:
    if not (name := tidy(name)):
        raise VisdisError("A sense needs a name.")
    if name.casefold() == NONE_OF_THESE:
        raise VisdisError("“None of these” stands for the pictures of no sense. Drop them instead.")
    return name


def correct_pictures(bags: Sequence[Bag], pool: Mapping[str, Picture], placed: Mapping[str, str | None]) -> list[Bag]:
    """Move pictures of `pool` to the sense that the user chose. Dropped ones stay, to be shown with that reason."""
    homes = {id: name for id, name in placed.items() if name and id in pool}
    corrected = []
    for bag in bags:
        staying = [picture for picture in bag.pictures if homes.get(picture.id, bag.name) == bag.name]
        here = {picture.id for picture in staying}
        arriving = [pool[id] for id, name in homes.items() if name == bag.name and id not in here]
        corrected.append(replace(bag, pictures=(*staying, *arriving)))
    return corrected


def unique(pictures: Iterable[Picture]) -> tuple[Picture, ...]:
    """Each location once. Copies at other locations stay, to be listed as duplicates."""
    first: dict[str, Picture] = {}
    for picture in pictures:
        first.setdefault(picture.hit.location, picture)
    return tuple(first.values())
