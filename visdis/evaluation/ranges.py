"""Where along each slider's range the senses change, with the other sliders where they are."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from visdis.errors import NotStored
from visdis.evaluation.settings import relate
from visdis.model.matches import QueryStatus
from visdis.params import TUNABLES
from visdis.pipeline import Pipeline, analysis_inputs
from visdis.pipeline.steps.select import select
from visdis.types import Bag, QueryAnalysis, Request

Analyses = dict[Request, QueryAnalysis]  # of one search, by their inputs
_Outcome = tuple[float, Sequence[Bag] | None]

_MOST_HELD = 20_000  # pictures, over all the analyses


@dataclass(frozen=True)
class Stretch:
    """Neighbouring values that give the same senses."""

    values: tuple[float, ...]
    names: tuple[str, ...] | None  # None where their pictures have not been fetched
    regrouped: bool  # whether more than names differ from the stretch before


def stretches(
    pipeline: Pipeline, analysis: QueryAnalysis, request: Request, name: str, held: Analyses
) -> list[Stretch]:
    """Of one parameter. Nothing is fetched. `held` keeps the other analyses that it takes."""
    found, before = list[Stretch](), None
    for value, bags in _outcomes(replace(pipeline, stored_only=True), analysis, request, name, held):
        changes, names = _changes(before, bags), None if bags is None else tuple(bag.name for bag in bags)
        if found and not changes:
            found[-1] = replace(found[-1], values=(*found[-1].values, value))
        else:
            found.append(Stretch((value,), names, bool(found) and changes != {"renamed"}))
        before = bags
    return found


def steps(name: str, span: tuple[float, float] | None = None) -> list[float]:
    about = TUNABLES[name]
    assert about.low is not None and about.high is not None and about.step
    low, high = span or (about.low, about.high)
    return [round(low + step * about.step, 6) for step in range(round((high - low) / about.step) + 1)]


def _outcomes(
    pipeline: Pipeline, analysis: QueryAnalysis, request: Request, name: str, held: Analyses
) -> Iterator[_Outcome]:
    packed = pipeline.source(request.source).packed(request.keyword)
    own, bags, settled = analysis_inputs(request), None, False
    for value in steps(name, packed.span(name) if packed else None):
        if not settled:
            pipeline.progress("Trying settings", 0, 1)
            inputs = analysis_inputs(variant := request.but(**{name: value}))
            try:
                measured = analysis if inputs == own else held.get(inputs) or pipeline.analyse(inputs)
            except NotStored:
                bags, settled = None, value > getattr(request.params, name)
            else:
                if not measured.missing and _pictures(held.copy().values()) < _MOST_HELD:
                    held.setdefault(inputs, measured)
                bags = select(measured, variant).bags
                settled = name == "top_n" and all(query.fault != QueryStatus.BEYOND_N for query in measured.queries)
        yield value, bags


def _pictures(analyses: Iterable[QueryAnalysis]) -> int:
    return sum(len(analysis.index.pictures) for analysis in analyses)


def _changes(old: Sequence[Bag] | None, new: Sequence[Bag] | None) -> set[str]:
    """A sense that only gains or loses some pictures is the same."""
    if old == new:
        return set()
    return {"unknown"} if old is None or new is None else {each.kind for each in relate(old, new)} - {"same"}
