"""Which senses arrived, left, grew or shrank between two searches. Senses are matched by how they look."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.stats import fisher_exact

from visdis.errors import VisdisError
from visdis.model import clean
from visdis.model.arrays import Rows
from visdis.model.match import least_results
from visdis.model.similarity import common_part, unit
from visdis.model.svm import rho_matrix
from visdis.model.weights import fitted
from visdis.types import Picture, Result, Sense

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
    if len({tuple(each.analysis.model.split("|")[:2]) for each in (old, new)}) > 1:  # the precision may differ
        raise VisdisError("These searches were seen through different backbones. Run both with the same one.")
    if not old.senses and not new.senses:
        return Changes((), (), (), (), ())
    space = _Space(old, new)
    bags = [space.rows(_pictures(result, sense)) for result in (old, new) for sense in result.senses]
    before = _Side(old, np.arange(len(old.senses)), space.claimed(old, bags))
    after = _Side(new, np.arange(len(old.senses), len(bags)), space.claimed(new, bags))
    synonyms = rho_matrix(space.vectors, bags, new.request.params.seed) < new.request.params.alpha
    same = np.zeros_like(synonyms)
    for side, other in ((before, after), (after, before)):
        for bag in side.bags:
            same[bag, other.bags] = synonyms[bag, other.bags] | other.holding(bag)
    count, looks = connected_components(same, directed=False)
    changes = [_change(before, after, np.flatnonzero(looks == look)) for look in range(count)]
    changes.sort(key=lambda change: -abs(change.new_share - change.old_share))
    return Changes(*(tuple(change for change in changes if change.kind == kind) for kind in KINDS))


@dataclass(frozen=True)
class _Side:
    """One search. Bags are numbered through both sides' senses, and a look is a set of bags."""

    result: Result
    bags: Rows  # those of its own senses
    claimed: Rows  # for each of the keyword's results, the bag that it looks most like, or -1

    def holding(self, bag: int) -> NDArray[np.bool_]:
        """Which of its senses hold enough results like that bag to make a sense: so the same look, or a wider one."""
        held = Counter(v.sense for v, claim in zip(self.result.results, self.claimed, strict=True) if claim == bag)
        least = max(least_results(len(self.claimed), self.result.request.params), held.total() / 2)
        return np.array([held[name] >= least for name in self.result.names], dtype=bool)

    def senses(self, look: Rows) -> tuple[Sense, ...]:
        return tuple(sense for sense, bag in zip(self.result.senses, self.bags, strict=True) if bag in look)

    def counts(self, look: Rows) -> tuple[int, int]:
        """Results with the look, and without: those of its senses or, failing any, those that are like it."""
        names = {sense.name for sense in self.senses(look)}
        shown = [v.sense in names for v in self.result.results] if names else np.isin(self.claimed, look).tolist()
        return sum(shown), len(shown) - sum(shown)


def _change(before: _Side, after: _Side, look: Rows) -> Change:
    counts = before.counts(look), after.counts(look)
    old_share, new_share = (some / max(some + rest, 1) for some, rest in counts)
    return Change(before.senses(look), after.senses(look), old_share, new_share, float(fisher_exact(counts).pvalue))


class _Space:
    """Both analyses' pictures on one scale. Each analysis's own vectors are centred on its own pictures."""

    def __init__(self, *results: Result) -> None:
        indexes = [result.analysis.index for result in results]
        whole = {id: index.whole[row] for index in indexes for id, row in index.row.items()}
        self._row = {id: row for row, id in enumerate(whole)}
        vectors = np.array(list(whole.values()))
        self.vectors = unit(vectors - common_part(vectors[np.argsort(list(whole))]))  # by hash, so a fair sample

    def rows(self, pictures: Sequence[Picture]) -> Rows:
        return np.array(list(dict.fromkeys(self._row[picture.id] for picture in pictures)), dtype=np.intp)

    def claimed(self, result: Result, bags: Sequence[Rows]) -> Rows:
        """For each of the keyword's results, the bag of either side that it looks most like, or -1 for none."""
        vectors = self.vectors[[self._row[prediction.picture.id] for prediction in result.results]]
        odds = clean.log_odds(clean.describe(self.vectors, None, bags, bags, None), vectors, None, fitted())
        return np.where(odds.max(axis=1) > 0, odds.argmax(axis=1), -1)


def _pictures(result: Result, sense: Sense) -> list[Picture]:
    """Its clean pictures, less those collected after the analysis."""
    analysed = [member for member in sense.members if member.picture.id in result.analysis.index.row]
    return [member.picture for member in [member for member in analysed if member.kept] or analysed]
