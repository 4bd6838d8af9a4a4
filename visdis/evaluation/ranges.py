"""Where along each slider's range the senses change, with the other sliders where they are."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from visdis.errors import NotStored
from visdis.method.select import QueryStatus, Shortlist, choose, select_literal, shortlist
from visdis.params import TUNABLES, Params
from visdis.pipeline import Pipeline, analysis_inputs
from visdis.pipeline.context import RunContext
from visdis.types import QueryAnalysis, Request

Senses = list[set[str]]  # each as its queries

_REMEMBERED = 600  # shortlists, of up to 200 KB each
_listed: dict[Hashable, "_Listed"] = {}


@dataclass(frozen=True)
class Stretch:
    """Neighbouring values that give the same senses, before the user's corrections."""

    values: tuple[float, ...]
    senses: int | None  # None where their pictures have not been fetched


@dataclass(frozen=True)
class _Listed:
    queries: tuple[str, ...]
    shortlist: Shortlist
    room: bool  # whether N cut nothing

    @classmethod
    def of(cls, analysis: QueryAnalysis, params: Params) -> "_Listed":
        searched = sum(not query.scarce and query.group is None for query in analysis.queries)
        room = params.top_n >= max(searched, len(analysis.evidence.groups) + 1)
        return cls(tuple(query.text for query in analysis.top), shortlist(analysis.evidence, params), room)

    def senses(self, params: Params) -> Senses:
        decisions = (choose if params.selection == "mended" else select_literal)(self.shortlist, params)
        heads = [place for place, decision in enumerate(decisions) if decision.status == QueryStatus.SENSE]
        return [{self.queries[p] for p, d in enumerate(decisions) if head in (p, d.rival)} for head in heads]


def selection_ranges(analysis: QueryAnalysis, request: Request) -> dict[str, list[Stretch]]:
    """Of alpha and beta."""
    listed, params = _Listed.of(analysis, request.params), request.params
    return {
        name: _stretches([(value, listed.senses(params.but(**{name: value}))) for value in steps(name)])
        for name in ("alpha", "beta")
    }


def matching_ranges(pipeline: Pipeline, request: Request) -> dict[str, list[Stretch]]:
    """Of N and I(tq), each value of which is an analysis. Nothing is fetched for them."""
    context = replace(pipeline, stored_only=True).context(analysis_inputs(request))
    return {name: _stretches(list(_along(pipeline, context, request, name))) for name in ("probes", "top_n")}


def steps(name: str, span: tuple[float, float] | None = None) -> list[float]:
    about = TUNABLES[name]
    assert about.low is not None and about.high is not None and about.step
    low, high = span or (about.low, about.high)
    return [round(low + step * about.step, 6) for step in range(round((high - low) / about.step) + 1)]


def _along(
    pipeline: Pipeline, context: RunContext, request: Request, name: str
) -> Iterator[tuple[float, Senses | None]]:
    senses, settled = None, False
    for value in steps(name, context.packed.span(name) if context.packed else None):
        pipeline.progress("Trying settings", 0, 1)
        if not settled:
            try:
                listed = _listed_at(pipeline, context, request.but(**{name: value}))
                senses, settled = listed.senses(request.params), name == "top_n" and listed.room
            except NotStored:
                senses, settled = None, value > getattr(request.params, name)
        yield value, senses


def _listed_at(pipeline: Pipeline, context: RunContext, request: Request) -> _Listed:
    context.request = analysis_inputs(request)
    key = pipeline.store.folder, context.snapshot, context.request, request.params.coherence, request.params.mixtures
    if (listed := _listed.get(key)) is None:
        analysis = pipeline.distinguish(context)
        listed = _Listed.of(analysis, request.params)
        if not analysis.missing:
            _listed[key] = listed
        for old in list(_listed)[:-_REMEMBERED]:
            _listed.pop(old, None)
    return listed


def _stretches(outcomes: Sequence[tuple[float, Senses | None]]) -> list[Stretch]:
    stretches, before = list[Stretch](), None
    for value, senses in outcomes:
        values = stretches.pop().values if stretches and _same(before, senses) else ()
        stretches.append(Stretch((*values, value), None if senses is None else len(senses)))
        before = senses
    return stretches


def _same(old: Senses | None, new: Senses | None) -> bool:
    """A sense that only gains or loses a synonym is the same."""
    if old is None or new is None:
        return old is new
    return len(old) == len(new) and all(any(sense & other for other in old) for sense in new)
