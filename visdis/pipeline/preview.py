"""Something to look at during a first search: the results as they arrive, and then provisional senses."""

from collections.abc import Callable
from dataclasses import replace

from visdis.pipeline.context import RunContext
from visdis.pipeline.discover import Discovery
from visdis.pipeline.distinguish import distinguish
from visdis.pipeline.match import match_queries
from visdis.pipeline.select import select
from visdis.types import Picture, Preview

_FIRST = 48  # results, in which a sense with a tenth of them is seldom missed


def preview(context: RunContext, show: Callable[[Preview], None]) -> None:
    """Groups the first results by meaning. All that it fetches and embeds, the run needs anyway."""
    params = context.request.params
    request = replace(context.request, queries=(), labels=None, corrections=()).but(results=min(params.results, _FIRST))
    first = RunContext(context.store, context.options, context.encoders, request, context.progress)
    first.source, first.snapshot, first.searcher = context.source, context.snapshot, context.searcher
    hits = first.search([request.keyword], request.params.results)[request.keyword]
    arrived: list[Picture] = []

    def arrive(picture: Picture) -> None:
        arrived.append(picture)
        show(Preview(tuple(arrived)))

    first.loader().on_arrival = arrive
    if not (pictures := first.load(hits, "Reading the first results")):
        return
    show(Preview(pictures))
    if params.meaning == params.groups == "on" and not request.senses and not first.missing():
        analysis = distinguish(first, Discovery(hits, [], 0, [], []), match_queries(first, hits, [], ()), {}, ())
        show(Preview(pictures, tuple((bag.name, bag.pictures) for bag in select(analysis, request).bags)))
