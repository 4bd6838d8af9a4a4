"""Unit vectors with known senses, in place of pictures."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from visdis.model.discover import Pictures, leaf_of_each, tree_of
from visdis.model.distinguish import rho_matrix
from visdis.model.match import FEWEST, is_shown
from visdis.model.select import Evidence
from visdis.model.similarity import unit
from visdis.model.tree import home_of, rho_on_tree
from visdis.model.weights import fitted

WIDTH = 128
JUNK = None
seeds = st.integers(0, 2**16)


def examples(count):
    return settings(derandomize=True, deadline=None, max_examples=count, database=None)


class Clouds:
    """Sense n lies around axis n. Two of its members have a cosine of about 1 / (1 + noise²)."""

    def __init__(self, seed=0, noise=0.9):
        self._rng, self._noise = np.random.default_rng(seed), noise
        self.vectors = np.zeros((0, WIDTH), np.float32)

    def draw(self, counts):
        """The rows of new vectors, as many of each sense as `counts` says."""
        start = len(self.vectors)
        for sense, count in counts.items():
            points = self._noise * unit(self._rng.standard_normal((count, WIDTH)))
            if sense is not JUNK:
                points[:, sense] += 1
            self.vectors = np.vstack([self.vectors, unit(points)], dtype=np.float32)
        return np.arange(start, len(self.vectors))

    def evidence(self, results, *bags, on_tree=True):
        results, bags = self.draw(results), tuple(map(self.draw, bags))
        rho, pictures = rho_matrix(self.vectors, bags, 0), Pictures(self.vectors, results)
        tree, homes = tree_of(pictures, fitted()) if len(results) >= FEWEST else None, {}
        if tree:
            leaves = leaf_of_each(pictures, tree, fitted())
            shown = (query for query, bag in enumerate(bags) if is_shown(self.vectors, bag, tree.rows, 0.3))
            homes = {query: home_of(tree, leaves[bags[query]]) for query in shown}
            rho = rho_on_tree(tree, homes, rho) if on_tree else rho
        return Evidence(self.vectors, results, bags, np.ones(len(bags)), rho, 0.3, tree, homes)
