"""Match: which candidates show up in the keyword's results, and the pictures of the best N."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from visdis.errors import VisdisError
from visdis.method import match
from visdis.method.arrays import Floats
from visdis.method.similarity import common_part, neighbour_similarity, unit
from visdis.pipeline.evaluate import without_labelled
from visdis.pipeline.support.context import RunContext
from visdis.sources.queries.mining import canonical
from visdis.types import Candidate, Hit, Index, Labels, Picture, Query


class Matching(NamedTuple):
    queries: list[Query]  # by theta
    common: Floats  # what all the pictures share
    threshold: float


def match_queries(
    context: RunContext, results: Sequence[Hit], candidates: Sequence[Candidate], labels: Labels
) -> Matching:
    """Fetch each candidate's probes and count their matches among the results."""
    params, loader = context.request.params, context.loader()
    context.require_most()
    listed = context.search([candidate.query for candidate in candidates], max(params.probes, match.FEWEST))
    hits = {query: found[: params.probes] for query, found in listed.items()}
    context.load(chain(*hits.values()), "Matching the candidates")
    own, probes = loader.pictures(results), {query: loader.pictures(found) for query, found in hits.items()}
    index = Index.of(chain(own, *probes.values(), (picture for picture, _ in labels)), loader.vectors)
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


def fetch_bags(context: RunContext, queries: Sequence[Query]) -> dict[str, tuple[Picture, ...]]:
    """The pictures of the top N queries, and of those that the user insists on."""
    request = context.request
    insisted = set(map(canonical, (*request.senses, *context.request.forced)))
    best = [query for query in queries if not query.scarce][: request.params.top_n]
    top = [query.text for query in queries if query in best or canonical(query.text) in insisted]
    hits = context.search(top, context.depth)
    context.load(chain(*hits.values()), "Matching: fetching the best queries' pictures")
    context.require_most()
    bags = {query: context.loader().pictures(found, query) for query, found in hits.items()}
    if empty := [sense for sense in request.senses if not bags.get(sense)]:
        raise VisdisError(f'The source has no picture for the sense "{empty[0]}". Check its spelling, or leave it out.')
    return bags
