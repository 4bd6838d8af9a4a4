"""Something to look at during a first search: the results as they arrive, and then provisional senses."""

from collections.abc import Callable
from dataclasses import replace

from visdis.pipeline.context import RunContext
from visdis.pipeline.steps.analyse import analyse
from visdis.pipeline.steps.discover import Discovery, with_entry
from visdis.pipeline.steps.gather import Gatherer
from visdis.pipeline.steps.select import select
from visdis.types import Hit, Picture, Preview

_FIRST_RESULTS = 48  # in which a sense with a tenth of the results is seldom missed


def preview(context: RunContext, show: Callable[[Preview], None]) -> None:
    """Show the first results before any model is loaded, and then the senses that the lexicon finds in them."""
    wanted = context.request.params.results
    first = context.searcher.results(min(wanted, _FIRST_RESULTS))
    arrived: list[Picture] = []
    for picture in context.loader.fetch(first, "Fetching the first results"):
        arrived.append(picture)
        show(Preview(tuple(arrived)))
    if not (arrived and context.method.reads_text):
        return
    senses = _provisional_senses(context, first)
    if senses is None:
        return
    show(senses)
    if context.source.live:  # whose further searches and downloads take long enough for another look
        hits = context.searcher.results(wanted)
        if len(hits) > len(first) and (senses := _provisional_senses(context, hits)):
            show(senses)


def _provisional_senses(context: RunContext, hits: list[Hit]) -> Preview | None:
    """Match the lexicon's entry with some results. Return None if pictures are missing, which the run will explain."""
    loader = context.new_loader()
    pictures = loader.load(hits, "Reading the first results")
    if not pictures or loader.missing():
        return None
    request = replace(context.request, queries=(), corrections=(), add=(), not_=())
    candidates = with_entry(context.entry, []) if isinstance(context.entry, list) else []
    discovery = Discovery(hits, candidates, len(candidates), [], [])
    gatherer = Gatherer(request, context.method, context.searcher, loader, context.features, discovery)
    bags = select(analyse(gatherer, gatherer.corpus_with({})), request).bags
    return Preview(pictures, tuple((bag.name, bag.pictures) for bag in bags))
