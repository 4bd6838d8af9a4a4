"""Distinguish: how surely the best queries are told apart, which completes the analysis."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from visdis.model.arrays import Arrays, Floats
from visdis.model.distinguish import rho_matrix
from visdis.model.select import Evidence
from visdis.model.similarity import unit
from visdis.model.tree import rho_on_tree
from visdis.pipeline.steps import definitions, meaning
from visdis.pipeline.steps.discover import Discovery
from visdis.pipeline.steps.evaluate import without_labelled
from visdis.pipeline.steps.groups import group_results
from visdis.pipeline.steps.match import Matching
from visdis.pipeline.support.copies import index_of
from visdis.pipeline.support.features import FeatureStore
from visdis.pipeline.support.loader import PictureLoader
from visdis.pipeline.support.memo import remembered, step_key
from visdis.types import Index, Labels, Picture, Query, QueryAnalysis, Request, Snapshot

_MOST_PAIRS = 100_000
_pairs: dict[Hashable, float] = {}  # so that raising N solves only the new ones


def distinguish(
    request: Request,
    snapshot: Snapshot,
    loader: PictureLoader,
    features: FeatureStore,
    found: Discovery,
    matching: Matching,
    bags: Mapping[str, Sequence[Picture]],
    labels: Labels,
    defined: definitions.Definitions,
) -> QueryAnalysis:
    own, (added, unwanted) = loader.pictures(found.results, request.keyword), defined
    probes = chain(*(query.probes for query in matching.queries))
    given = chain(*unwanted, *(each.examples + each.searched for each in added))
    index = index_of(
        loader, chain(own, *bags.values(), probes, (picture for picture, _ in labels), given), loader.vectors
    )
    queries = [replace(q, pictures=without_labelled(bags.get(q.text, ()), labels, index)) for q in matching.queries]
    top, rest = [query for query in queries if query.pictures], [query for query in queries if not query.pictures]
    vectors, results, params = unit(index.whole - matching.common), index.rows(own), request.params
    meanings = None
    if params.meaning == "on" and own:
        meanings = meaning.read_meanings(features, request.keyword, index, vectors, own, queries)
    grouped = group_results(index, vectors, own, meanings)
    homes = {place: grouped.home_of(index.rows(query.pictures), matching.threshold) for place, query in enumerate(top)}
    searched, groups = len(top), []
    if params.groups == "on" and not request.senses:
        groups = grouped.as_queries(queries, params.probes, matching.threshold)
    for query, leaf in groups:
        if kept := without_labelled(query.pictures, labels, index):
            homes[len(top)] = leaf
            top.append(replace(query, pictures=kept))
    rho, shown = (
        _rho(features, snapshot, matching.common, index, top, params.seed),
        {place: home for place, home in homes.items() if home},
    )
    if grouped.tree and (meanings or params.selection == "mended"):
        rho = rho_on_tree(grouped.tree, shown, rho)
    rows, theta = tuple(index.rows(query.pictures) for query in top), np.array([query.theta for query in top], float)
    unsearched = frozenset(range(searched, len(top)))
    evidence = Evidence(vectors, results, rows, theta, rho, matching.threshold, grouped.tree, shown, unsearched)
    analysis = QueryAnalysis(
        snapshot=snapshot,
        model=loader.encoder.key,
        results=own,
        queries=(*top, *rest),
        index=index,
        common=matching.common,
        evidence=evidence,
        exemplars=grouped.exemplars,
        meanings=meanings,
        labels=labels,
        unwanted=unwanted,
        discovered=found.found + len(groups),
        warnings=tuple(filter(None, (*found.warnings, loader.encoder.warning))),
        missing=(*found.missing, *loader.missing()),
    )
    chosen = definitions.chosen(request, (*own, *chain(*bags.values())))
    return _with_definitions(request, features, analysis, [*added, *chosen])


def _with_definitions(
    request: Request, features: FeatureStore, analysis: QueryAnalysis, defined: Sequence[definitions.Defined]
) -> QueryAnalysis:
    """The user's senses get their rows of D after all the others, whose rows stay as they are."""
    analysis, seeds = definitions.with_their_meanings(features, analysis, defined, request.not_)
    new, evidence = list(definitions.as_queries(analysis, dict(zip(defined, seeds, strict=True)))), analysis.evidence
    lacking = [each.name for each in defined if each.name and all(query.added != each.name for query in new)]
    notes = (f"No picture shows “{name}”, so it was not added. Try other words, or examples." for name in lacking)
    analysis = replace(analysis, warnings=(*analysis.warnings, *notes))
    if not new:
        return analysis
    count, top = len(analysis.top), (*analysis.top, *new)
    rho = _rho(features, analysis.snapshot, analysis.common, analysis.index, top, request.params.seed)
    rho[:count, :count] = evidence.rho
    evidence = replace(
        evidence,
        bags=tuple(analysis.index.rows(query.pictures) for query in top),
        theta=np.pad(evidence.theta, (0, len(new))),
        rho=rho,
        groups=evidence.groups | set(range(count, len(top))),
    )
    return replace(analysis, queries=(*top, *analysis.queries[count:]), evidence=evidence)


def _rho(
    features: FeatureStore, snapshot: Snapshot, common: Floats, index: Index, top: Sequence[Query], seed: int
) -> Floats:
    def solve() -> Arrays:
        return {"rho": rho_matrix(unit(index.whole - common), bags, seed, _pairs)}

    # In the order of their names, so that a new ranking of the same queries finds rho stored.
    order = np.argsort([query.text for query in top])
    bags = [index.rows(top[i].pictures) for i in order]
    key = step_key("distinguish", features.encoder().key, common, list(map(index.ids, bags)), seed)
    features.progress("Distinguishing the queries", 0, 1)
    if len(_pairs) > _MOST_PAIRS:
        _pairs.clear()
    return remembered(features.store, snapshot.id, key, solve)["rho"][np.ix_(*[np.argsort(order)] * 2)]
