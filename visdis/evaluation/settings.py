"""How the senses of two settings of one search relate. They are matched by the pictures that they share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from visdis.types import Bag


@dataclass(frozen=True)
class Relation:
    old: tuple[Bag, ...]
    new: tuple[Bag, ...]

    @property
    def kind(self) -> str:
        if not (self.old and self.new):
            return "went" if self.old else "came"
        if len(self.old) != len(self.new):
            return "merged" if len(self.old) > len(self.new) else "split"
        if len(self.old) > 1:
            return "regrouped"
        return "same" if self.old[0].name == self.new[0].name else "renamed"


def relate(old: Sequence[Bag], new: Sequence[Bag]) -> list[Relation]:
    """Every bag is in one relation. Those that changed come first.

    Senses of one setting may share pictures, so each is tied only to its closest on the other side.
    """
    ids = [{picture.id for picture in bag.pictures} for bag in (*old, *new)]
    olds, news = range(len(old)), range(len(old), len(ids))
    ties = np.zeros((len(ids), len(ids)), bool)
    for place, own in enumerate(ids):
        likeness = {at: len(own & ids[at]) / len(own | ids[at]) for at in (news if place in olds else olds)}
        near = [at for at in likeness if 2 * len(own & ids[at]) > min(len(own), len(ids[at]))]
        if near:
            ties[place, max(near, key=likeness.__getitem__)] = True
    count, group = connected_components(ties, directed=False)
    relations = (
        Relation(
            tuple(old[at] for at in olds if group[at] == number),
            tuple(new[at - len(old)] for at in news if group[at] == number),
        )
        for number in range(count)
    )
    return sorted(relations, key=lambda each: each.kind == "same")
