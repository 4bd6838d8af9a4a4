"""Match: which candidates show up in the keyword's results, and the pictures of the best N."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from visdis.errors import VisdisError
from visdis.model import match
from visdis.model.arrays import Floats
from visdis.model.similarity import common_part, neighbour_similarity, unit
from visdis.params import Params
from visdis.pipeline.steps.evaluate import without_labelled
from visdis.pipeline.support.copies import index_of
from visdis.pipeline.support.loader import PictureLoader
from visdis.pipeline.support.search import Searcher
from visdis.sources.queries.mining import canonical
from visdis.types import Candidate, Hit, Labels, Picture, Query, Request


class Matching(NamedTuple):
    queries: list[Query]  # by theta
    common: Floats  # what all the pictures share
    threshold: float


def match_queries(
    params: Params,
    searcher: Searcher,
    loader: PictureLoader,
    results: Sequence[Hit],
    candidates: Sequence[Candidate],
    labels: Labels,
) -> Matching:
    """Fetch each candidate's probes and count their matches among the results."""
    loader.require_most()
    listed = searcher.search([candidate.query for candidate in candidates], max(params.probes, match.FEWEST))
    hits = {query: found[: params.probes] for query, found in listed.items()}
    loader.load(chain(*hits.values()), "Matching the candidates")
    own, probes = loader.pictures(results), {query: loader.pictures(found) for query, found in hits.items()}
    index = index_of(loader, chain(own, *probes.values(), (picture for picture, _ in labels)), loader.vectors)
    if not index.pictures:
        return Matching([], np.zeros(1, np.float32), 1.0)
    # First probes only, so that moving I(tq) leaves the scale, and with it rho and the heads, as they are.
    firsts = loader.pictures(found[0] for found in hits.values() if found)
    reference = index.whole[index.rows(chain(own, firsts) if own or firsts else index.pictures)]
    common = common_part(reference)
    threshold = params.match * neighbour_similarity(unit(reference - common))
    vectors, rows = unit(index.whole - common), index.rows(own)
    queries = []
    for candidate in candidates:
        usable = without_labelled(probes[candidate.query], labels, index)
        scarce = len(listed[candidate.query]) < match.FEWEST
        theta = 0 if scarce else match.theta(vectors, index.rows(usable), rows, threshold)
        queries.append(Query(candidate.query, candidate.origins, theta, usable, scarce=scarce))
    return Matching(sorted(queries, key=lambda query: (query.scarce, -query.theta)), common, threshold)


def cut_short(request: Request, searcher: Searcher, queries: Collection[str]) -> Iterator[str]:
    """Says which of these queries have more pictures than the user may think were used."""
    packed, most = searcher.source.packed(request.keyword), request.params.pictures
    if packed and (partial := [query for query in queries if query not in packed.held]):
        yield f"The pack holds only the first few pictures of {', '.join(partial)}."
    if more := [sense for sense in request.senses if searcher.has_more(sense, most)]:
        yield f"Only the first {most} pictures of {', '.join(more)} were used. Raise --pictures for more."


def fetch_bags(
    request: Request, searcher: Searcher, loader: PictureLoader, queries: Sequence[Query]
) -> dict[str, tuple[Picture, ...]]:
    """The pictures of the top N queries, and of those that the user insists on."""
    insisted = set(map(canonical, (*request.senses, *request.forced)))
    best = [query for query in queries if not query.scarce][: request.params.top_n]
    top = [query.text for query in queries if query in best or canonical(query.text) in insisted]
    hits = searcher.search(top, searcher.depth(request))
    loader.load(chain(*hits.values()), "Matching: fetching the best queries' pictures")
    loader.require_most()
    bags = {query: loader.pictures(found, query) for query, found in hits.items()}
    if empty := [sense for sense in request.senses if not bags.get(sense)]:
        raise VisdisError(f'The source has no picture for the sense "{empty[0]}". Check its spelling, or leave it out.')
    return bags
