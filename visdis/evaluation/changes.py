"""Which senses arrived, left, grew or shrank between two searches. Senses are matched by how they look."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.stats import fisher_exact

from visdis.errors import VisdisError
from visdis.method import outliers
from visdis.method.distinguish import rho_matrix
from visdis.method.select import least_results
from visdis.method.similarity import Floats, Rows, centre, claims, common_part, unit
from visdis.model import Picture, Sense
from visdis.result import Result

KINDS = ("arrived", "left", "grew", "shrank", "steady")
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Change:
    """One look on both sides. A side has several senses where it splits the look, and none where it lacks it."""

    old: tuple[Sense, ...]
    new: tuple[Sense, ...]
    old_share: float  # of the keyword's results; on a side without the sense, of those that look like it
    new_share: float
    p: float  # the chance of such a difference from sampling alone (Fisher's exact test)

    @property
    def kind(self) -> str:
        # A sense on the edge of selection comes and goes with a picture or two, which is no news.
        if not self.old and self.old_share < self.new_share / 2:
            return "arrived"
        if not self.new and self.new_share < self.old_share / 2:
            return "left"
        if self.p >= SIGNIFICANCE:
            return "steady"
        return "grew" if self.new_share > self.old_share else "shrank"

    @property
    def names(self) -> list[str]:
        """The latest that it has."""
        return [sense.name for sense in self.new or self.old]

    def as_json(self) -> dict[str, Any]:
        senses = {"old": [sense.name for sense in self.old], "new": [sense.name for sense in self.new]}
        figures = {name: round(getattr(self, name), 4) for name in ("old_share", "new_share", "p")}
        return {"change": self.kind, **senses, **figures}


@dataclass(frozen=True)
class Changes:
    """In each kind, the largest move comes first."""

    arrived: tuple[Change, ...]
    left: tuple[Change, ...]
    grew: tuple[Change, ...]
    shrank: tuple[Change, ...]
    steady: tuple[Change, ...]

    @property
    def all(self) -> tuple[Change, ...]:
        return tuple(change for kind in KINDS for change in getattr(self, kind))

    def as_json(self) -> dict[str, Any]:
        names = {kind: [name for change in getattr(self, kind) for name in change.names] for kind in KINDS}
        return names | {"changes": [change.as_json() for change in self.all]}


def compare(old: Result, new: Result) -> Changes:
    """Two runs of a keyword with one backbone, at two times or from two sources."""
    if old.survey.model != new.survey.model:
        raise VisdisError("These searches were seen through different backbones. Run both with the same one.")
    sides = (old, new)
    senses = [(side, sense) for side, result in enumerate(sides) for sense in result.senses]
    if not senses:
        return Changes((), (), (), (), ())
    space = _Space(old, new)
    bags = [space.rows(_pictures(sides[side], sense)) for side, sense in senses]
    claimed = [space.claimed(result, bags) for result in sides]

    same = rho_matrix(space.vectors, bags, new.request.params.seed) < new.request.params.alpha
    for (i, (side, _)), (j, (other_side, other)) in product(enumerate(senses), repeat=2):
        same[i, j] = side != other_side and (
            same[i, j] or _holder(sides[other_side], claimed[other_side] == i) == other.name
        )

    changes = []
    count, looks = connected_components(same, directed=False)
    for members in (np.flatnonzero(looks == look) for look in range(count)):
        own = [tuple(senses[i][1] for i in members if senses[i][0] == side) for side in (0, 1)]
        shown = [_shown(sides[side], own[side], np.isin(claimed[side], members)) for side in (0, 1)]
        totals = [len(result.results) for result in sides]
        p = fisher_exact([[some, total - some] for some, total in zip(shown, totals, strict=True)]).pvalue
        changes.append(Change(own[0], own[1], shown[0] / max(totals[0], 1), shown[1] / max(totals[1], 1), float(p)))
    changes.sort(key=lambda change: -abs(change.new_share - change.old_share))
    return Changes(*(tuple(change for change in changes if change.kind == kind) for kind in KINDS))


class _Space:
    """Both surveys' pictures on one scale. Each survey's own vectors are centred on its own pictures."""

    def __init__(self, *results: Result) -> None:
        indexes = [result.survey.index for result in results]
        whole = {id: index.whole[row] for index in indexes for id, row in index.row.items()}
        self._row = {id: row for row, id in enumerate(whole)}
        vectors = np.array(list(whole.values()))
        self.vectors = unit(vectors - common_part(vectors[np.argsort(list(whole))]))  # by hash, so a fair sample

    def rows(self, pictures: Sequence[Picture]) -> Rows:
        return np.array(list(dict.fromkeys(self._row[picture.id] for picture in pictures)), dtype=np.intp)

    def claimed(self, result: Result, bags: Sequence[Rows]) -> Rows:
        """For each of the keyword's results, the bag of either side that it looks most like, or -1 for none."""
        vectors = self.vectors[[self._row[verdict.picture.id] for verdict in result.results]]
        close = outliers.closeness(vectors, outliers.fit(self.vectors, bags)) >= result.request.params.strictness
        cosines: Floats = vectors @ np.array([centre(self.vectors[bag])[0] for bag in bags]).T
        return claims(np.where(close, cosines, -1).T, 0)


def _pictures(result: Result, sense: Sense) -> list[Picture]:
    """Its clean pictures, less those collected after the survey."""
    surveyed = [member for member in sense.members if member.picture.id in result.survey.index.row]
    return [member.picture for member in [member for member in surveyed if member.kept] or surveyed]


def _holder(result: Result, alike: np.ndarray) -> str | None:
    """The sense that holds most of these results, if they are enough for a sense. It is that look, or a wider one."""
    held = Counter(verdict.sense for verdict, chosen in zip(result.results, alike, strict=True) if chosen)
    name, count = max(held.items(), key=lambda pair: pair[1], default=(None, 0))
    return name if count >= least_results(result.survey.evidence, result.request.params) else None


def _shown(result: Result, senses: Sequence[Sense], alike: np.ndarray) -> int:
    """How many results a look has: those of its senses, or failing any, those that are like it."""
    names = {sense.name for sense in senses}
    return sum(verdict.sense in names for verdict in result.results) if names else int(alike.sum())
