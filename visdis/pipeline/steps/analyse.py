"""Analyse: fit the model to a gathered corpus, and put names and pictures to its numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from visdis.model.fit import Fit, fit
from visdis.model.matches import Match, QueryStatus
from visdis.model.naming import first_free, noun_names
from visdis.model.weights import fitted
from visdis.pipeline.steps.discover import OWN, search_text
from visdis.pipeline.steps.evaluate import without_labelled
from visdis.pipeline.steps.gather import KEYWORD, Gathered, Gatherer
from visdis.pipeline.support.search import Searcher
from visdis.sources.queries.vocabulary import is_in_dictionary
from visdis.types import Query, QueryAnalysis, Request

GROUP = "a group of results"  # the origin of a candidate that no text proposed


def analyse(gatherer: Gatherer, gathered: Gathered) -> QueryAnalysis:
    """Return every candidate's θ, and ρ for the top N."""
    request, discovery, loader = gatherer.request, gatherer.discovery, gatherer.loader
    gatherer.features.progress("Distinguishing the queries", 0, 1)
    found = fit(gathered.corpus, request.params, gatherer.method, fitted())
    others = [index for index in range(len(found.matches)) if index not in found.compared]
    order = [*found.compared, *sorted(others, key=lambda index: -found.matches[index].theta)]
    is_unknown = _is_unknown_word(gatherer, found)
    queries = _queries(gatherer, gathered, found, is_unknown)
    return QueryAnalysis(
        snapshot=gatherer.searcher.snapshot,
        model=loader.encoder.key,
        results=gatherer.results,
        queries=tuple(queries[index] for index in order),
        index=gathered.index,
        common=gathered.common,
        corpus=gathered.corpus,
        method=gatherer.method,
        matches=tuple(found.matches[index] for index in order),
        evidence=found.evidence,
        labels=gatherer.labels,
        meanings=gatherer.text.meanings if gatherer.text else None,
        is_unknown_word=is_unknown,
        discovered=discovery.found + len(found.matches) - len(discovery.candidates),
        warnings=tuple(filter(None, (*discovery.warnings, loader.encoder.warning))),
        missing=(*discovery.missing, *gatherer.missing, *loader.missing()),
    )


def as_group_name(name: str, keyword: str) -> str:
    """Return a name such as "maus (device)" as "group: device", which does not pass for a meaning of the word."""
    return "group: " + name.removeprefix(f"{keyword} (").removesuffix(")")


def cut_short(request: Request, searcher: Searcher, top: Sequence[Query]) -> Iterator[str]:
    """Yield a sentence on the queries that have more pictures than the user may think were used."""
    packed, most = searcher.source.packed(request.keyword), request.params.pictures
    if packed and (partial := [query.text for query in top if query.found and query.searches[0] not in packed.held]):
        yield f"The pack holds only the first few pictures of {', '.join(partial)}."
    if more := [sense for sense in request.senses if searcher.has_more(sense, most)]:
        yield f"Only the first {most} pictures of {', '.join(more)} were used. Raise --pictures for more."


def _is_unknown_word(gatherer: Gatherer, found: Fit) -> bool:
    """Return whether only the results themselves can say what the keyword means."""
    origins = {origin for candidate in gatherer.candidates for origin in candidate.origins}
    if KEYWORD not in origins or OWN in origins or is_in_dictionary(gatherer.request.keyword):
        return False
    top = [found.matches[index].query for index in found.compared]
    return all(index is None or KEYWORD in gatherer.candidates[index].origins for index in top)


def _queries(gatherer: Gatherer, gathered: Gathered, found: Fit, is_unknown_word: bool) -> list[Query]:
    """Return each match as a query with its pictures, in the order of the matches."""
    index, queries = gathered.index, list[Query]()
    for number, match in enumerate(found.matches):
        probes = tuple(index.pictures[row] for row in match.probes)
        if match.query is None:
            name = _group_name(gathered, match, found.matches, queries, is_unknown_word)
            query = Query(name, (GROUP,), match.theta, probes, is_group=True)
        else:
            candidate = gatherer.candidates[match.query]
            searches = (search_text(candidate),) if candidate.query in gathered.found else ()
            in_entry = bool(candidate.entry_rank)
            query = Query(candidate.query, candidate.origins, match.theta, probes, in_entry=in_entry, searches=searches)
        if number not in found.compared:
            queries.append(replace(query, fault=match.fault or QueryStatus.BEYOND_N))
            continue
        belongs = found.nearest == found.compared.index(number)
        results = [picture for picture in gatherer.results if belongs[index.row[picture.id]]]
        results_in_bag = without_labelled(results, gatherer.labels, index)
        queries.append(replace(query, found=tuple(gathered.found.get(query.text, ())), results=results_in_bag))
    return queries


def _group_name(
    gathered: Gathered, group: Match, matches: Sequence[Match], earlier: Sequence[Query], is_unknown_word: bool
) -> str:
    """Return a name for a group of results that no earlier candidate has."""
    corpus, taken = gathered.corpus, [query.text for query in earlier]
    if corpus.phrases is None:
        return first_free([f"group {1 + sum(query.is_group for query in earlier)}"], taken)
    rivals = [np.setdiff1d(match.matched, group.matched) for match in matches if len(match.won)]
    names = noun_names(corpus, group.matched, rivals, fitted(), len(taken) + 1)
    if is_unknown_word:
        names = [as_group_name(name, corpus.phrases.texts[0]) for name in names]
    return first_free(names, taken)
