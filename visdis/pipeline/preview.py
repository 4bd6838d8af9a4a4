"""Something to look at during a first search: the results as they arrive, and then provisional senses.

All that is fetched and embedded here, the run needs anyway.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from visdis.pipeline.discover import Discovery, discover
from visdis.pipeline.distinguish import distinguish
from visdis.pipeline.match import match_queries
from visdis.pipeline.select import select
from visdis.pipeline.support.context import RunContext
from visdis.progress import Progress
from visdis.sources.locations import Locations
from visdis.types import Candidate, Hit, Picture, Preview

_FIRST = 48  # results, in which a sense with a tenth of them is seldom missed
_CANDIDATES = (8, 16, 32, 64)  # after so many, the senses are brought up to date

Stage = tuple[list[Hit], list[Candidate]]


def preview(context: RunContext, show: Callable[[Preview], None]) -> None:
    """Shows the first results before any model is loaded, and then the senses of all that has arrived."""
    request, params = context.request, context.request.params
    arrived: list[Picture] = []
    for picture in _fetch(context, next(_stages(context))[0], context.progress):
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
    keyword, wanted = context.request.keyword, context.request.params.results
    yield (first := context.search([keyword], min(wanted, _FIRST))[keyword]), []
    if context.source.live:
        if len(hits := context.search([keyword], wanted)[keyword]) > len(first):
            yield hits, []
        candidates = discover(context).candidates
        yield from ((hits, candidates[:count]) for count in _CANDIDATES if count < len(candidates))


def _fetch(context: RunContext, hits: Sequence[Hit], progress: Progress) -> Iterator[Picture]:
    reader = context.source.reader or Locations(context.options.allow_private)
    return context.loader().fetch(hits, reader, progress, "Fetching the first results")


def _senses(context: RunContext, hits: list[Hit], candidates: list[Candidate]) -> Preview | None:
    """None where pictures are missing, which is for the run itself to explain."""
    request = replace(context.request, queries=(), labels=None, corrections=(), add=(), not_=())
    stage = RunContext(context.store, context.options, context.encoders, request, context.progress)
    stage.source, stage.snapshot, stage.searcher = context.source, context.snapshot, context.searcher
    if not (pictures := stage.load(hits, "Reading the first results")) or stage.missing():
        return None
    matching = match_queries(stage, hits, candidates, ())
    if stage.missing():
        return None
    analysis = distinguish(stage, Discovery(hits, candidates, len(candidates), [], []), matching, {}, ())
    return Preview(pictures, tuple((bag.name, bag.pictures) for bag in select(analysis, request).bags))
