"""Turns right and wrong answers into intervals, and intervals into a verdict."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from visdis.evaluation.claims import MAX_STABLE_SPREAD, MIN_USEFUL_GAIN, Bar, Claim, Verdict

DRAWS = 4000


@dataclass(frozen=True)
class Score:
    """A mean accuracy, and its value in each draw of a bootstrap."""

    value: float
    draws: np.ndarray

    @classmethod
    def of(cls, answers: Iterable[tuple[Hashable, bool]]) -> "Score":
        """Return the mean over classes, with a Bayesian bootstrap. Its seed is fixed, so that scores are paired."""
        answers_by_class = defaultdict(list)
        for truth, is_right in answers:
            answers_by_class[truth].append(is_right)
        rng = np.random.default_rng(0)
        accuracies, draws = [], []
        for are_right in answers_by_class.values():
            accuracies.append(np.mean(are_right))
            draws.append(rng.dirichlet(np.ones(len(are_right)), DRAWS) @ are_right)
        return cls(float(np.mean(accuracies)), np.mean(draws, axis=0))

    def __sub__(self, other: "Score") -> "Score":
        return Score(self.value - other.value, self.draws - other.draws)

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.quantile(self.draws, (0.025, 0.975)).round(4)
        return float(low), float(high)

    def __str__(self) -> str:
        # Adding 0 turns -0.0 into 0.0.
        value, low, high = (round(100 * share, 1) + 0 for share in (self.value, *self.interval))
        return f"{value:+.1f} ({low:+.1f} to {high:+.1f})"


Scores = Mapping[str, Score]  # by variant


def last_is_best(scores: Scores) -> Verdict:
    """Judge the claim that the last variant beats the best of the others."""
    *others, last = scores
    rival = max(others, key=lambda name: scores[name].value)
    return _gain(scores, last, rival)


def last_beats_first(scores: Scores) -> Verdict:
    """Judge the claim that the last variant beats the first."""
    first, *_, last = scores
    return _gain(scores, last, first)


def is_stable(scores: Scores) -> Verdict:
    """Judge the claim that the best and the worst variant hardly differ."""
    worst, *_, best = sorted(scores, key=lambda name: scores[name].value)
    spread = scores[best] - scores[worst]
    low, high = spread.interval
    word = _word(holds=high < MAX_STABLE_SPREAD, fails=low > MAX_STABLE_SPREAD)
    return Verdict(word, f"{spread} from {worst} to {best}" if spread.value else "no change")


def claim(text: str, experiment: str, series: Mapping[str, Scores], verdicts: Mapping[str, Verdict]) -> Claim:
    bars = []
    for name, scores in series.items():
        for variant, score in scores.items():
            bars.append(Bar(variant, name, round(score.value, 4), *score.interval))
    return Claim(text, experiment, bars, verdicts)


def _gain(scores: Scores, name: str, rival: str) -> Verdict:
    gain = scores[name] - scores[rival]
    low, high = gain.interval
    word = _word(holds=low > 0, fails=high < MIN_USEFUL_GAIN)
    return Verdict(word, f"{gain} over {rival}")


def _word(*, holds: bool, fails: bool) -> str:
    if holds:
        return "holds"
    if fails:
        return "does not hold"
    return "cannot tell"
