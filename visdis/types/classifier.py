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
from visdis.params import Params
from visdis.types.picture import Picture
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
    # "common", "centres" and "curve"; for frozen heads also "sgn" and "dmil". From format 2 on "owners", which holds
    # each class's sense, and with meaning "names" and "nouns", the vectors of the classes' phrases and of all others.
    weights: Arrays
    networks: Path | None = None  # the fine-tuned SGN and DMIL

    @property
    def uses_meaning(self) -> bool:
        return "names" in self.weights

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

    def measure(self, whole: Floats, output: HeadOutput) -> Arrays:
        """For each picture and class: the logit, the closeness and the box."""
        closeness = clean.closeness(self._vectors(whole), self.weights["centres"])
        return {
            "logits": output.logits,
            "closeness": closeness if self.networks else clean.score(closeness, output.maps),
            "boxes": np.array([[localise.box_of(saliency, self.cut) for saliency in maps] for maps in output.maps]),
        }

    def misfits(self, meanings: Floats) -> Floats:
        """(n, classes), for the image-text model's vectors of n pictures."""
        return clean.misfits(meanings, self.weights["names"], self.weights["nouns"])

    def decide(self, pictures: Iterable[Picture], measured: Arrays, misfits: Floats | None = None) -> list[Prediction]:
        """DMIL and meaning pick the sense, and the score says whether the picture is close enough to it."""
        logits, scores = measured["logits"], measured["closeness"]
        if misfits is not None:
            logits, scores = clean.with_meaning(logits, scores, misfits)
        chances = softmax(self.by_sense(logits), axis=1)
        scores = self.by_sense(scores) if self.params.outliers == "mended" else chances
        best = logits.argmax(axis=1)
        rows = (array.astype(float).round(4).tolist() for array in (chances, scores))
        boxes = measured["boxes"][np.arange(len(best)), best].tolist()
        predictions = []
        for picture, at, chance, each, box in zip(pictures, self.owners[best], *rows, boxes, strict=True):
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
