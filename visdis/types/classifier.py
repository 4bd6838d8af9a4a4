"""The trained classifier: it sorts any picture into a keyword's senses, or none of them.

visdis/export/predict.py does the same arithmetic without visdis. A change to the scores belongs in both.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.special import softmax

from visdis.errors import VisdisError
from visdis.model import clean, localise, teach, unwanted
from visdis.model.arrays import Arrays, Floats, Rows
from visdis.model.features import Patches
from visdis.model.similarity import unit
from visdis.model.weights import Weights, fitted
from visdis.params import Params
from visdis.types.picture import Picture
from visdis.types.sense import Prediction

NO_SENSE = -1  # the owner of a class whose pictures are "none of these"
RULED_OUT = "more like what you ruled out"


@dataclass(frozen=True)
class HeadOutput:
    """SGN's saliency maps and DMIL's logits for n pictures."""

    maps: Floats  # (n, classes, side, side)
    logits: Floats  # (n, classes)


@dataclass(frozen=True)
class Scores:
    """How n pictures score, before the threshold is applied."""

    logits: Floats  # (n, classes)
    shares: Floats  # (n, senses): the probability of each sense, if the picture has one
    before_ruling_out: Floats  # (n, senses): the probability of each sense
    final: Floats  # (n, senses): the same, lowered where the picture is like what the user ruled out
    without_sense: Floats | None = None  # (n,): the probability of the classes that have no sense


@dataclass(frozen=True, eq=False)
class Classifier:
    """Its heads tell classes apart. A class is a sense, or one of several that the user merged into one."""

    keyword: str
    senses: tuple[str, ...]
    params: Params
    # "common", "curve", "owners" and all that `describe_classes` makes; for frozen heads also "sgn" and "dmil";
    # and "taught" if the user has answered for pictures.
    weights: Arrays
    networks: Path | None = None  # the fine-tuned SGN and DMIL
    own_encoder: str = ""  # the key of the user's encoder, if that took the backbone's place
    threshold: float | None = None  # in place of the strictness
    # A saved classifier keeps its own, so that a new fit moves none of its scores.
    fitted_weights: Weights = field(default_factory=fitted)

    @property
    def uses_siglip(self) -> bool:
        """Whether it reads SigLIP's embeddings, as it does unless `meaning` was off."""
        return "nouns" in self.weights

    @property
    def tries_crops(self) -> bool:
        """Whether a refused picture is classified again by its box. Fine-tuned networks see the box anyway."""
        return not self.networks

    @property
    def owners(self) -> Rows:
        """The index of each class's sense."""
        return self.weights["owners"]

    @property
    def cut(self) -> float:
        """The least threshold for a box, as a share of the saliency map's peak."""
        return localise.MIN_MASK_LEVEL if self.params.saliency == "mended" and not self.networks else 0

    def at(self, threshold: float | None) -> "Classifier":
        """Return a copy with another least probability at which a picture gets its sense."""
        if threshold is not None and not 0 <= threshold <= 1:
            raise VisdisError(f"The threshold must be a probability from 0 to 1, not {threshold:g}.")
        return replace(self, threshold=threshold)

    def only(self, names: Collection[str]) -> "Classifier":
        """Return a classifier of only these senses, which gives them the same scores.

        The other senses' classes stay, without a name. Or else their pictures would go to the most similar sense.
        """
        senses = tuple(name for name in self.senses if name in names)
        new_numbers = np.full(len(self.senses), NO_SENSE)
        for number, name in enumerate(senses):
            new_numbers[self.senses.index(name)] = number
        return replace(self, senses=senses, weights={**self.weights, "owners": new_numbers[self.owners]})

    def read_features(self, whole: Floats, patches: Patches) -> HeadOutput:
        """Apply the frozen heads to the backbone's embeddings and feature maps."""
        maps = patches.maps(self.weights["sgn"])
        instances = localise.instances(self._centred(whole), patches, maps, self.params.instance)
        logits = instances @ self.weights["dmil"].T
        return HeadOutput(maps.reshape(*logits.shape, patches.side, patches.side), logits)

    def measure(self, output: HeadOutput) -> Arrays:
        """Return DMIL's logit and SGN's box, for each picture and class."""
        boxes = []
        for maps in output.maps:
            boxes.append([localise.box_of(saliency, self.cut) for saliency in maps])
        return {"logits": output.logits, "boxes": np.array(boxes)}

    def decide(
        self, pictures: Iterable[Picture], whole: Floats, outputs: Arrays, siglip: Floats | None = None
    ) -> list[Prediction]:
        """Give each picture its likeliest sense, or none if that stays under the threshold.

        `whole` holds the backbone's embeddings, `outputs` what `measure` returned, and `siglip` SigLIP's embeddings,
        with NaN for a picture that has none.
        """
        scores = self._score(self._centred(whole), outputs, siglip)
        threshold = self.params.strictness if self.threshold is None else self.threshold
        nearest_senses = scores.shares.argmax(axis=1)
        best_classes = np.where(self.owners == nearest_senses[:, None], scores.logits, -np.inf).argmax(axis=1)
        shares = scores.shares.astype(float).round(4).tolist()
        final = scores.final.astype(float).round(4).tolist()
        # A refused picture was ruled out if it would have passed without the rules, or for a sense that was left out.
        otherwise = scores.before_ruling_out[np.arange(len(final)), nearest_senses]
        if scores.without_sense is not None:
            otherwise = np.maximum(otherwise, scores.without_sense)

        predictions = []
        for row, (picture, nearest) in enumerate(zip(pictures, nearest_senses, strict=True)):
            is_accepted = final[row][nearest] >= threshold
            is_ruled_out = not is_accepted and otherwise[row] >= threshold
            prediction = Prediction(
                picture,
                sense=self.senses[nearest] if is_accepted else None,
                nearest=self.senses[nearest],
                score=final[row][nearest],
                box=tuple(outputs["boxes"][row, best_classes[row]].tolist()),
                probabilities=tuple(shares[row]),
                scores=tuple(final[row]),
                barred=RULED_OUT if is_ruled_out else "",
            )
            predictions.append(prediction)
        return predictions

    def by_sense(self, values: Floats) -> Floats:
        """Reduce (n, classes, ...) to (n, senses, ...), where a sense has the best of its classes."""
        return np.stack([values[:, self.owners == sense].max(axis=1) for sense in range(len(self.senses))], axis=1)

    def vectors_to_teach(self, embeddings: Floats, siglip: Floats | None) -> Floats:
        """Return what the head that learns from the user's answers reads: SigLIP's embeddings, or the backbone's."""
        return embeddings if siglip is None else unit(siglip - self.fitted_weights.mean_picture)

    def _score(self, embeddings: Floats, outputs: Arrays, siglip: Floats | None) -> Scores:
        logits = outputs["logits"]
        belongs_to_any = np.ones((len(logits), 1))
        if self.params.outliers == "mended":
            # DMIL helps to choose among the classes. Whether a picture has any is up to the regression alone.
            odds = clean.log_odds(self.weights, embeddings, siglip, self.fitted_weights)
            logits = logits + odds
            belongs_to_any = clean.probabilities(odds).sum(axis=1, keepdims=True)
        shares = softmax(logits, axis=1)
        probabilities = belongs_to_any * shares
        if "taught" in self.weights:
            probabilities = teach.corrected(
                self.weights["taught"], self.vectors_to_teach(embeddings, siglip), probabilities
            )
            total = probabilities.sum(axis=1, keepdims=True)
            shares = np.divide(probabilities, total, out=shares, where=total > 0)
        wanted = probabilities * self._not_ruled_out(embeddings, siglip)
        owned = self.owners[:, None] == np.arange(len(self.senses))  # (classes, senses)
        without_sense = probabilities[:, self.owners == NO_SENSE].sum(axis=1)
        return Scores(logits, shares @ owned, probabilities @ owned, wanted @ owned, without_sense)

    def _not_ruled_out(self, embeddings: Floats, siglip: Floats | None) -> Floats:
        """Return the probability, of shape (n, classes), that a picture is nothing that the user ruled out."""
        probability = np.ones((len(embeddings), len(self.owners)))
        if "separators" in self.weights:
            vectors = embeddings if siglip is None else siglip
            probability *= 1 - unwanted.probability_by_examples(self.weights["separators"], vectors)
        if "unwanted" in self.weights and siglip is not None:
            probability *= 1 - unwanted.probability_by_words(self.weights, siglip)
        return probability

    def _centred(self, whole: Floats) -> Floats:
        """Return the embeddings without what all the keyword's pictures share."""
        return unit(unit(whole.astype(np.float32)) - self.weights["common"])
