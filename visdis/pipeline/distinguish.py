"""Distinguish: how surely the best queries are told apart, which completes the analysis."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from visdis.method.arrays import Floats
from visdis.method.distinguish import rho_matrix, rho_of_drawings, rho_with_meaning
from visdis.method.match import is_shown
from visdis.method.meaning import distances
from visdis.method.select import Evidence
from visdis.method.similarity import unit
from visdis.pipeline import meaning
from visdis.pipeline.context import RunContext
from visdis.pipeline.corrections import gathered_queries
from visdis.pipeline.discover import Discovery
from visdis.pipeline.evaluate import without_labelled
from visdis.pipeline.match import Matching
from visdis.pipeline.memo import remembered, step_key
from visdis.sources.catalogue import notice_of
from visdis.types import Index, Labels, Picture, Query, QueryAnalysis

_MOST_PAIRS = 100_000
_pairs: dict[Hashable, float] = {}  # so that raising N solves only the new ones


def distinguish(
    context: RunContext, found: Discovery, matching: Matching, bags: Mapping[str, Sequence[Picture]], labels: Labels
) -> QueryAnalysis:
    loader = context.loader()
    own = loader.pictures(found.results, context.request.keyword)
    probes = chain(*(query.probes for query in matching.queries))
    index = Index.of(chain(own, *bags.values(), probes, (picture for picture, _ in labels)), loader.vectors)
    queries = [replace(q, pictures=without_labelled(bags.get(q.text, ()), labels, index)) for q in matching.queries]
    top, rest = [query for query in queries if query.pictures], [query for query in queries if not query.pictures]
    vectors, results, params = unit(index.whole - matching.common), index.rows(own), context.request.params
    meanings, groups = None, []
    if params.meaning == "on" and own:
        meanings = meaning.read_meanings(context, index, own, queries)
        if params.groups == "on" and not context.request.senses:
            groups = meaning.find_groups(context, meanings, index, vectors, own, matching)
        groups = [
            g._replace(query=replace(g.query, pictures=kept))
            for g in groups
            if (kept := without_labelled(g.query.pictures, labels, index))
        ]
        like = (
            meaning.results_like(meanings, vectors, index.rows(query.pictures), matching.threshold) for query in top
        )
        meanings = replace(meanings, evidence=(*like, *(group.evidence for group in groups)))
    named = {place: group.named for place, group in enumerate(groups, start=len(top))}
    top += [group.query for group in groups]
    for query in gathered_queries(context.request, without_labelled(chain(own, *bags.values()), labels, index)):
        named[len(top)] = False  # only the correction makes it a sense
        top.append(query)
        if meanings:
            shown = meaning.results_like(meanings, vectors, index.rows(query.pictures), matching.threshold)
            meanings = replace(meanings, evidence=(*meanings.evidence, shown))
    rho = by_look = _rho(context, matching, index, top)
    rows, theta = tuple(index.rows(query.pictures) for query in top), np.array([query.theta for query in top], float)
    if meanings and top:
        profiles = np.array([meanings.profile([place]) for place in range(len(top))])
        distance = distances(meanings.phrases, profiles, vectors[meanings.results], meanings.evidence)
        # What a query means is read from the results that show it. Without any, looks are all there is to go by.
        known = np.array(
            [place in named or is_shown(vectors, bag, results, matching.threshold) for place, bag in enumerate(rows)]
        )
        rho = np.where(np.outer(known, known), rho_with_meaning(by_look, distance), by_look)
        if meanings.phrases.drawn:
            rho = rho_of_drawings(rho, by_look, np.array([place not in named for place in range(len(top))]))
    drawn = bool(meanings and meanings.phrases.drawn)
    evidence = Evidence(vectors, results, rows, theta, rho, matching.threshold, named, drawn)
    return QueryAnalysis(
        snapshot=context.snapshot,
        notice=notice_of(context.source, context.request.keyword),
        reading=context.reading.summary,
        deferred=context.depth < params.pictures and any(context.searcher.has_more(q, context.depth) for q in bags),
        model=loader.encoder.key,
        results=own,
        queries=(*top, *rest),
        index=index,
        common=matching.common,
        evidence=evidence,
        by_look=by_look,
        meanings=meanings,
        labels=labels,
        skipped=(*context.skipped(), *context.reading.skipped),
        discovered=found.found + len(groups),
        warnings=tuple(filter(None, (*found.warnings, *_cut_short(context, top), loader.encoder.warning))),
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
        lambda: {"rho": rho_matrix(unit(index.whole - matching.common), bags, seed, _pairs)},
    )
    if len(_pairs) > _MOST_PAIRS:
        _pairs.clear()
    return stored["rho"][np.ix_(*[np.argsort(order)] * 2)]


def _cut_short(context: RunContext, top: Sequence[Query]) -> Iterator[str]:
    params, searched = context.request.params, [query.text for query in top if query.group is None]
    if context.packed and (partial := [query for query in searched if query not in context.packed.held]):
        yield f"The pack holds only the first few pictures of {', '.join(partial)}."
    if more := [sense for sense in context.request.senses if context.searcher.has_more(sense, params.pictures)]:
        yield f"Only the first {params.pictures} pictures of {', '.join(more)} were used. Raise --pictures for more."
