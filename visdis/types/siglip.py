"""What the image-text model made of one analysis's pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from visdis.model.arrays import Arrays, Floats
from visdis.model.phrases import Phrases


@dataclass(frozen=True, eq=False)
class SiglipEmbeddings:
    phrases: Phrases
    pictures: Arrays  # by id, the vectors of those that the model saw
    words: Arrays = field(default_factory=dict)  # if the user ruled any out, what `unwanted.by_words` reads

    def of(self, ids: Sequence[str]) -> Floats:
        """Shape (ids, d), with NaN for a picture that the model did not see."""
        unseen = np.full(self.phrases.nouns.shape[1], np.nan, np.float32)
        return np.array([self.pictures.get(id, unseen) for id in ids]).reshape(len(ids), len(unseen))
