"""Discover: the keyword's own results, and the candidate queries that may name its senses."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import NamedTuple

from visdis.model.discover import fuse
from visdis.params import Params
from visdis.pipeline.support.search import Searcher
from visdis.sources.base import QuerySource
from visdis.sources.queries.mining import canonical
from visdis.types import Candidate, Hit, Request

OWN = "your own"


class Discovery(NamedTuple):
    results: list[Hit]
    candidates: list[Candidate]  # those to try, the user's own first
    found: int  # candidates before the cap
    warnings: list[str]
    missing: list[str]  # what a passing fault kept back


def discover(request: Request, searcher: Searcher, sources: Sequence[QuerySource]) -> Discovery:
    params, results = request.params, searcher.results(request.params.results)
    lists, failures = ([], []) if request.senses else searcher.discover(sources, results)
    found = _candidates(request, merge(request.keyword, lists))
    warnings, missing = ([failure.message for failure in failures if failure.passing == kind] for kind in (False, True))
    if not searcher.source.live and searcher.has_more(request.keyword, params.results):
        warnings.append(f"Only the first {params.results} results were looked at. Raise --results to see more.")
    candidates = found[: max(params.candidates, len(request.senses), len(request.queries))]
    if not results and (results := _stand_in(searcher, candidates, params)):
        warnings.append(f"The source has no results for “{request.keyword}” itself, so its queries' pictures stand in.")
    if packed := searcher.source.packed(request.keyword):
        warnings, missing = packed.warnings, packed.missing
    return Discovery(results, candidates, len(found), warnings, missing)


def merge(keyword: str, lists: Sequence[Sequence[Candidate]]) -> list[Candidate]:
    """Return one ranked list, in which a query's first spelling has the origins and the glosses of all its variants.

    The keyword itself is left out unless it has a gloss, as the only sense of a lexicon entry does. Counts of
    different origins cannot be compared, so a count becomes a score from the query's ranks. A single list keeps its
    order and its counts.
    """
    left_out = {canonical(keyword), ""}

    def says_more(candidate: Candidate) -> bool:
        return bool(candidate.glosses) or canonical(candidate.query) not in left_out

    lists = [list(filter(says_more, candidates)) for candidates in lists if candidates]
    merged: dict[str, Candidate] = {}
    for candidate in chain(*lists):
        form = canonical(candidate.query)
        first = merged.get(form, candidate)
        origins = tuple(dict.fromkeys(first.origins + candidate.origins))
        glosses = tuple(dict.fromkeys(first.glosses + candidate.glosses))
        merged[form] = replace(first, origins=origins, glosses=glosses)
    if len(lists) == 1:
        return list(merged.values())
    scores = fuse((canonical(candidate.query) for candidate in candidates) for candidates in lists)
    return [replace(merged[form], count=score) for form, score in scores.most_common()]


def _candidates(request: Request, offered: Sequence[Candidate]) -> list[Candidate]:
    """The user's own first."""
    if request.senses:
        return [Candidate(query, 0, (OWN,)) for query in request.senses]
    found = {canonical(candidate.query): candidate for candidate in offered}
    own = {canonical(query): Candidate(query, 0, (OWN,)) for query in (*request.queries, *request.forced)}
    return [found.pop(form, candidate) for form, candidate in own.items()] + list(found.values())


def _stand_in(searcher: Searcher, candidates: Sequence[Candidate], params: Params) -> list[Hit]:
    """For a source with queries but no results for the keyword itself: the queries' hits, taking turns."""
    found = searcher.search([candidate.query for candidate in candidates], params.pictures)
    return list(dict.fromkeys(hit for turn in zip_longest(*found.values()) for hit in turn if hit))[: params.results]
