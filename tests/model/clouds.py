"""Unit vectors with known senses, in place of pictures."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from visdis.model.corpus import Corpus, TextQuery
from visdis.model.similarity import unit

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
        """Return the rows of new vectors, as many of each sense as `counts` says."""
        start = len(self.vectors)
        for sense, count in counts.items():
            points = self._noise * unit(self._rng.standard_normal((count, WIDTH)))
            if sense is not JUNK:
                points[:, sense] += 1
            self.vectors = np.vstack([self.vectors, unit(points)], dtype=np.float32)
        return np.arange(start, len(self.vectors))

    def corpus(self, results, *bags, threshold=0.3):
        """Return a corpus without SigLIP, with a query for each bag. A bag is in random order, as a search's is."""
        results = self.draw(results)
        found = [self._rng.permutation(self.draw(counts)) for counts in bags]
        queries = tuple(TextQuery(f"query {number}", None, rows) for number, rows in enumerate(found))
        return Corpus(self.vectors, results, results, queries, threshold)
