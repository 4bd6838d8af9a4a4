"""Something to look at during a first search: the results as they arrive, and then provisional senses.

All that is fetched and embedded here, the run needs anyway.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from visdis.pipeline.steps.definitions import Definitions
from visdis.pipeline.steps.discover import Discovery, discover
from visdis.pipeline.steps.distinguish import distinguish
from visdis.pipeline.steps.match import match_queries
from visdis.pipeline.steps.select import select
from visdis.pipeline.support.context import RunContext
from visdis.types import Candidate, Hit, Picture, Preview

_FIRST = 48  # results, in which a sense with a tenth of them is seldom missed
_CANDIDATES = (8, 16, 32, 64)  # after so many, the senses are brought up to date

Stage = tuple[list[Hit], list[Candidate]]


def preview(context: RunContext, show: Callable[[Preview], None]) -> None:
    """Shows the first results before any model is loaded, and then the senses of all that has arrived."""
    request, params = context.request, context.request.params
    arrived: list[Picture] = []
    for picture in context.loader.fetch(next(_stages(context))[0], "Fetching the first results"):
        arrived.append(picture)
        show(Preview(tuple(arrived)))
    if not (arrived and params.meaning == params.groups == "on") or request.senses:
        return
    for hits, candidates in _stages(context):
        if not (found := _senses(context, hits, candidates)):
            return
        show(found)


def _stages(context: RunContext) -> Iterator[Stage]:
    """More and more of the search. Taking turns at searching and downloading also lets their waits overlap."""
    searcher, wanted = context.searcher, context.request.params.results
    yield (first := searcher.results(min(wanted, _FIRST))), []
    if context.source.live:
        if len(hits := searcher.results(wanted)) > len(first):
            yield hits, []
        candidates = discover(context.request, searcher, context.query_sources).candidates
        yield from ((hits, candidates[:count]) for count in _CANDIDATES if count < len(candidates))


def _senses(context: RunContext, hits: list[Hit], candidates: list[Candidate]) -> Preview | None:
    """None where pictures are missing, which is for the run itself to explain."""
    request, loader = replace(context.request, queries=(), corrections=(), add=(), not_=()), context.new_loader()
    if not (pictures := loader.load(hits, "Reading the first results")) or loader.missing():
        return None
    matching = match_queries(request.params, context.searcher, loader, hits, candidates, ())
    if loader.missing():
        return None
    found = Discovery(hits, candidates, len(candidates), [], [])
    analysis = distinguish(request, context.snapshot, loader, context.features, found, matching, {}, (), Definitions())
    return Preview(pictures, tuple((bag.name, bag.pictures) for bag in select(analysis, request).bags))
