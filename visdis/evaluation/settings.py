"""How the senses of two settings of one search relate. They are matched by the pictures that they share."""

from collections.abc import Sequence
from dataclasses import dataclass

from visdis.types import Bag


@dataclass(frozen=True)
class Relation:
    old: tuple[Bag, ...]
    new: tuple[Bag, ...]

    @property
    def kind(self) -> str:
        if not (self.old and self.new):
            return "went" if self.old else "came"
        if len(self.old) == len(self.new):
            return "same" if len(self.old) == 1 else "regrouped"
        return "merged" if len(self.old) > len(self.new) else "split"


def relate(old: Sequence[Bag], new: Sequence[Bag]) -> list[Relation]:
    """Every bag is in one relation. Those that changed come first."""
    relations = [Relation((bag,), ()) for bag in old]
    for bag in new:
        linked = [each for each in relations if any(shared(bag, other) > 0.5 for other in each.old)]
        relations = [each for each in relations if not any(each is other for other in linked)]
        relations.append(
            Relation(sum((each.old for each in linked), ()), (*sum((each.new for each in linked), ()), bag))
        )
    return sorted(relations, key=lambda each: each.kind == "same")


def shared(first: Bag, second: Bag) -> float:
    """The share of the smaller bag's pictures that is in the other, or 1 if they have a searched query in common."""
    if set(first.searched) & set(second.searched):
        return 1.0
    ids = [{picture.id for picture in bag.pictures} for bag in (first, second)]
    return len(ids[0] & ids[1]) / max(min(map(len, ids)), 1)
