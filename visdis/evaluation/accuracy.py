"""ACA: the mean, over the true senses, of the share of their pictures that is classified rightly."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from visdis.model import Bag, Picture, Verdict
from visdis.pipeline import Pipeline
from visdis.request import Request
from visdis.result import Result
from visdis.survey import Survey

ACA = "ACA"
AGREEMENT = "Agreement on held-out search results"
_HOLD_EVERY = 4


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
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
        """95%, from each sense's Jeffreys posterior. A bootstrap would have no width at a perfect score."""
        right, total = np.array(list(self.counts.values())).T
        draws = np.random.default_rng(0).beta(right + 0.5, total - right + 0.5, (4000, len(right)))
        low, high = np.quantile(draws.mean(axis=1), [0.025, 0.975])
        return min(float(low), self.value), max(float(high), self.value)

    def as_json(self) -> dict[str, Any]:
        return {
            "aca": round(self.value, 4),
            "interval": [round(end, 4) for end in self.interval],
            "senses": self.senses,
            "pictures": len(self.answers),
            "by_label": {truth: round(right / total, 4) for truth, (right, total) in self.counts.items()},
        }


def tie(truths: Sequence[str], senses: Sequence[str | None], twins: Sequence[Hashable]) -> list[str | None]:
    """The label that each picture's sense stands for, as learned from the other half of the pictures.

    Names cannot tie "fruit bat" to the label "animal". Pictures with the same `twins` value share a half.
    """
    seen: Counter[str] = Counter()
    half: dict[Hashable, int] = {}
    for i in np.random.default_rng(0).permutation(len(truths)):
        if twins[i] not in half:
            half[twins[i]] = seen[truths[i]] % 2
            seen[truths[i]] += 1
    votes: defaultdict[tuple[int, str | None], Counter[str]] = defaultdict(Counter)
    for truth, sense, twin in zip(truths, senses, twins, strict=True):
        if sense is not None:
            votes[half[twin], sense][truth] += 1
    others = (votes[1 - half[twin], sense] for sense, twin in zip(senses, twins, strict=True))
    return [max(sorted(vote), key=vote.__getitem__, default=None) for vote in others]


def labelled_accuracy(survey: Survey, tests: Sequence[Verdict], senses: int) -> Accuracy:
    """ACA of verdicts on the survey's labelled pictures."""
    truths = [truth for _, truth in survey.labels]
    given = tie(truths, [test.nearest for test in tests], [survey.index.row[test.picture.id] for test in tests])
    return Accuracy(ACA, tuple(map(Answer, tests, truths, given)), senses)


def aca(result: Result) -> Accuracy | None:
    """None without labels."""
    return labelled_accuracy(result.survey, result.tests, len(result.senses)) if result.tests else None


def assess(pipeline: Pipeline, request: Request, survey: Survey, bags: Sequence[Bag]) -> Accuracy | None:
    """ACA where there are labels, and agreement otherwise. None if there is nothing to tell apart."""
    if survey.labels:
        tests = pipeline.trial(request, survey, bags, [picture for picture, _ in survey.labels])
        return labelled_accuracy(survey, tests, len(bags))
    return _agreement(pipeline, request, survey, bags) if len(bags) > 1 else None


def _agreement(pipeline: Pipeline, request: Request, survey: Survey, bags: Sequence[Bag]) -> Accuracy | None:
    """Train without every fourth picture of each bag, and see how often those go back to their own."""
    index = survey.index
    rows = [index.rows(bag.pictures) for bag in bags]
    firsts = {own[0] for own in rows}  # so that no bag is left empty
    held = {row for own in rows for row in own[1::_HOLD_EVERY]} - firsts
    tests: list[tuple[Picture, str]] = [
        (index.pictures[row], bag.name) for bag, own in zip(bags, rows, strict=True) for row in own if row in held
    ]
    if not tests:
        return None
    rest = [replace(bag, pictures=tuple(p for p in bag.pictures if index.row[p.id] not in held)) for bag in bags]
    verdicts = pipeline.trial(request, survey, rest, [picture for picture, _ in tests])
    answers = (Answer(verdict, name, verdict.nearest) for verdict, (_, name) in zip(verdicts, tests, strict=True))
    return Accuracy(AGREEMENT, tuple(answers), len(bags))
