"""Discover, match and distinguish: from a keyword to its survey."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from visdis.errors import VisdisError
from visdis.method import match
from visdis.method.distinguish import rho_matrix
from visdis.method.select import Evidence
from visdis.method.similarity import Floats, common_part, neighbour_similarity, unit
from visdis.model import Candidate, Edit, Hit, Label, Picture, Query
from visdis.sources.discovery import general_sources, merge
from visdis.sources.labels import read_labels
from visdis.sources.sample import Sample
from visdis.sources.words import canonical
from visdis.steps.harvest import Harvest
from visdis.steps.memo import remembered, step_key
from visdis.survey import Index, Survey

Labels = tuple[tuple[Picture, str], ...]

OWN = "your own"


class Matching(NamedTuple):
    queries: list[Query]  # by theta
    common: Floats  # what all the pictures share
    threshold: float


def discover(harvest: Harvest, results: Sequence[Hit]) -> tuple[list[Candidate], list[str]]:
    """All candidates, the user's own first, and a warning for each source of them that failed."""
    request = harvest.request
    if request.senses:
        return [Candidate(query, 0, (OWN,)) for query in request.senses], []
    sources = () if harvest.closed else harvest.source.query_sources() or general_sources(harvest.options)
    lists, warnings = harvest.searcher.discover(sources, results)
    found = {canonical(candidate.query): candidate for candidate in merge(request.keyword, lists)}
    own = {canonical(query): Candidate(query, 0, (OWN,)) for query in (*request.queries, *_forced(harvest))}
    return [found.pop(form, candidate) for form, candidate in own.items()] + list(found.values()), warnings


def stand_in(harvest: Harvest, candidates: Sequence[Candidate]) -> list[Hit]:
    """For a source with queries but no results for the keyword itself: the queries' hits, taking turns."""
    params = harvest.request.params
    found = harvest.search([candidate.query for candidate in candidates], params.pictures)
    return list(dict.fromkeys(hit for turn in zip_longest(*found.values()) for hit in turn if hit))[: params.results]


def labels_of(harvest: Harvest) -> list[Label]:
    """Those of the labels file, or the sample's own."""
    request, source = harvest.request, harvest.source
    if request.labels:
        return read_labels(Path(request.labels), request.keyword, harvest.options)
    return source.labels(request.keyword) if isinstance(source, Sample) else []


def labelled(harvest: Harvest, labels: Sequence[Label], results: Sequence[Picture]) -> Labels:
    """The pictures to hold out: those of `labels`, and the results that the user labelled."""
    sense_at = {label.hit.location: label.sense for label in labels}
    pictures = harvest.load((label.hit for label in labels), "Reading the labelled pictures")
    known = {picture.id: (picture, sense_at[picture.hit.location]) for picture in pictures}
    typed = {correction.target: correction.value for correction in harvest.request.edits(Edit.LABEL)}
    return tuple((known | {p.id: (p, typed[p.id]) for p in results if p.id in typed}).values())


def match_queries(
    harvest: Harvest, results: Sequence[Hit], candidates: Sequence[Candidate], labels: Labels
) -> Matching:
    """Fetch each candidate's probes and count their matches among the results."""
    params, library = harvest.request.params, harvest.library
    listed = harvest.search([candidate.query for candidate in candidates], max(params.probes, match.FEWEST))
    hits = {query: found[: params.probes] for query, found in listed.items()}
    harvest.load(chain(*hits.values()), "Matching the candidates")
    own, probes = library.pictures(results), {query: library.pictures(found) for query, found in hits.items()}
    index = Index.of(chain(own, *probes.values(), (picture for picture, _ in labels)), library.vectors)
    if not index.pictures:
        return Matching([], np.zeros(1, np.float32), 1.0)
    # First probes only, so that moving I(tq) leaves the scale, and with it rho and the heads, as they are.
    firsts = library.pictures(found[0] for found in hits.values() if found)
    reference = index.whole[index.rows(chain(own, firsts) if own or firsts else index.pictures)]
    common = common_part(reference)
    threshold = params.match * neighbour_similarity(unit(reference - common))
    vectors, rows = unit(index.whole - common), index.rows(own)
    queries = []
    for candidate in candidates:
        usable = _without(probes[candidate.query], labels, index.row)
        scarce = len(listed[candidate.query]) < match.FEWEST
        theta = 0 if scarce else match.theta(vectors, index.rows(usable), rows, threshold)
        queries.append(Query(candidate.query, candidate.origins, theta, usable, scarce=scarce))
    return Matching(sorted(queries, key=lambda query: (query.scarce, -query.theta)), common, threshold)


