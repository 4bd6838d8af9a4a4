"""The trained classifier: it sorts any picture into a keyword's senses, or none of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.special import softmax

from visdis.method import heads, outliers
from visdis.method.features import Patches
from visdis.method.heads import Reading
from visdis.method.saliency import box_of
from visdis.method.similarity import Floats, unit
from visdis.model import Picture, Verdict
from visdis.params import Params
from visdis.vision.embed import embedder

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Classifier:
    keyword: str
    senses: tuple[str, ...]
    params: Params
    weights: Arrays  # "common", "centres" and "curve"; for frozen heads also "sgn" and "dmil"
    networks: Path | None = None  # the fine-tuned SGN and DMIL

    def read_features(self, whole: Floats, patches: Patches) -> Reading:
        """What the frozen heads see."""
        return heads.read(self.weights, self._vectors(whole), patches, self.params)

    def read_pixels(self, images: Sequence[Image.Image]) -> Reading:
        """What the fine-tuned networks see."""
        from visdis.vision.streams import load_streams

        return load_streams(self.networks, self.params.backbone, len(self.senses), self.params.instance).read(images)

    def read_images(self, images: Sequence[Image.Image]) -> tuple[Floats, Reading]:
        """One batch, with no cache: its whole-picture vectors, and what SGN and DMIL see."""
        features = embedder(self.params.backbone).embed(images)
        reading = self.read_pixels(images) if self.networks else self.read_features(features.whole, features.patches)
        return features.whole, reading

    def measure(self, whole: Floats, reading: Reading) -> Arrays:
        """Each picture's probabilities and closeness (n, senses), and the box (n, 4) of its likeliest sense."""
        likeliest = reading.maps[np.arange(len(whole)), reading.logits.argmax(axis=1)]
        closeness = outliers.closeness(self._vectors(whole), self.weights["centres"])
        return {
            "probabilities": softmax(reading.logits, axis=1),
            "closeness": closeness if self.networks else outliers.score(closeness, reading.maps),
            "boxes": np.array([box_of(saliency) for saliency in likeliest]),
        }

    def decide(self, pictures: Iterable[Picture], measured: Arrays) -> list[Verdict]:
        """DMIL picks the sense, and the score says whether the picture is close enough to it."""
        scores = measured["closeness" if self.params.outliers == "mended" else "probabilities"]
        rows = (array.astype(float).round(4).tolist() for array in (measured["probabilities"], scores))
        verdicts = []
        best = measured["probabilities"].argmax(axis=1)
        for picture, at, chances, each, box in zip(pictures, best, *rows, measured["boxes"].tolist(), strict=True):
            sense = self.senses[at] if each[at] >= self.params.strictness else None
            verdicts.append(Verdict(picture, sense, self.senses[at], each[at], tuple(box), tuple(chances), tuple(each)))
        return verdicts

    def _vectors(self, whole: Floats) -> Floats:
        return unit(unit(whole.astype(np.float32)) - self.weights["common"])
