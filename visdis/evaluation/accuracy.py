"""Measures the average classification accuracy (ACA): the mean, over the true senses, of each one's recall."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from visdis.model import evaluate
from visdis.pipeline import Pipeline
from visdis.types import Bag, Picture, Prediction, QueryAnalysis, Request, Result

ACA = "ACA"
AGREEMENT = "Agreement on held-out search results"
_HOLD_OUT_EVERY = 4  # so a quarter of each bag is held out


@dataclass(frozen=True)
class Answer:
    """A test picture's prediction, its true label, and the label that the prediction stands for."""

    prediction: Prediction
    truth: str
    given: str | None  # None if the nearest sense stands for no label


@dataclass(frozen=True)
class Accuracy:
    """The answers on a set of test pictures, and the figures that follow from them."""

    name: str  # ACA or AGREEMENT
    answers: tuple[Answer, ...]
    senses: int  # shown beside the figure, because splitting into too many senses raises it

    @property
    def counts(self) -> dict[str, tuple[int, int]]:
        """Return the number of right answers and the number of pictures for each true sense."""
        right = Counter(answer.truth for answer in self.answers if answer.given == answer.truth)
        total = Counter(answer.truth for answer in self.answers)
        return {truth: (right[truth], total[truth]) for truth in sorted(total)}

    @property
    def value(self) -> float:
        return float(np.mean([right / total for right, total in self.counts.values()]))

    @property
    def interval(self) -> tuple[float, float]:
        """Return the 95% interval, widened if need be to hold the value."""
        right, total = np.array(list(self.counts.values())).T
        low, high = evaluate.interval(right, total)
        return min(low, self.value), max(high, self.value)

    @property
    def rejected(self) -> float:
        """Return the share that the classifier calls "none of these". They still count for their nearest sense."""
        return sum(answer.prediction.sense is None for answer in self.answers) / len(self.answers)

    def as_json(self) -> dict[str, Any]:
        return {
            "aca": round(self.value, 4),
            "interval": [round(end, 4) for end in self.interval],
            "senses": self.senses,
            "pictures": len(self.answers),
            "rejected": round(self.rejected, 4),
            "by_label": {truth: round(right / total, 4) for truth, (right, total) in self.counts.items()},
        }


def labelled_accuracy(analysis: QueryAnalysis, tests: Sequence[Prediction], senses: int) -> Accuracy:
    """Return the ACA of one prediction for each labelled picture. Labels with too few pictures are left out."""
    scored_labels = analysis.scored_labels
    truths, predictions = [], []
    for (_, truth), prediction in zip(analysis.labels, tests, strict=True):
        if truth in scored_labels:
            truths.append(truth)
            predictions.append(prediction)
    nearest_senses = [prediction.nearest for prediction in predictions]
    rows = [analysis.index.row[prediction.picture.id] for prediction in predictions]
    voted_labels = evaluate.labels_by_vote(truths, nearest_senses, rows)
    label_by_name = {label.casefold(): label for label in scored_labels}
    answers = []
    for prediction, truth, voted in zip(predictions, truths, voted_labels, strict=True):
        # A sense that has a label's name stands for that label, whatever the vote.
        given = label_by_name.get((prediction.nearest or "").casefold(), voted)
        answers.append(Answer(prediction, truth, given))
    return Accuracy(ACA, tuple(answers), senses)


def aca(result: Result) -> Accuracy | None:
    """Return a run's ACA, or None if it has too few labelled pictures or no sense."""
    if not result.analysis.scored_labels or not result.senses:
        return None
    return labelled_accuracy(result.analysis, result.tests, len(result.senses))


def assess(pipeline: Pipeline, request: Request, analysis: QueryAnalysis, bags: Sequence[Bag]) -> Accuracy | None:
    """Train on the bags and return their ACA, or without labels their agreement. One bag has no agreement."""
    if analysis.scored_labels:
        tests = pipeline.trial(request, analysis, bags, analysis.tests)
        return labelled_accuracy(analysis, tests, len(bags))
    if len(bags) < 2:
        return None
    return _agreement(pipeline, request, analysis, bags)


def _agreement(pipeline: Pipeline, request: Request, analysis: QueryAnalysis, bags: Sequence[Bag]) -> Accuracy | None:
    """Train without every fourth picture of each bag, and measure how often those are sorted into their own bag."""
    index = analysis.index
    rows_by_bag = [index.rows(bag.pictures) for bag in bags]
    held_out: set[int] = set()
    for rows in rows_by_bag:
        held_out.update(rows[1::_HOLD_OUT_EVERY])
    held_out -= {rows[0] for rows in rows_by_bag}  # bags may share pictures, and none may be left empty
    if not held_out:
        return None

    training_bags = []
    tests: list[Picture] = []
    truths = []
    for bag, rows in zip(bags, rows_by_bag, strict=True):
        remaining = tuple(picture for picture in bag.pictures if index.row[picture.id] not in held_out)
        training_bags.append(replace(bag, pictures=remaining))
        for row in rows:
            if row in held_out:
                tests.append(index.pictures[row])
                truths.append(bag.name)
    predictions = pipeline.trial(request, analysis, training_bags, tests)
    answers = []
    for prediction, truth in zip(predictions, truths, strict=True):
        answers.append(Answer(prediction, truth, prediction.nearest))
    return Accuracy(AGREEMENT, tuple(answers), len(bags))
