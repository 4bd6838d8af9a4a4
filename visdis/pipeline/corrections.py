"""The user's corrections, applied to whatever was selected.

A correction names a sense by any of its queries and a picture by its content, so it outlives a change of
parameters. One whose sense or picture is absent waits until it is back.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from visdis.types import Bag, Correction, Edit, Picture


def correct_senses(bags: Sequence[Bag], corrections: Iterable[Correction]) -> list[Bag]:
    """Rename, merge and drop, in the order they were made."""
    bags = list(bags)
    for correction in corrections:
        if (bag := _holding(bags, correction.target)) is None:
            continue
        if correction.edit == Edit.RENAME and correction.value not in (other.name for other in bags):
            bags[bags.index(bag)] = replace(bag, name=correction.value)
        elif correction.edit == Edit.DROP_SENSE:
            bags.remove(bag)
        elif correction.edit == Edit.MERGE and (home := _holding(bags, correction.value)) and home != bag:
            pictures = unique((*home.pictures, *bag.pictures))
            bags[bags.index(home)] = replace(home, aliases=(*home.aliases, *bag.queries), pictures=pictures)
            bags.remove(bag)
    return bags


def placements(bags: Sequence[Bag], corrections: Iterable[Correction]) -> dict[str, str | None]:
    """By picture id, the name of the sense that the user last put it in, or None if they dropped it."""
    placed: dict[str, str | None] = {}
    for correction in corrections:
        if correction.edit == Edit.DROP_PICTURE:
            placed[correction.target] = None
        elif correction.edit == Edit.PLACE and (bag := _holding(bags, correction.value)):
            placed[correction.target] = bag.name
    return placed


def correct_pictures(bags: Sequence[Bag], pool: Mapping[str, Picture], corrections: Iterable[Correction]) -> list[Bag]:
    """Move pictures of `pool` to the sense that the user chose. Dropped ones stay, to be shown with that reason."""
    homes = {id: name for id, name in placements(bags, corrections).items() if name and id in pool}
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


def _holding(bags: Sequence[Bag], query: str) -> Bag | None:
    return next((bag for bag in bags if query in bag.queries), None)
