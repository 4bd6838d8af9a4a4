"""Estimates what a pack costs before it is written."""

import math
from collections.abc import Sequence
from itertools import chain

from visdis.corpus.builder import CorpusBuilder
from visdis.corpus.discover import search_text
from visdis.corpus.gather import discover_candidates
from visdis.corpus.opening import OpenSource
from visdis.pipeline import Pipeline
from visdis.pipeline.workspace import cost_notice, most_calls, most_searches
from visdis.types import Request
from visdis.types.definition import definitions

_BYTES_PER_PICTURE = 35_000
_PICTURES_EMBEDDED_PER_MINUTE = 500


def cost_of_range(pipeline: Pipeline, requests: Sequence[Request]) -> str:
    """Return a notice of what it costs to pack the sliders' whole range.

    Each I(tq) has its own best N queries, so the range may need the pictures of every query that is searched.
    """
    pictures = 0
    calls = 0
    for request in requests:
        opened = pipeline.open(request)
        pictures += _most_pictures(opened)
        calls += most_calls(opened.source, request.but(collect=0), whole_range=True)
    minutes = math.ceil(pictures / _PICTURES_EMBEDDED_PER_MINUTE)
    unit = "minute" if minutes == 1 else "minutes"
    notice = (
        f"The sliders' whole range needs up to {pictures:,} pictures, less what is already stored: "
        f"at most {minutes} {unit} on a laptop, "
        f"and {pictures * _BYTES_PER_PICTURE / 1e6:,.0f} MB."
    )
    if calls:
        notice += f" {cost_notice(opened.source, calls)}"
    return notice


def _most_pictures(opened: OpenSource) -> int:
    """Return how many pictures the sliders' whole range may need."""
    request = opened.request
    depth = opened.searcher.depth(request)
    if opened.source.live:
        return request.params.results + (most_searches(request) + len(definitions(request.add))) * depth
    # A local source's searches are free, and share most of their pictures.
    discovery = discover_candidates(opened)
    texts = [search_text(candidate) for candidate in CorpusBuilder(opened, discovery).asked]
    searches = opened.searcher.search(texts, depth)
    return len({hit.location for hit in chain(discovery.results, *searches.values())})
