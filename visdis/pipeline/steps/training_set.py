"""The bags as a training set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from visdis.corpus.text import spread
from visdis.model.arrays import Floats, Rows
from visdis.model.similarity import centre
from visdis.store.memo import step_key
from visdis.types import Bag, QueryAnalysis


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Every bag's pictures, noise and all, less those that the user dropped."""

    analysis: QueryAnalysis
    names: tuple[str, ...]
    rows: Rows
    senses: Rows  # each row's class: a bag, or one of the senses that the user merged into a bag
    owners: Rows  # each class's bag
    given: Rows  # the pictures that the user put in a sense

    @classmethod
    def of(cls, analysis: QueryAnalysis, bags: Sequence[Bag], placed: Mapping[str, str | None]) -> "TrainingSet":
        classes = []
        for owner, bag in enumerate(bags):
            pictures = [p for p in bag.pictures if placed.get(p.id, bag.name)] or bag.pictures
            later = frozenset[str]().union(*bag.parts[1:]) - (bag.parts[0] if bag.parts else frozenset())
            parts = [
                [p for p in pictures if p.id not in later],
                *([p for p in pictures if p.id in part] for part in bag.parts[1:]),
            ]
            classes += [(np.sort(analysis.index.rows(part)), owner) for part in parts if part]
        # An order that no name and no merging changes, so that neither changes what is learned.
        classes.sort(key=lambda each: each[0].tolist())
        rows, owners = zip(*classes, strict=True)
        senses = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        given = analysis.index.rows(picture for bag in bags for picture in bag.pictures if placed.get(picture.id))
        names = tuple(bag.name for bag in bags)
        return cls(analysis, names, np.concatenate(rows), senses, np.array(owners), given)

    @property
    def ids(self) -> list[str]:
        return self.analysis.index.ids(self.rows)

    @property
    def classes(self) -> list[Rows]:
        """Each one's places in `rows`."""
        return [np.flatnonzero(self.senses == number) for number in range(len(self.owners))]

    @property
    def vectors(self) -> Floats:
        return self.analysis.corpus.visual[self.rows]

    @property
    def exemplars(self) -> list[Rows]:
        """For each class, its surest places in `rows`: those that a query won, those given, and its central half."""
        is_sure, vectors, found = np.isin(self.rows, np.r_[self.analysis.exemplars, self.given]), self.vectors, []
        for places in self.classes:
            cosines = centre(vectors[places])[1]
            found.append(np.union1d(places[is_sure[places]], spread(places[cosines >= np.median(cosines)])))
        return found

    def key(self, step: str, *inputs: Any) -> str:
        """For a step that learns from these examples."""
        return step_key(step, self.analysis.model, self.ids, self.senses, *inputs)
