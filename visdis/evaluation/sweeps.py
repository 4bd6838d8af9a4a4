"""Measures accuracy over a grid of settings (the paper's figures 5 and 6)."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

from visdis.evaluation.accuracy import Accuracy, assess
from visdis.pipeline import Pipeline
from visdis.pipeline.stages import analysis_inputs, training_inputs
from visdis.pipeline.steps.clean import weakest_bags
from visdis.pipeline.steps.select import select
from visdis.types import Request

# The paper's own values.
GRIDS: Mapping[str, Sequence[float]] = {
    "alpha": (0.2, 0.4, 0.5, 0.6, 0.8),
    "beta": (10, 20, 30, 40, 50),
    "top_n": (10, 20, 30, 40, 50, 60),
    "probes": (1, 2, 3, 4, 5, 6, 7, 8, 9),
    "gamma": (0.1, 0.3, 0.5, 0.7, 0.9),
    "rate": (0.0001, 0.0005, 0.001, 0.0015, 0.002),
}


@dataclass(frozen=True)
class Point:
    """One setting of a sweep, with the number of senses that it selects and their accuracy."""

    setting: Mapping[str, float]
    senses: int
    assessed: Accuracy | None  # None where there is nothing to score

    @property
    def accuracy(self) -> float | None:
        return self.assessed.value if self.assessed else None


def grid(names: Sequence[str]) -> list[dict[str, float]]:
    """Return every combination of the named parameters' values in GRIDS."""
    axes = [GRIDS[name] for name in names]
    return [dict(zip(names, values, strict=True)) for values in product(*axes)]


def sweep(pipeline: Pipeline, request: Request, names: Sequence[str]) -> list[Point]:
    """Measure every setting of the named parameters' grid. Settings that select the same senses are trained once."""
    settings = grid(names)
    points: list[Point] = []
    counting = replace(pipeline, progress=lambda *_: pipeline.progress("Trying settings", len(points), len(settings)))
    # The last parameter varies fastest, so only its values' analyses are needed again.
    analysed = lru_cache(maxsize=len(GRIDS[names[-1]]))(counting.analyse)
    too_small: dict[Hashable, frozenset[str]] = {}
    scored: dict[Hashable, Accuracy | None] = {}
    for setting in settings:
        pipeline.progress("Trying settings", len(points), len(settings))
        variant = request.but(**setting)
        analysis = analysed(analysis_inputs(variant))
        # This is the loop of `Pipeline.learn_senses`, with each training shared by the settings that lead to it.
        dropped = frozenset[str]()
        while True:
            selection = select(analysis, variant, dropped)
            # N and I(tq) reach the classifier only through the bags.
            key = training_inputs(variant.but(**request.params.pick("top_n", "probes")), selection)
            if key not in too_small:
                too_small[key] = weakest_bags(counting.learn(variant, analysis, selection))
            if not too_small[key]:
                break
            dropped |= too_small[key]
        if key not in scored:
            scored[key] = assess(counting, variant, analysis, selection.bags)
        points.append(Point(setting, len(selection.bags), scored[key]))
    return points
