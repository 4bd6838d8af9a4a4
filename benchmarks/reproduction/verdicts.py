"""Turns right and wrong answers into intervals, and intervals into a verdict."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from visdis.evaluation.claims import MAX_STABLE_SPREAD, MIN_USEFUL_GAIN, Bar, Claim, Verdict

DRAWS = 4000


@dataclass(frozen=True)
class Score:
    value: float
    draws: np.ndarray

    @classmethod
    def of(cls, answers: Iterable[tuple[Hashable, bool]]) -> "Score":
        """Return the mean over classes, with a Bayesian bootstrap. Its seed is fixed, so that scores are paired."""
        classes, rng = defaultdict(list), np.random.default_rng(0)
        for truth, right in answers:
            classes[truth].append(right)
        draws = [rng.dirichlet(np.ones(len(rights)), DRAWS) @ rights for rights in classes.values()]
        return cls(float(np.mean(list(map(np.mean, classes.values())))), np.mean(draws, axis=0))

    def __sub__(self, other: "Score") -> "Score":
        return Score(self.value - other.value, self.draws - other.draws)

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.quantile(self.draws, (0.025, 0.975)).round(4)
        return float(low), float(high)

    def __str__(self) -> str:
        return "{:+.1f} ({:+.1f} to {:+.1f})".format(*(round(100 * x, 1) + 0 for x in (self.value, *self.interval)))


Scores = Mapping[str, Score]  # by variant


def last_is_best(scores: Scores) -> Verdict:
    *others, last = scores
    rival = max(others, key=lambda name: scores[name].value)
    return _gain(scores, last, rival)


def last_beats_first(scores: Scores) -> Verdict:
    first, *_, last = scores
    return _gain(scores, last, first)


def is_stable(scores: Scores) -> Verdict:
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
