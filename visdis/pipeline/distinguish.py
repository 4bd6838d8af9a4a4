"""Distinguish: how surely the best queries are told apart, which completes the analysis."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from visdis.method.arrays import Floats
from visdis.method.distinguish import rho_matrix
from visdis.method.select import Evidence
from visdis.method.similarity import unit
from visdis.method.tree import rho_on_tree
from visdis.pipeline import definitions, meaning
from visdis.pipeline.discover import Discovery
from visdis.pipeline.evaluate import without_labelled
from visdis.pipeline.groups import group_results
from visdis.pipeline.match import Matching
from visdis.pipeline.support.context import RunContext
from visdis.pipeline.support.memo import remembered, step_key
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
    added, unwanted = definitions.read_definitions(context, labels)
    given = chain(*unwanted, *(each.examples + each.searched for each in added))
    index = Index.of(chain(own, *bags.values(), probes, (picture for picture, _ in labels), given), loader.vectors)
    queries = [replace(q, pictures=without_labelled(bags.get(q.text, ()), labels, index)) for q in matching.queries]
    top, rest = [query for query in queries if query.pictures], [query for query in queries if not query.pictures]
    vectors, results, params = unit(index.whole - matching.common), index.rows(own), context.request.params
    meanings = None
    if params.meaning == "on" and own:
        meanings = meaning.read_meanings(context.features, context.request.keyword, index, vectors, own, queries)
    grouped = group_results(index, vectors, own, meanings)
    homes = {place: grouped.home_of(index.rows(query.pictures), matching.threshold) for place, query in enumerate(top)}
    searched, groups = len(top), []
    if params.groups == "on" and not context.request.senses:
        groups = grouped.as_queries(queries, params.probes, matching.threshold)
    for query, leaf in groups:
        if kept := without_labelled(query.pictures, labels, index):
            homes[len(top)] = leaf
            top.append(replace(query, pictures=kept))
    rho, shown = _rho(context, matching.common, index, top), {place: home for place, home in homes.items() if home}
    if grouped.tree and (meanings or params.selection == "mended"):
        rho = rho_on_tree(grouped.tree, shown, rho)
    rows, theta = tuple(index.rows(query.pictures) for query in top), np.array([query.theta for query in top], float)
    unsearched = frozenset(range(searched, len(top)))
    evidence = Evidence(vectors, results, rows, theta, rho, matching.threshold, grouped.tree, shown, unsearched)
    analysis = QueryAnalysis(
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
        exemplars=grouped.exemplars,
        meanings=meanings,
        labels=labels,
        skipped=(*context.skipped(), *context.reading.skipped),
        unwanted=unwanted,
        discovered=found.found + len(groups),
        warnings=tuple(filter(None, (*found.warnings, *_cut_short(context, top), loader.encoder.warning))),
        missing=(*found.missing, *context.missing()),
    )
    return _with_definitions(
        context, analysis, added + definitions.chosen(context.request, (*own, *chain(*bags.values())))
    )


def _with_definitions(
    context: RunContext, analysis: QueryAnalysis, defined: Sequence[definitions.Defined]
) -> QueryAnalysis:
    """The user's senses get their rows of D after all the others, whose rows stay as they are."""
    analysis, seeds = definitions.with_their_meanings(context.features, analysis, defined, context.request.not_)
    new, evidence = list(definitions.as_queries(analysis, dict(zip(defined, seeds, strict=True)))), analysis.evidence
    lacking = [each.name for each in defined if each.name and all(query.added != each.name for query in new)]
    notes = (f"No picture shows “{name}”, so it was not added. Try other words, or examples." for name in lacking)
    analysis = replace(analysis, warnings=(*analysis.warnings, *notes))
    if not new:
        return analysis
    count, top = len(analysis.top), (*analysis.top, *new)
    rho = _rho(context, analysis.common, analysis.index, top)
    rho[:count, :count] = evidence.rho
    evidence = replace(
        evidence,
        bags=tuple(analysis.index.rows(query.pictures) for query in top),
        theta=np.pad(evidence.theta, (0, len(new))),
        rho=rho,
        groups=evidence.groups | set(range(count, len(top))),
    )
    return replace(analysis, queries=(*top, *analysis.queries[count:]), evidence=evidence)


def _rho(context: RunContext, common: Floats, index: Index, top: Sequence[Query]) -> Floats:
    # In the order of their names, so that a new ranking of the same queries finds rho stored.
    order, seed = np.argsort([query.text for query in top]), context.request.params.seed
    bags = [index.rows(top[i].pictures) for i in order]
    key = step_key("distinguish", context.loader().encoder.key, common, list(map(index.ids, bags)), seed)
    context.progress("Distinguishing the queries", 0, 1)
    stored = remembered(
        context.store,
        context.snapshot.id,
        key,
        lambda: {"rho": rho_matrix(unit(index.whole - common), bags, seed, _pairs)},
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
