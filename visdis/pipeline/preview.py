"""Gives the user something to look at during a first search: the arriving results, and then provisional senses."""

from collections.abc import Callable
from dataclasses import replace

from visdis.corpus.builder import method_of
from visdis.corpus.gather import gather_first_results
from visdis.corpus.opening import OpenSource
from visdis.pipeline.steps.analyse import analyse
from visdis.pipeline.steps.select import select
from visdis.types import Hit, Picture, Preview

_FIRST_RESULTS = 48  # in which a sense with a tenth of the results is seldom missed


def preview(opened: OpenSource, show: Callable[[Preview], None]) -> None:
    """Show the first results before any model is loaded, and then the senses that the lexicon finds in them."""
    wanted = opened.request.params.results
    first = opened.searcher.results(min(wanted, _FIRST_RESULTS))
    arrived: list[Picture] = []
    for picture in opened.loader.fetch(first, "Fetching the first results"):
        arrived.append(picture)
        show(Preview(tuple(arrived)))
    if not (arrived and method_of(opened.request).reads_text):
        return
    was_shown = _show_provisional_senses(opened, first, show)
    if was_shown and opened.source.live:  # whose further searches and downloads take long enough for an update
        hits = opened.searcher.results(wanted)
        if len(hits) > len(first):
            _show_provisional_senses(opened, hits, show)


def _show_provisional_senses(opened: OpenSource, hits: list[Hit], show: Callable[[Preview], None]) -> bool:
    """Show the lexicon's senses in some results. Return False if pictures are missing, which the run will explain."""
    loader = replace(opened.loader)  # a new one, so that the run's own counts of pictures start from nothing
    pictures = loader.load(hits, "Reading the first results")
    if not pictures or loader.missing():
        return False
    request = replace(opened.request, queries=(), corrections=(), add=(), not_=())
    gathered = gather_first_results(replace(opened, request=request, loader=loader), hits)
    bags = select(analyse(request, gathered), request).bags
    show(Preview(pictures, tuple((bag.name, bag.pictures) for bag in bags)))
    return True
