"""Distinguish: how surely the best queries are told apart, which completes the analysis."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from visdis.method.arrays import Floats
from visdis.method.distinguish import rho_matrix
from visdis.method.select import Evidence
from visdis.method.similarity import unit
from visdis.pipeline.context import RunContext
from visdis.pipeline.discover import Discovery
from visdis.pipeline.evaluate import without_labelled
from visdis.pipeline.match import Matching
from visdis.pipeline.memo import remembered, step_key
from visdis.types import Index, Labels, Picture, Query, QueryAnalysis


def distinguish(
    context: RunContext, found: Discovery, matching: Matching, bags: Mapping[str, Sequence[Picture]], labels: Labels
) -> QueryAnalysis:
    loader = context.loader()
    own = loader.pictures(found.results, context.request.keyword)
    probes = chain(*(query.probes for query in matching.queries))
    index = Index.of(chain(own, *bags.values(), probes, (picture for picture, _ in labels)), loader.vectors)
    queries = [replace(q, pictures=without_labelled(bags.get(q.text, ()), labels, index)) for q in matching.queries]
    top, rest = [query for query in queries if query.pictures], [query for query in queries if not query.pictures]
    vectors, rows = unit(index.whole - matching.common), tuple(index.rows(query.pictures) for query in top)
    theta, rho = np.array([query.theta for query in top], dtype=float), _rho(context, matching, index, top)
    return QueryAnalysis(
        snapshot=context.snapshot,
        notice=context.source.notice,
        model=loader.encoder.key,
        results=own,
        queries=(*top, *rest),
        index=index,
        common=matching.common,
        evidence=Evidence(vectors, index.rows(own), rows, theta, rho, matching.threshold),
        labels=labels,
        skipped=context.skipped(),
        discovered=found.found,
        warnings=tuple(filter(None, (*found.warnings, *_cut_short(context), loader.encoder.warning))),
        missing=(*found.missing, *context.missing()),
    )


def _rho(context: RunContext, matching: Matching, index: Index, top: Sequence[Query]) -> Floats:
    # In the order of their names, so that a new ranking of the same queries finds rho stored.
    order, seed = np.argsort([query.text for query in top]), context.request.params.seed
    bags = [index.rows(top[i].pictures) for i in order]
    key = step_key("distinguish", context.loader().encoder.key, matching.common, list(map(index.ids, bags)), seed)
    context.progress("Distinguishing the queries", 0, 1)
    stored = remembered(
        context.store,
        context.snapshot.id,
        key,
        lambda: {"rho": rho_matrix(unit(index.whole - matching.common), bags, seed)},
    )
    return stored["rho"][np.ix_(*[np.argsort(order)] * 2)]


def _cut_short(context: RunContext) -> Iterator[str]:
    params = context.request.params
    if more := [sense for sense in context.request.senses if context.searcher.has_more(sense, params.pictures)]:
        yield f"Only the first {params.pictures} pictures of {', '.join(more)} were used. Raise --pictures for more."
