"""Finds the values at which the senses change as one parameter moves and the others stay fixed."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from visdis.errors import NotStored
from visdis.evaluation.settings import relate
from visdis.model.matches import QueryStatus
from visdis.params import TUNABLES
from visdis.pipeline import Pipeline
from visdis.pipeline.stages import analysis_inputs
from visdis.pipeline.steps.select import select
from visdis.types import Bag, QueryAnalysis, Request

Analyses = dict[Request, QueryAnalysis]  # a cache for one search, by the analyses' inputs
_Outcome = tuple[float, Sequence[Bag] | None]

_MAX_CACHED_PICTURES = 20_000  # over all the cached analyses


@dataclass(frozen=True)
class Stretch:
    """A run of neighbouring values that give the same senses."""

    values: tuple[float, ...]
    names: tuple[str, ...] | None  # None where their pictures have not been fetched
    regrouped: bool  # whether it differs from the previous stretch in more than names


def stretches(
    pipeline: Pipeline, analysis: QueryAnalysis, request: Request, name: str, held: Analyses
) -> list[Stretch]:
    """Split the named parameter's range into stretches. Nothing is fetched, and `held` caches new analyses."""
    found: list[Stretch] = []
    previous_bags = None
    for value, bags in _outcomes(pipeline.without_fetching(), analysis, request, name, held):
        changes = _kinds_of_change(previous_bags, bags)
        if found and not changes:
            found[-1] = replace(found[-1], values=(*found[-1].values, value))
        else:
            regrouped = bool(found) and changes != {"renamed"}
            found.append(Stretch((value,), _names(bags), regrouped))
        previous_bags = bags
    return found


def steps(name: str, span: tuple[float, float] | None = None) -> list[float]:
    """Return every value of the parameter's slider, within `span` if that is given."""
    tunable = TUNABLES[name]
    assert tunable.low is not None and tunable.high is not None and tunable.step
    low, high = span or (tunable.low, tunable.high)
    count = round((high - low) / tunable.step) + 1
    return [round(low + step * tunable.step, 6) for step in range(count)]


def _outcomes(
    pipeline: Pipeline, analysis: QueryAnalysis, request: Request, name: str, held: Analyses
) -> Iterator[_Outcome]:
    """Yield each value with the bags that it selects, or with None if their pictures are not stored."""
    limits = pipeline.source(request.source).limits(request.keyword)
    own_inputs = analysis_inputs(request)
    emptied_by_bags: dict[Hashable, frozenset[str]] = {}
    bags = None
    settled = False  # whether no higher value can give other senses
    for value in steps(name, limits.spans.get(name)):
        if not settled:
            pipeline.progress("Trying settings", 0, 1)
            variant = request.but(**{name: value})
            inputs = analysis_inputs(variant)
            try:
                measured = analysis
                if inputs != own_inputs:
                    measured = held.get(inputs) or pipeline.analyse(inputs)
                bags = _bags_after_cleaning(pipeline, measured, variant, emptied_by_bags)
            except NotStored:
                bags = None
                settled = value > getattr(request.params, name)
            else:
                if not measured.missing and _picture_count(held.copy().values()) < _MAX_CACHED_PICTURES:
                    held.setdefault(inputs, measured)
                cuts_some = any(query.exclusion == QueryStatus.BEYOND_N for query in measured.queries)
                settled = name == "top_n" and not cuts_some
        elif bags is not None and held.get(inputs) is measured:
            # N cuts no candidate here, so every higher N has the same analysis.
            held.setdefault(analysis_inputs(request.but(top_n=value)), measured)
        yield value, bags


def _bags_after_cleaning(
    pipeline: Pipeline, analysis: QueryAnalysis, request: Request, emptied_by_bags: dict[Hashable, frozenset[str]]
) -> Sequence[Bag]:
    """Return the senses that a run would end with. Each distinct selection is trained once, but never fine-tuned."""
    bags = select(analysis, request).bags
    key = tuple((bag.id, bag.pictures) for bag in bags)
    if key not in emptied_by_bags:
        result = pipeline.learn_senses(request.but(training="frozen", collect=0), analysis)
        emptied_by_bags[key] = result.selection.emptied
    return select(analysis, request, emptied_by_bags[key]).bags


def _picture_count(analyses: Iterable[QueryAnalysis]) -> int:
    return sum(len(analysis.index.pictures) for analysis in set(analyses))


def _names(bags: Sequence[Bag] | None) -> tuple[str, ...] | None:
    if bags is None:
        return None
    return tuple(bag.name for bag in bags)


def _kinds_of_change(old: Sequence[Bag] | None, new: Sequence[Bag] | None) -> set[str]:
    """Return how the senses differ. A sense that only gains or loses some pictures has not changed."""
    if old == new:
        return set()
    if old is None or new is None:
        return {"unknown"}
    return {relation.kind for relation in relate(old, new)} - {"same"}
