"""The trained classifier: it sorts any picture into a keyword's senses, or none of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import softmax

from visdis.method import clean, localise
from visdis.method.arrays import Arrays, Floats
from visdis.method.features import Patches
from visdis.method.localise import box_of
from visdis.method.similarity import unit
from visdis.params import Params
from visdis.types.picture import Picture
from visdis.types.sense import Prediction


@dataclass(frozen=True)
class HeadOutput:
    """What SGN and DMIL see in n pictures."""

    maps: Floats  # (n, senses, side, side)
    logits: Floats  # (n, senses)


@dataclass(frozen=True, eq=False)
class Classifier:
    keyword: str
    senses: tuple[str, ...]
    params: Params
    weights: Arrays  # "common", "centres" and "curve"; for frozen heads also "sgn" and "dmil"
    networks: Path | None = None  # the fine-tuned SGN and DMIL

    def read_features(self, whole: Floats, patches: Patches) -> HeadOutput:
        """What the frozen heads see."""
        maps = patches.maps(self.weights["sgn"])
        logits = localise.instances(self._vectors(whole), patches, maps, self.params.instance) @ self.weights["dmil"].T
        return HeadOutput(maps.reshape(*logits.shape, patches.side, patches.side), logits)

    def measure(self, whole: Floats, output: HeadOutput) -> Arrays:
        """Each picture's probabilities and closeness (n, senses), and the box (n, 4) of its likeliest sense."""
        likeliest = output.maps[np.arange(len(whole)), output.logits.argmax(axis=1)]
        closeness = clean.closeness(self._vectors(whole), self.weights["centres"])
        return {
            "probabilities": softmax(output.logits, axis=1),
            "closeness": closeness if self.networks else clean.score(closeness, output.maps),
            "boxes": np.array([box_of(saliency) for saliency in likeliest]),
        }

    def decide(self, pictures: Iterable[Picture], measured: Arrays) -> list[Prediction]:
        """DMIL picks the sense, and the score says whether the picture is close enough to it."""
        scores = measured["closeness" if self.params.outliers == "mended" else "probabilities"]
        rows = (array.astype(float).round(4).tolist() for array in (measured["probabilities"], scores))
        predictions = []
        best = measured["probabilities"].argmax(axis=1)
        for picture, at, chances, each, box in zip(pictures, best, *rows, measured["boxes"].tolist(), strict=True):
            sense = self.senses[at] if each[at] >= self.params.strictness else None
            predictions.append(
                Prediction(picture, sense, self.senses[at], each[at], tuple(box), tuple(chances), tuple(each))
            )
        return predictions

    def _vectors(self, whole: Floats) -> Floats:
        return unit(unit(whole.astype(np.float32)) - self.weights["common"])
