"""The tree of a keyword's results: its leaves are candidates that no text offers, and queries find a home on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from visdis.model import discover, match
from visdis.model.arrays import Floats, Rows
from visdis.model.names import ranked_names
from visdis.model.select import FEWEST
from visdis.model.similarity import centre
from visdis.model.tree import Branch, home_of
from visdis.model.weights import fitted
from visdis.pipeline.steps.meaning import spread
from visdis.pipeline.steps.names import first_free
from visdis.types import Index, Meanings, Picture, Query

GROUPS = "the results' meaning"  # the origin of such a candidate


@dataclass(frozen=True, eq=False)
class Grouping:
    index: Index
    vectors: Floats
    results: Sequence[Picture]
    meanings: Meanings | None
    tree: Branch | None  # with every result that belongs to a leaf
    exemplars: Rows  # the results that it was grown from, less the junk
    leaves: Rows  # for each row of the index, its place in `tree.leaves`, or -1

    def home_of(self, bag: Rows, threshold: float) -> Branch | None:
        """None unless the results show what most of a query's pictures do."""
        if (
            self.tree
            and np.mean(self.leaves[bag] >= 0) >= 0.5
            and match.is_shown(self.vectors, bag, self.tree.rows, threshold)
        ):
            return home_of(self.tree, self.leaves[bag])
        return None

    def as_queries(self, searched: Sequence[Query], probes: int, threshold: float) -> list[tuple[Query, Branch]]:
        """Each leaf under a name of its own. Without meaning there are no names, and so none."""
        if not (self.tree and self.meanings):
            return []
        phrases, leaves, index = self.meanings.phrases, self.tree.leaves, self.index
        scores = [self.meanings.scores_of(leaf.rows) for leaf in leaves]
        profiles, taken, found = np.array([some.mean(axis=0) for some in scores]), {q.text for q in searched}, []
        for place, leaf in enumerate(leaves):
            names = ranked_names(phrases, scores[place], np.delete(profiles, place, 0), fitted(), len(taken) + 1)
            taken.add(name := first_free(names, taken))
            held = (picture for picture in self.results if self.leaves[index.row[picture.id]] == place)
            typical = leaf.rows[np.argsort(-centre(self.vectors[leaf.rows])[1], kind="stable")[:probes]]
            theta = int(match.matches(self.vectors, typical, index.rows(self.results), threshold).sum())
            pictures = tuple(replace(picture, query=phrases.texts[0]) for picture in held)
            query = Query(name, (GROUPS,), theta, tuple(index.pictures[row] for row in typical), pictures, group=place)
            found.append((query, leaf))
        return found


def pictures_of(
    index: Index, vectors: Floats, results: Sequence[Picture], meanings: Meanings | None
) -> discover.Pictures:
    if not meanings:
        return discover.Pictures(vectors, spread(index.rows(results)))
    every = meanings.of([picture.id for picture in index.pictures])
    return discover.Pictures(vectors, meanings.results, every, meanings.phrases, meanings.scores, meanings.captions)


def group_results(index: Index, vectors: Floats, results: Sequence[Picture], meanings: Meanings | None) -> Grouping:
    rows, pictures = index.rows(results), pictures_of(index, vectors, results, meanings)
    if len(rows) < FEWEST or not (grown := discover.tree_of(pictures, fitted())):
        return Grouping(index, vectors, results, meanings, None, rows[:0], np.full(len(vectors), -1))
    leaves, order = discover.leaf_of_each(pictures, grown, fitted()), grown.leaves
    tree = grown.refilled(lambda leaf: rows[leaves[rows] == order.index(leaf)])
    return Grouping(index, vectors, results, meanings, tree, grown.rows, leaves)
