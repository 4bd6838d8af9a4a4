"""Relates the senses that two settings select from one search, by the pictures that they share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from visdis.types import Bag


@dataclass(frozen=True)
class Relation:
    """A group of senses under the old setting, and what became of them under the new one."""

    old: tuple[Bag, ...]
    new: tuple[Bag, ...]

    @property
    def kind(self) -> str:
        if not self.old:
            return "came"
        if not self.new:
            return "went"
        if len(self.old) > len(self.new):
            return "merged"
        if len(self.old) < len(self.new):
            return "split"
        if len(self.old) > 1:
            return "regrouped"
        return "same" if self.old[0].name == self.new[0].name else "renamed"


def relate(old: Sequence[Bag], new: Sequence[Bag]) -> list[Relation]:
    """Return relations that hold every bag once, with those that changed first.

    Senses of one setting may share pictures, so each is linked only to its closest sense of the other setting.
    """
    bags = [*old, *new]
    picture_ids = list(map(_picture_ids, bags))
    old_indices = range(len(old))
    new_indices = range(len(old), len(bags))
    links = np.zeros((len(bags), len(bags)), bool)
    for indices, others in ((old_indices, new_indices), (new_indices, old_indices)):
        for index in indices:
            closest = _closest(picture_ids, index, others)
            if closest is not None:
                links[index, closest] = True
    group_count, group_of_bag = connected_components(links, directed=False)
    relations = []
    for group in range(group_count):
        old_bags = tuple(bags[index] for index in old_indices if group_of_bag[index] == group)
        new_bags = tuple(bags[index] for index in new_indices if group_of_bag[index] == group)
        relations.append(Relation(old_bags, new_bags))
    return sorted(relations, key=lambda relation: relation.kind == "same")


def _picture_ids(bag: Bag) -> set[str]:
    return {picture.id for picture in bag.pictures}


def _closest(picture_ids: Sequence[set[str]], index: int, others: range) -> int | None:
    """Return the other bag of highest Jaccard similarity, among those that share over half of the smaller bag."""
    own = picture_ids[index]
    jaccard = {}
    for other in others:
        shared = len(own & picture_ids[other])
        if 2 * shared > min(len(own), len(picture_ids[other])):
            jaccard[other] = shared / len(own | picture_ids[other])
    return max(jaccard, key=jaccard.__getitem__, default=None)
