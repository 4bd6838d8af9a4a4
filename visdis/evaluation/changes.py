"""Finds which senses arrived, left, grew or shrank between two searches.

Senses are matched by their pictures and not by their names. The senses of both searches are numbered in one sequence,
the old ones first, and those that match form a group. Each group is one `Change`.
"""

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
from visdis.model.match import min_results
from visdis.model.similarity import common_part, unit
from visdis.model.svm import rho_matrix
from visdis.model.weights import fitted
from visdis.types import Picture, Result, Sense

KINDS = ("arrived", "left", "grew", "shrank", "steady")
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Change:
    """A group of matching senses. A search has several of them if it splits the sense, and none if it lacks it."""

    old: tuple[Sense, ...]
    new: tuple[Sense, ...]
    old_share: float  # of the keyword's results. In a search without the sense, those that resemble it count
    new_share: float
    p: float  # the chance of such a difference from sampling alone (Fisher's exact test)

    @property
    def kind(self) -> str:
        """Return one of KINDS."""
        # A borderline sense is selected or not by a picture or two, so its share must also have doubled or halved.
        if not self.old and self.old_share < self.new_share / 2:
            return "arrived"
        if not self.new and self.new_share < self.old_share / 2:
            return "left"
        if self.p >= SIGNIFICANCE:
            return "steady"
        return "grew" if self.new_share > self.old_share else "shrank"

    @property
    def names(self) -> list[str]:
        """Return the names of the new senses, or those of the old ones if the sense has left."""
        return [sense.name for sense in self.new or self.old]

    def as_json(self) -> dict[str, Any]:
        return {
            "change": self.kind,
            "old": [sense.name for sense in self.old],
            "new": [sense.name for sense in self.new],
            "old_share": round(self.old_share, 4),
            "new_share": round(self.new_share, 4),
            "p": round(self.p, 4),
        }


@dataclass(frozen=True)
class Changes:
    """The changes by kind. Within each kind, the largest change of share comes first."""

    arrived: tuple[Change, ...]
    left: tuple[Change, ...]
    grew: tuple[Change, ...]
    shrank: tuple[Change, ...]
    steady: tuple[Change, ...]

    @property
    def all(self) -> tuple[Change, ...]:
        return self.arrived + self.left + self.grew + self.shrank + self.steady

    def as_json(self) -> dict[str, Any]:
        report: dict[str, Any] = {kind: [] for kind in KINDS}
        for change in self.all:
            report[change.kind] += change.names
        report["changes"] = [change.as_json() for change in self.all]
        return report


def compare(old: Result, new: Result) -> Changes:
    """Compare two runs of a keyword, from two times or two sources. They must have the same backbone."""
    if _backbone(old) != _backbone(new):
        raise VisdisError("These searches were embedded with different backbones. Run both with the same one.")
    if not old.senses and not new.senses:
        return Changes((), (), (), (), ())
    space = _SharedEmbeddings(old, new)
    bags = []
    for result in (old, new):
        for sense in result.senses:
            bags.append(space.rows(_clean_pictures(result, sense)))
    before = _Search(old, np.arange(len(old.senses)), space.nearest_bags(old, bags))
    after = _Search(new, np.arange(len(old.senses), len(bags)), space.nearest_bags(new, bags))

    params = new.request.params
    synonyms = rho_matrix(space.vectors, bags, params.seed) < params.alpha
    matches = np.zeros_like(synonyms)
    for search, other in ((before, after), (after, before)):
        for bag in search.bags:
            matches[bag, other.bags] = synonyms[bag, other.bags] | other.senses_containing(bag)
    group_count, group_of_bag = connected_components(matches, directed=False)

    changes = []
    for group in range(group_count):
        changes.append(_change(before, after, np.flatnonzero(group_of_bag == group)))
    changes.sort(key=lambda change: -abs(change.new_share - change.old_share))
    by_kind = {}
    for kind in KINDS:
        by_kind[kind] = tuple(change for change in changes if change.kind == kind)
    return Changes(**by_kind)


