"""The trained classifier: it sorts any picture into a keyword's senses, or none of them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.special import softmax

from visdis.errors import VisdisError
from visdis.model import clean, localise, unwanted
from visdis.model.arrays import Arrays, Floats, Rows
from visdis.model.features import Patches
from visdis.model.similarity import unit
from visdis.model.weights import Weights, fitted
from visdis.params import Params
from visdis.types.picture import Picture
from visdis.types.released import released_scores
from visdis.types.sense import Prediction

NO_SENSE = -1  # the owner of a class whose pictures are "none of these"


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
    # "common", "curve", "owners" (each class's sense), and all that `describe_classes` makes; for frozen heads also
    # "sgn" and "dmil". `released_scores` says what formats 1 and 2 hold in place of a description.
    weights: Arrays
    networks: Path | None = None  # the fine-tuned SGN and DMIL
    own_encoder: str = ""  # the key of the user's encoder, if that took the backbone's place
    threshold: float | None = None  # in place of the strictness
    fit: Weights = field(
        default_factory=fitted
    )  # a saved one keeps its own, so that a new fit moves none of its scores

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

    def at(self, threshold: float | None) -> "Classifier":
        """With another least probability at which a picture gets its sense."""
        if threshold is not None and not 0 <= threshold <= 1:
            raise VisdisError(f"The threshold must be a probability from 0 to 1, not {threshold:g}.")
        return replace(self, threshold=threshold)

    def only(self, names: Collection[str]) -> "Classifier":
        """Return a classifier of only these senses, which gives them the same scores.

        The other senses' classes stay, without a name. Or else their pictures would go to the most similar sense.
        """
        senses = tuple(name for name in self.senses if name in names)
        numbers = np.array([senses.index(name) if name in senses else NO_SENSE for name in self.senses])
        return replace(self, senses=senses, weights={**self.weights, "owners": numbers[self.owners]})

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
        mended, least = (
            self.params.outliers == "mended",
            self.params.strictness if self.threshold is None else self.threshold,
        )
        if "exemplars" in self.weights:
            odds = clean.log_odds(self.weights, looks, meanings, self.fit)
            # DMIL has its say in which class it is, and none in whether it is any.
            logits = logits + odds * mended
            shares = softmax(logits, axis=1)
            by_sense = self.owners[:, None] == np.arange(len(self.senses))
            belongs = clean.probabilities(odds).sum(axis=1, keepdims=True) if mended else 1
            chances, unbarred = shares @ by_sense, belongs * shares @ by_sense
            scores = belongs * shares * self._wanted(looks, meanings) @ by_sense
        else:
            peaks = None if self.networks else measured["peaks"]
            logits, scores = released_scores(self.weights, looks, logits, peaks, meanings)
            chances = softmax(self.by_sense(logits), axis=1)
            scores = unbarred = self.by_sense(scores) if mended else chances
        nearest = chances.argmax(axis=1)
        best = np.where(self.owners == nearest[:, None], logits, -np.inf).argmax(axis=1)
        rows = (array.astype(float).round(4).tolist() for array in (chances, scores))
        boxes = measured["boxes"][np.arange(len(best)), best].tolist()
        predictions, passing = [], unbarred[np.arange(len(best)), nearest] >= least
        for picture, at, chance, each, box, passes in zip(pictures, nearest, *rows, boxes, passing, strict=True):
            sense = self.senses[at] if each[at] >= least else None
            found = Prediction(picture, sense, self.senses[at], each[at], tuple(box), tuple(chance), tuple(each))
            predictions.append(replace(found, barred="more like what you ruled out") if passes and not sense else found)
        return predictions

    def by_sense(self, values: Floats) -> Floats:
        """From (n, classes, ...) to (n, senses, ...), where a sense has the best of its classes."""
        return np.stack([values[:, self.owners == sense].max(axis=1) for sense in range(len(self.senses))], axis=1)

    def _wanted(self, looks: Floats, meanings: Floats | None) -> Floats:
        """Shape (n, classes): the chance that a picture is nothing that the user ruled out."""
        chance = np.ones((len(looks), len(self.owners)))
        if "separators" in self.weights:
            chance *= 1 - unwanted.by_pictures(self.weights["separators"], looks if meanings is None else meanings)
        if "unwanted" in self.weights and meanings is not None:
            chance *= 1 - unwanted.by_words(self.weights, meanings)
        return chance

    def _vectors(self, whole: Floats) -> Floats:
        return unit(unit(whole.astype(np.float32)) - self.weights["common"])
