"""ACA: the mean, over the true senses, of the share of their pictures that is classified rightly."""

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
_HOLD_EVERY = 4  # a quarter held out, as is usual


@dataclass(frozen=True)
class Answer:
    prediction: Prediction
    truth: str
    given: str | None  # None where the nearest sense is tied to no label


@dataclass(frozen=True)
class Accuracy:
    name: str  # ACA or AGREEMENT
    answers: tuple[Answer, ...]
    senses: int  # shown beside the figure, as over-splitting flatters it

    @property
    def counts(self) -> dict[str, tuple[int, int]]:
        """By true sense: right answers, and pictures."""
        right = Counter(answer.truth for answer in self.answers if answer.given == answer.truth)
        return {truth: (right[truth], total) for truth, total in sorted(Counter(a.truth for a in self.answers).items())}

    @property
    def value(self) -> float:
        return float(np.mean([right / total for right, total in self.counts.values()]))

    @property
    def interval(self) -> tuple[float, float]:
        low, high = evaluate.interval(*np.array(list(self.counts.values())).T)
        return min(low, self.value), max(high, self.value)

    @property
    def rejected(self) -> float:
        """The share that the classifier calls "none of these". They are scored by their nearest sense all the same."""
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
    """ACA of predictions on the analysis's labelled pictures, which must be enough."""
    enough = analysis.scored_labels
    truths, tests = zip(
        *((truth, test) for (_, truth), test in zip(analysis.labels, tests, strict=True) if truth in enough),
        strict=True,
    )
    tied = evaluate.tie(
        truths, [test.nearest for test in tests], [analysis.index.row[test.picture.id] for test in tests]
    )
    named = {truth.casefold(): truth for truth in enough}  # a label that is a sense's own name needs no vote
    given = [named.get((test.nearest or "").casefold(), vote) for test, vote in zip(tests, tied, strict=True)]
    return Accuracy(ACA, tuple(map(Answer, tests, truths, given)), senses)


def aca(result: Result) -> Accuracy | None:
    """None without enough labels, or without a sense."""
    return (
        labelled_accuracy(result.analysis, result.tests, len(result.senses))
        if result.analysis.scored_labels and result.senses
        else None
    )


def assess(pipeline: Pipeline, request: Request, analysis: QueryAnalysis, bags: Sequence[Bag]) -> Accuracy | None:
    """ACA where there are labels, and agreement otherwise. None if there is nothing to tell apart."""
    if analysis.scored_labels:
        tests = pipeline.trial(request, analysis, bags, analysis.tests)
        return labelled_accuracy(analysis, tests, len(bags))
    return _agreement(pipeline, request, analysis, bags) if len(bags) > 1 else None


def _agreement(pipeline: Pipeline, request: Request, analysis: QueryAnalysis, bags: Sequence[Bag]) -> Accuracy | None:
    """Train without every fourth picture of each bag, and see how often those go back to their own."""
    index = analysis.index
    rows = [index.rows(bag.pictures) for bag in bags]
    firsts = {own[0] for own in rows}  # so that no bag is left empty
    held = {row for own in rows for row in own[1::_HOLD_EVERY]} - firsts
    tests: list[tuple[Picture, str]] = [
        (index.pictures[row], bag.name) for bag, own in zip(bags, rows, strict=True) for row in own if row in held
    ]
    if not tests:
        return None
    rest = [replace(bag, pictures=tuple(p for p in bag.pictures if index.row[p.id] not in held)) for bag in bags]
    predictions = pipeline.trial(request, analysis, rest, [picture for picture, _ in tests])
    answers = (
        Answer(prediction, name, prediction.nearest) for prediction, (_, name) in zip(predictions, tests, strict=True)
    )
    return Accuracy(AGREEMENT, tuple(answers), len(bags))