def _backbone(result: Result) -> list[str]:
    """Return the architecture and the revision from the encoder's key. Its precision may differ between runs."""
    return result.analysis.model.split("|")[:2]


@dataclass(frozen=True)
class _Search:
    """One of the two searches."""

    result: Result
    bags: Rows  # the numbers of its own senses
    nearest_bags: Rows  # for each of the keyword's results, the most similar sense of either search, or -1

    def senses_containing(self, bag: int) -> NDArray[np.bool_]:
        """Return which of its senses hold most of the results that resemble that bag, and enough to make a sense."""
        counts: Counter[str | None] = Counter()
        for prediction, nearest in zip(self.result.results, self.nearest_bags, strict=True):
            if nearest == bag:
                counts[prediction.sense] += 1
        min_for_a_sense = min_results(len(self.nearest_bags), self.result.request.params)
        min_count = max(min_for_a_sense, counts.total() / 2)
        return np.array([counts[name] >= min_count for name in self.result.names], dtype=bool)

    def senses(self, group: Rows) -> tuple[Sense, ...]:
        """Return its senses that are in the group."""
        return tuple(sense for sense, bag in zip(self.result.senses, self.bags, strict=True) if bag in group)

    def counts(self, group: Rows) -> tuple[int, int]:
        """Return how many of its results are in the group, and how many are not."""
        names = {sense.name for sense in self.senses(group)}
        if names:
            inside = sum(prediction.sense in names for prediction in self.result.results)
        else:  # this search did not select the sense, but may have results that resemble it
            inside = int(np.isin(self.nearest_bags, group).sum())
        return inside, len(self.result.results) - inside


def _change(before: _Search, after: _Search, group: Rows) -> Change:
    old_counts = before.counts(group)
    new_counts = after.counts(group)
    return Change(
        old=before.senses(group),
        new=after.senses(group),
        old_share=old_counts[0] / max(sum(old_counts), 1),
        new_share=new_counts[0] / max(sum(new_counts), 1),
        p=float(fisher_exact([old_counts, new_counts]).pvalue),
    )


class _SharedEmbeddings:
    """The embeddings of both searches, centred together. Each analysis centres its own on only its own pictures."""

    def __init__(self, *results: Result) -> None:
        embedding_by_id = {}
        for result in results:
            index = result.analysis.index
            for id, row in index.row.items():
                embedding_by_id[id] = index.whole[row]
        self._row = {id: row for row, id in enumerate(embedding_by_id)}
        vectors = np.array(list(embedding_by_id.values()))
        by_id = np.argsort(list(embedding_by_id))  # ids are hashes, so this order favours neither search
        self.vectors = unit(vectors - common_part(vectors[by_id]))

    def rows(self, pictures: Sequence[Picture]) -> Rows:
        """Return the pictures' rows of `vectors`, without repeats."""
        rows = dict.fromkeys(self._row[picture.id] for picture in pictures)
        return np.array(list(rows), dtype=np.intp)

    def nearest_bags(self, result: Result, bags: Sequence[Rows]) -> Rows:
        """Return, for each of the keyword's results, the bag that it most likely belongs to, or -1 for none."""
        rows = [self._row[prediction.picture.id] for prediction in result.results]
        classes = clean.describe(self.vectors, None, bags, bags, None)
        odds = clean.log_odds(classes, self.vectors[rows], None, fitted())
        return np.where(odds.max(axis=1) > 0, odds.argmax(axis=1), -1)


def _clean_pictures(result: Result, sense: Sense) -> list[Picture]:
    """Return the sense's kept pictures, or all if none is kept. Those collected after the analysis are left out."""
    analysed = [member for member in sense.members if member.picture.id in result.analysis.index.row]
    kept = [member for member in analysed if member.kept]
    return [member.picture for member in kept or analysed]
