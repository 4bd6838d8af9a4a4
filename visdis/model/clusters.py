"""Clusters of results, for the senses that no text query proposes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.special import expit

from visdis.model.arrays import Rows
from visdis.model.corpus import Corpus
from visdis.model.distinguish import pair_features
from visdis.model.matches import MIN_RESULTS_PER_SENSE
from visdis.model.weights import Weights


@dataclass(frozen=True, eq=False)
class Cluster:
    """A node of a dendrogram: some positions, and the two children that they split into. A leaf has none."""

    positions: Rows
    children: tuple["Cluster", ...] = ()
    rho: float = 0.0  # the probability that the children show different senses. It is never below a child's own

    def walk(self) -> Iterator["Cluster"]:
        """Yield this node and all below it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def cut(self, height: float) -> list["Cluster"]:
        """Return the largest clusters whose ρ is below a height."""
        if not self.children or self.rho < height:
            return [self]
        clusters = []
        for child in self.children:
            clusters += child.cut(height)
        return clusters


def dendrogram(corpus: Corpus, positions: Rows, weights: Weights) -> Cluster:
    """Cluster two or more sampled results by average linkage, on the log odds that a pair shows the same sense.

    A stray picture or two make no child of their own. If they join a node that has children, they are in neither child.
    """
    same_sense = weights.log_odds("same", corpus.similarities)[np.ix_(positions, positions)]
    distances = (same_sense.max() - same_sense)[np.triu_indices(len(positions), 1)]
    clusters = [Cluster(positions[index : index + 1]) for index in range(len(positions))]
    # Each step of the linkage joins two earlier clusters, and appends the new one.
    for left, right in linkage(distances.astype(float), "average")[:, :2].astype(int):
        smaller, larger = sorted((clusters[left], clusters[right]), key=lambda cluster: len(cluster.positions))
        joined = np.concatenate([larger.positions, smaller.positions])
        if len(smaller.positions) < MIN_RESULTS_PER_SENSE:
            clusters.append(Cluster(joined, larger.children, larger.rho))
            continue
        features = pair_features(corpus, larger.positions, smaller.positions)
        rho = float(expit(weights.log_odds("different", features)))
        clusters.append(Cluster(joined, (larger, smaller), max(rho, larger.rho, smaller.rho)))
    return clusters[-1]
