"""The tree of a keyword's results, from looks up to senses. Its heights are rho, and alpha cuts it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.special import expit

from visdis.model.arrays import Arrays, Floats, Rows
from visdis.model.match import FEWEST
from visdis.model.similarity import nearest
from visdis.model.weights import Features, Weights
from visdis.params import TUNABLES

_MOST_FOREIGN = 0.25  # of a query's pictures on the tree, that may show another branch before it counts as a mixture


@dataclass(frozen=True, eq=False)
class Branch:
    """Some results, and the two parts that they fall into, the larger first. A leaf has none."""

    rows: Rows
    parts: tuple["Branch", ...] = ()
    rho: float = 0.0  # the chance that the parts show different things. It is never above that of a branch further up
    relevance: float = 1.0  # the chance that a picture of it shows what the keyword means
    named: bool = True  # whether the keyword names it as a whole

    def walk(self) -> Iterator["Branch"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def cut(self, parts_differ: Callable[["Branch"], bool]) -> list["Branch"]:
        """The highest branches whose parts do not differ."""
        if self.parts and parts_differ(self):
            return [branch for part in self.parts for branch in part.cut(parts_differ)]
        return [self]

    @property
    def leaves(self) -> list["Branch"]:
        return self.cut(lambda _: True)

    def refilled(self, rows_of: Callable[["Branch"], Rows]) -> "Branch":
        """The same tree with other rows in its leaves."""
        parts = tuple(part.refilled(rows_of) for part in self.parts)
        return replace(self, rows=np.concatenate([p.rows for p in parts]) if parts else rows_of(self), parts=parts)


def grow(likeness: Arrays, fit: Features, weights: Weights, is_named: Callable[[Rows], bool]) -> Branch | None:
    """Sets the junk aside, links the other results, and weighs each fork. None if too few are left.

    Parameters
    ----------
    likeness : dict of arrays of shape (n, n)
        From `meaning.likeness`, and from `meaning.likeness_in_meaning` if the image-text model is on.
    fit : dict of arrays of shape (n,)
        From `Pictures.fit`, or empty.
    weights : Weights
    is_named : callable
        Whether the keyword names some rows as a whole.
    """
    relevance = expit(weights.log_odds("relevant", picture_features(likeness, fit)))
    if len(relevant := np.flatnonzero(relevance > 0.5)) < FEWEST:
        return None

    def weighed(branch: Branch) -> Branch:
        parts, rho = tuple(map(weighed, branch.parts)), 0.0
        if parts:  # what holds two different things is not one thing, so no fork is lower than one below it
            odds = weights.log_odds("different", fork_features(likeness, branch))
            rho = max(float(expit(odds)), *(part.rho for part in parts))
        parts = parts if rho >= (TUNABLES["alpha"].low or 0) else ()
        return Branch(branch.rows, parts, rho, float(relevance[branch.rows].mean()), is_named(branch.rows))

    return weighed(link(weights.log_odds("same", likeness), relevant))


def picture_features(likeness: Arrays, fit: Features) -> Features:
    """Junk has no close neighbours, and nothing that the keyword names fits it."""
    others = ~np.eye(len(likeness["look"]), dtype=bool)
    return {**fit, **{name: nearest(cosines, others) for name, cosines in likeness.items()}}


def link(same: Floats, rows: Rows) -> Branch:
    """Average linkage. A stray picture or two make no fork, and are left out if they come after one.

    Parameters
    ----------
    same : array of shape (n, n)
        The log odds that two pictures show the same sense.
    rows : array of two or more rows
    """
    distances = (same.max() - same)[np.ix_(rows, rows)][np.triu_indices(len(rows), 1)]
    branches = [Branch(rows[at : at + 1]) for at in range(len(rows))]
    for pair in linkage(distances.astype(float), "average")[:, :2].astype(int):
        large, small = sorted((branches[at] for at in pair), key=lambda branch: -len(branch.rows))
        parts = (large, small) if len(small.rows) >= FEWEST else large.parts
        branches.append(Branch(np.r_[large.rows, small.rows], parts))
    return branches[-1].refilled(lambda leaf: leaf.rows)


def fork_features(likeness: Arrays, fork: Branch) -> Features:
    """How alike two parts are, against how alike each is in itself, and how many pictures say so."""
    sides = [part.rows for part in fork.parts]
    features = {"size": np.log(min(map(len, sides)))}
    for name, cosines in likeness.items():
        blocks = (cosines[np.ix_(rows, rows)] for rows in sides)
        within = np.array([(block.sum() - block.trace()) / (block.size - len(block)) for block in blocks])
        between = cosines[np.ix_(*sides)].mean()
        gaps = {f"{name} gap": within.mean() - between, f"{name} least gap": within.min() - between}
        features |= {name: between, f"{name} ratio": between / max(within.mean(), 1e-9), **gaps}
    return features


def home_of(tree: Branch, leaves: Rows) -> Branch:
    """The lowest branch that a query's pictures fall in, but for a few.

    Parameters
    ----------
    tree : Branch
    leaves : integer array of shape (the query's pictures,)
        Each one's place in `tree.leaves`, or -1.
    """
    shares = {leaf: (leaves == place).sum() / max((leaves >= 0).sum(), 1) for place, leaf in enumerate(tree.leaves)}
    home = tree
    while home.parts:
        held = [sum(shares[leaf] for leaf in part.leaves) for part in home.parts]
        if min(held) > _MOST_FOREIGN:
            break
        home = home.parts[int(np.argmax(held))]
    return home


def rho_on_tree(tree: Branch, homes: Mapping[int, Branch], others: Floats) -> Floats:
    """For two queries on the tree, the height of the lowest branch that holds both. Other pairs keep their value.

    Parameters
    ----------
    tree : Branch
    homes : mapping
        By a query's place.
    others : array of shape (N, N)
    """
    rho = others.copy()
    for branch in tree.walk():  # from the root down, so that the lowest has the last word
        within = set(branch.walk())
        queries = [query for query, home in homes.items() if home in within]
        rho[np.ix_(queries, queries)] = branch.rho
    return rho
