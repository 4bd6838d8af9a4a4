"""What the image-text model made of one analysis's pictures."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from visdis.method.arrays import Floats, Rows
from visdis.method.meaning import Phrases


@dataclass(frozen=True, eq=False)
class Meanings:
    phrases: Phrases
    words: Floats  # (phrases, d)
    pictures: dict[str, Floats]  # by id, the vectors of those that the model saw
    results: Rows  # the keyword's own that it saw, as rows of the index
    scores: Floats  # (those results, phrases)
    evidence: tuple[
        Rows, ...
    ] = ()  # for each of the top queries, the results that show what it means, as rows of `scores`

    def profile(self, queries: Iterable[int]) -> Floats:
        """The mean scores of what these of the top queries show."""
        return self.scores[np.unique(np.concatenate([self.evidence[query] for query in queries]))].mean(axis=0)