def fetch_bags(harvest: Harvest, queries: Sequence[Query]) -> dict[str, tuple[Picture, ...]]:
    """The pictures of the top N queries, and of those that the user insists on."""
    request = harvest.request
    insisted = set(map(canonical, (*request.senses, *_forced(harvest))))
    best = [query for query in queries if not query.scarce][: request.params.top_n]
    top = [query.text for query in queries if query in best or canonical(query.text) in insisted]
    hits = harvest.search(top, request.params.pictures)
    harvest.load(chain(*hits.values()), "Fetching the queries' pictures")
    bags = {query: harvest.library.pictures(found, query) for query, found in hits.items()}
    if empty := [sense for sense in request.senses if not bags.get(sense)]:
        raise VisdisError(f'The source has no picture for the sense "{empty[0]}". Check its spelling, or leave it out.')
    return bags


def distinguish(
    harvest: Harvest, results: Sequence[Hit], matching: Matching, bags: Mapping[str, Sequence[Picture]], labels: Labels
) -> Survey:
    """Measure rho between the bags, and put all that is known together."""
    library, seed = harvest.library, harvest.request.params.seed
    own = library.pictures(results, harvest.request.keyword)
    probes = chain(*(query.probes for query in matching.queries))
    index = Index.of(chain(own, *bags.values(), probes, (picture for picture, _ in labels)), library.vectors)
    queries = [replace(q, pictures=_without(bags.get(q.text, ()), labels, index.row)) for q in matching.queries]
    top, rest = [query for query in queries if query.pictures], [query for query in queries if not query.pictures]
    vectors, rows = unit(index.whole - matching.common), tuple(index.rows(query.pictures) for query in top)

    # In the order of their names, so that a new ranking of the same queries finds rho stored.
    order = np.argsort([query.text for query in top])
    by_name = [rows[i] for i in order]
    ids = [[index.pictures[row].id for row in bag] for bag in by_name]
    key = step_key("rho", library.embedder.key, matching.common, ids, seed)
    harvest.progress("Telling the queries apart", 0, 1)
    rho = remembered(harvest.store, harvest.snapshot.id, key, lambda: {"rho": rho_matrix(vectors, by_name, seed)})[
        "rho"
    ]
    back = np.argsort(order)

    theta = np.array([query.theta for query in top], dtype=float)
    return Survey(
        snapshot=harvest.snapshot,
        notice=harvest.source.notice,
        model=library.embedder.key,
        results=own,
        queries=(*top, *rest),
        index=index,
        common=matching.common,
        evidence=Evidence(vectors, index.rows(own), rows, theta, rho[np.ix_(back, back)], matching.threshold),
        labels=labels,
        skipped=harvest.skipped(),
    )


def _forced(harvest: Harvest) -> list[str]:
    return [correction.target for correction in harvest.request.edits(Edit.FORCE)]


def _without(pictures: Iterable[Picture], labels: Labels, row: Mapping[str, int]) -> tuple[Picture, ...]:
    """Less the labelled pictures and their near duplicates."""
    held_out = {row[picture.id] for picture, _ in labels}
    return tuple(picture for picture in pictures if row[picture.id] not in held_out)
