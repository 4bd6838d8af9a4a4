"""The classifier of formats 1 and 2, which gives the answers that it always gave."""

import numpy as np
from scipy.special import softmax

from visdis.model import localise
from visdis.model.arrays import Arrays, Floats
from visdis.types.classifier import Classifier, HeadOutput, Scores


class CentreClassifier(Classifier):
    """Scores a picture by each class's centre, so that a typical member has 1.

    These formats hold no exemplars, so today's probability cannot be computed from them. Format 2 also holds each
    class's five best phrases, as "names", and the nouns that compete with them.
    """

    @property
    def tries_crops(self) -> bool:
        return False

    def measure(self, output: HeadOutput) -> Arrays:
        """Also return the height of each saliency map's peak."""
        peaks = localise.peaks(output.maps.reshape(*output.logits.shape, -1))
        return {**super().measure(output), "peaks": peaks}

    def _score(self, embeddings: Floats, outputs: Arrays, siglip: Floats | None) -> Scores:
        logits = outputs["logits"]
        typicality = embeddings @ self.weights["centres"].T
        if not self.networks:
            typicality = (typicality + outputs["peaks"]) / 2
        if siglip is not None:
            misfits = self._misfits(siglip)
            logits = logits - misfits / 4
            typicality = (typicality + (1.1 - misfits / 12).clip(min=0)) / 2
        shares = softmax(self.by_sense(logits), axis=1)
        scores = self.by_sense(typicality) if self.params.outliers == "mended" else shares
        return Scores(logits, shares, before_ruling_out=scores, final=scores)

    def _misfits(self, siglip: Floats) -> Floats:
        """Return how far each class's best phrase falls short of the best phrase or noun, in shape (n, classes)."""
        phrase_scores = np.tensordot(siglip, self.weights["names"].astype(np.float32), (1, 2)).max(axis=2)
        noun_scores = siglip @ self.weights["nouns"].astype(np.float32).T
        best = np.maximum(phrase_scores.max(axis=1), noun_scores.max(axis=1))
        return best[:, None] - phrase_scores
