"""The trained classifier: it sorts any picture into a keyword's senses, or none of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import softmax

from visdis.method import clean, localise
from visdis.method.arrays import Arrays, Floats, Rows
from visdis.method.features import Patches
from visdis.method.similarity import unit
from visdis.method.weights import fitted
from visdis.params import Params
from visdis.types.picture import Picture
from visdis.types.released import released_scores
from visdis.types.sense import Prediction


@dataclass(frozen=True)
class HeadOutput:
    """What SGN and DMIL see in n pictures."""

    maps: Floats  # (n, classes, side, side)
    logits: Floats  # (n, classes)


@dataclass(frozen=True, eq=False)
class Classifier:
    """Its heads tell classes apart. A class is a sense, or one of several that the user merged into one."""

    keyword: str
    senses: tuple[str, ...]
    params: Params
    # "common", "curve", "owners" (each class's sense) and all that `clean.describe` makes; for frozen heads also "sgn"
    # and "dmil". `released_scores` says what formats 1 and 2 hold in place of a description.
    weights: Arrays
    networks: Path | None = None  # the fine-tuned SGN and DMIL
    own_encoder: str = ""  # the key of the user's encoder, if that took the backbone's place

    @property
    def uses_meaning(self) -> bool:
        return "nouns" in self.weights

    @property
    def owners(self) -> Rows:
        return self.weights.get("owners", np.arange(len(self.senses)))

    @property
    def cut(self) -> float:
        """The share of a map's peak below which a box takes nothing in."""
        return localise.CUT if self.params.saliency == "mended" and not self.networks else 0

    def read_features(self, whole: Floats, patches: Patches) -> HeadOutput:
        """What the frozen heads see."""
        maps = patches.maps(self.weights["sgn"])
        logits = localise.instances(self._vectors(whole), patches, maps, self.params.instance) @ self.weights["dmil"].T
        return HeadOutput(maps.reshape(*logits.shape, patches.side, patches.side), logits)

    def measure(self, output: HeadOutput) -> Arrays:
        """For each picture and class: DMIL's logit, and SGN's peak and box."""
        return {
            "logits": output.logits,
            "peaks": localise.peaks(output.maps.reshape(*output.logits.shape, -1)),
            "boxes": np.array([[localise.box_of(saliency, self.cut) for saliency in maps] for maps in output.maps]),
        }

    def decide(
        self, pictures: Iterable[Picture], whole: Floats, measured: Arrays, meanings: Floats | None = None
    ) -> list[Prediction]:
        """`meanings` are the image-text model's vectors, with NaN for a picture that it has not seen."""
        looks, logits = self._vectors(whole), measured["logits"]
        if "exemplars" in self.weights:
            odds = clean.log_odds(self.weights, looks, meanings, fitted())
            # DMIL has its say in which class it is, and none in whether it is any.
            logits = logits + odds * (self.params.outliers == "mended")
            belongs = clean.probabilities(odds).sum(axis=1, keepdims=True)
            chances = softmax(logits, axis=1) @ np.eye(len(self.senses))[self.owners]
            scores = belongs * chances
        else:
            peaks = None if self.networks else measured["peaks"]
            logits, scores = released_scores(self.weights, looks, logits, peaks, meanings)
            chances, scores = softmax(self.by_sense(logits), axis=1), self.by_sense(scores)
        scores, nearest = scores if self.params.outliers == "mended" else chances, chances.argmax(axis=1)
        best = np.where(self.owners == nearest[:, None], logits, -np.inf).argmax(axis=1)
        rows = (array.astype(float).round(4).tolist() for array in (chances, scores))
        boxes = measured["boxes"][np.arange(len(best)), best].tolist()
        predictions = []
        for picture, at, chance, each, box in zip(pictures, nearest, *rows, boxes, strict=True):
            sense = self.senses[at] if each[at] >= self.params.strictness else None
            predictions.append(
                Prediction(picture, sense, self.senses[at], each[at], tuple(box), tuple(chance), tuple(each))
            )
        return predictions

    def by_sense(self, values: Floats) -> Floats:
        """From (n, classes, ...) to (n, senses, ...), where a sense has the best of its classes."""
        return np.stack([values[:, self.owners == sense].max(axis=1) for sense in range(len(self.senses))], axis=1)

    def _vectors(self, whole: Floats) -> Floats:
        return unit(unit(whole.astype(np.float32)) - self.weights["common"])
