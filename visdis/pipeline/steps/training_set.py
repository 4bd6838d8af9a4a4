"""The bags as a training set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from visdis.corpus.text import spread
from visdis.model.arrays import Floats, Rows
from visdis.model.similarity import centre
from visdis.store.memo import step_key
from visdis.types import Bag, Picture, QueryAnalysis


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Every bag's pictures, noise and all, less those that the user dropped."""

    analysis: QueryAnalysis
    names: tuple[str, ...]
    rows: Rows  # of the corpus. A "position" is an index into these
    senses: Rows  # each row's class: a bag, or one of the senses that the user merged into a bag
    owners: Rows  # each class's bag
    given: Rows  # the rows of the pictures that the user put in a sense

    @classmethod
    def of(cls, analysis: QueryAnalysis, bags: Sequence[Bag], placed: Mapping[str, str | None]) -> "TrainingSet":
        """Return the training set of some bags. `placed` says where the user put a picture, by its id."""
        classes = []
        placed_pictures = []
        for owner, bag in enumerate(bags):
            placed_pictures += [picture for picture in bag.pictures if placed.get(picture.id)]
            for pictures in _pictures_by_class(bag, placed):
                classes.append((np.sort(analysis.index.rows(pictures)), owner))
        # An order that no name and no merging changes, so that neither changes what is learned.
        classes.sort(key=lambda each: each[0].tolist())
        rows, owners = zip(*classes, strict=True)
        senses = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        given = analysis.index.rows(placed_pictures)
        names = tuple(bag.name for bag in bags)
        return cls(analysis, names, np.concatenate(rows), senses, np.array(owners), given)

    @property
    def ids(self) -> list[str]:
        """The pictures' ids."""
        return self.analysis.index.ids(self.rows)

    @property
    def classes(self) -> list[Rows]:
        """The positions of each class."""
        return [np.flatnonzero(self.senses == number) for number in range(len(self.owners))]

    @property
    def vectors(self) -> Floats:
        """The backbone's embeddings of the pictures."""
        return self.analysis.corpus.visual[self.rows]

    @property
    def exemplars(self) -> list[Rows]:
        """The surest positions of each class: those that a query won, those given, and its central half."""
        is_sure = np.isin(self.rows, np.r_[self.analysis.exemplars, self.given])
        vectors = self.vectors
        exemplars = []
        for positions in self.classes:
            _, cosines = centre(vectors[positions])
            central = positions[cosines >= np.median(cosines)]
            exemplars.append(np.union1d(positions[is_sure[positions]], spread(central)))
        return exemplars

    def key(self, step: str, *inputs: Any) -> str:
        """Return the store's key for a step that learns from this set and from these other inputs."""
        return step_key(step, self.analysis.model, self.ids, self.senses, *inputs)


def _pictures_by_class(bag: Bag, placed: Mapping[str, str | None]) -> list[list[Picture]]:
    """Return a bag's pictures as one class, or as one for each sense that was merged into it."""
    not_dropped = [picture for picture in bag.pictures if placed.get(picture.id, bag.name)]
    pictures = not_dropped or list(bag.pictures)
    if not bag.parts:
        return [pictures] if pictures else []
    first_ids, *later_parts = bag.parts
    only_in_later = frozenset[str]().union(*later_parts) - first_ids
    classes = [[picture for picture in pictures if picture.id not in only_in_later]]
    for ids in later_parts:
        classes.append([picture for picture in pictures if picture.id in ids])
    return [some for some in classes if some]
