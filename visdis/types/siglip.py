"""SigLIP's embeddings of one analysis's pictures and phrases."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from visdis.model.arrays import Arrays, Floats
from visdis.model.phrases import Phrases


@dataclass(frozen=True, eq=False)
class SiglipEmbeddings:
    """SigLIP is slow, so only some of a keyword's pictures have an embedding."""

    phrases: Phrases
    pictures: Arrays  # by id
    words: Arrays = field(default_factory=dict)  # if the user ruled any out, what `unwanted.probability_by_words` reads

    def of(self, ids: Sequence[str]) -> Floats:
        """Return the pictures' embeddings, of shape (ids, d), with NaN for a picture that has none."""
        width = self.phrases.nouns.shape[1]
        lacking = np.full(width, np.nan, np.float32)
        return np.array([self.pictures.get(id, lacking) for id in ids]).reshape(len(ids), width)
