"""Analyse: fit the model to a gathered corpus, and put names and pictures to its numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from visdis.corpus.builder import KEYWORD, method_of
from visdis.corpus.discover import OWN, search_text
from visdis.corpus.gather import Gathered
from visdis.corpus.labels import without_labelled
from visdis.model import unwanted
from visdis.model.corpus import Corpus
from visdis.model.fit import Fit, fit
from visdis.model.matches import Match, QueryStatus
from visdis.model.naming import first_free, noun_names
from visdis.model.weights import fitted
from visdis.sources.queries.vocabulary import is_in_dictionary
from visdis.types import Labels, Limits, Query, QueryAnalysis, Request, unique

GROUP = "a group of results"  # the origin of a candidate that no text proposed
USER = "you"  # the origin of an added sense


def analyse(request: Request, gathered: Gathered) -> QueryAnalysis:
    """Return every candidate's θ, and ρ for the top N. It touches neither store nor network."""
    indexed, method = gathered.indexed, method_of(request)
    found = fit(indexed.corpus, request.params, method, fitted())
    others = [number for number in range(len(found.matches)) if number not in found.compared]
    others.sort(key=lambda number: -found.matches[number].theta)
    order = [*found.compared, *others]
    is_unknown_word = _is_unknown_word(request.keyword, gathered, found)
    queries = _queries(gathered, found, is_unknown_word)

    searches: set[str] = set()
    for number in found.compared:
        searches.update(queries[number].searches)
    siglip = gathered.siglip
    if siglip and indexed.corpus.ruled_out:
        siglip = replace(siglip, words=unwanted.competing_texts(indexed.corpus, found.matches))
    return QueryAnalysis(
        snapshot=gathered.snapshot,
        model=gathered.model,
        results=gathered.results,
        queries=tuple(queries[number] for number in order),
        index=indexed.index,
        common=indexed.common,
        corpus=indexed.corpus,
        method=method,
        matches=tuple(found.matches[number] for number in order),
        evidence=found.evidence,
        labels=gathered.labels,
        siglip=siglip,
        is_unknown_word=is_unknown_word,
        unwanted=tuple(thing.examples for thing in gathered.definitions.ruled_out if thing.examples),
        discovered=len(found.matches) + gathered.untried_candidates,
        notice=gathered.notice,
        skipped=gathered.skipped,
        reading=gathered.reading,
        deferred=not gathered.deferred_searches.isdisjoint(searches),
        warnings=(*gathered.warnings, *_warnings(request, gathered.limits, found, queries)),
        unread_labels=gathered.unread_labels,
        cross_validated=gathered.cross_validated,
        missing=gathered.missing,
    )


def as_group_name(name: str, keyword: str) -> str:
    """Return a name such as "maus (device)" as "group: device", which does not pass for a meaning of the word."""
    return "group: " + name.removeprefix(f"{keyword} (").removesuffix(")")


def _warnings(request: Request, limits: Limits, found: Fit, queries: Sequence[Query]) -> Iterator[str]:
    """Yield a warning on queries that lack pictures, on senses that N cuts off, and on each that could not be added."""
    partial = []
    for number in found.compared:
        query = queries[number]
        if query.found and query.searches[0] in limits.partial_searches:
            partial.append(query.text)
    if partial:
        yield f"The {limits.noun} holds only the first few pictures of {', '.join(partial)}."
    if found.cut_off:
        names = ", ".join(f"“{queries[number].text}”" for number in found.cut_off)
        yield (
            f"N = {request.params.top_n} cuts off what no compared candidate shows: {names}. A sense may be missing, "
            "and its pictures may be sorted into another. Raise N."
        )
    for query in queries:
        if query.given_name and query.exclusion:
            yield (
                f"No picture shows “{query.given_name}” better than it shows another sense, so it was not added. "
                "Try other words, or examples."
            )


def _is_unknown_word(keyword: str, gathered: Gathered, found: Fit) -> bool:
    """Return whether only the results themselves can say what the keyword means."""
    origins: set[str] = set()
    for candidate in gathered.candidates:
        origins.update(candidate.origins)
    if KEYWORD not in origins or OWN in origins or is_in_dictionary(keyword):
        return False
    top = [found.matches[number].query for number in found.compared]
    return all(number is None or KEYWORD in gathered.candidates[number].origins for number in top)


def _queries(gathered: Gathered, found: Fit, is_unknown_word: bool) -> list[Query]:
    """Return each match as a query with its pictures, in the order of the matches."""
    indexed, index = gathered.indexed, gathered.indexed.index
    held_out = tuple(label for label in gathered.labels if label[0].id not in gathered.cross_validated)
    added_in_top = [top for top, number in enumerate(found.compared) if found.matches[number].added is not None]
    is_taken = np.isin(found.nearest, added_in_top)
    queries: list[Query] = []
    for number, match in enumerate(found.matches):
        if match.added is not None:
            queries.append(_added_query(gathered, found, number, queries, held_out))
            continue
        probes = tuple(index.pictures[row] for row in match.probes)
        if match.query is None:
            name = _group_name(indexed.corpus, match, found.matches, queries, is_unknown_word)
            query = Query(name, (GROUP,), match.theta, probes, is_group=True)
        else:
            candidate = gathered.candidates[match.query]
            searches = (search_text(candidate),) if candidate.query in indexed.found else ()
            in_entry = bool(candidate.entry_rank)
            query = Query(candidate.query, candidate.origins, match.theta, probes, in_entry=in_entry, searches=searches)
        if number not in found.compared:
            queries.append(replace(query, exclusion=match.exclusion or QueryStatus.BEYOND_N))
            continue
        belongs = found.nearest == found.compared.index(number)
        results = [picture for picture in gathered.results if belongs[index.row[picture.id]]]
        results_in_bag = without_labelled(results, held_out, index)
        own_found = [picture for picture in indexed.found.get(query.text, ()) if not is_taken[index.row[picture.id]]]
        queries.append(replace(query, found=tuple(own_found), results=results_in_bag))
    return queries


def _added_query(gathered: Gathered, found: Fit, number: int, earlier: Sequence[Query], held_out: Labels) -> Query:
    """Return an added sense with its examples, and with its like among the results and all that was searched for."""
    match, index = found.matches[number], gathered.indexed.index
    assert match.added is not None
    sense = gathered.definitions.added[match.added]
    query = Query(
        sense.text,
        (USER,),
        match.theta,
        (),
        is_group=True,
        is_added=True,
        given_name=sense.name,
        searches=sense.searches,
    )
    if match.exclusion:
        return replace(query, exclusion=match.exclusion)
    belongs = found.nearest == found.compared.index(number)
    at_hand = [*sense.searched, *gathered.results]
    for rival in earlier:
        if rival.exclusion in (None, QueryStatus.REPLACED):
            at_hand += gathered.indexed.found.get(rival.text, ())
    belonging = [picture for picture in at_hand if belongs[index.row[picture.id]]]
    likes = without_labelled(belonging, held_out, index)
    examples = without_labelled(sense.examples, held_out, index)
    example_rows = set(index.rows(examples))
    taken_from = {}
    for picture in likes:
        row = index.row[picture.id]
        if row not in example_rows:
            former = found.nearest_before_adding[row]
            taken_from[picture.id] = earlier[former].text if former >= 0 else ""
    return replace(query, results=unique((*examples, *likes)), examples=examples, taken_from=tuple(taken_from.items()))


def _group_name(
    corpus: Corpus, group: Match, matches: Sequence[Match], earlier: Sequence[Query], is_unknown_word: bool
) -> str:
    """Return a name for a group of results that no earlier candidate has."""
    taken = [query.text for query in earlier]
    if corpus.phrases is None:
        earlier_groups = sum(query.is_group for query in earlier)
        return first_free([f"group {earlier_groups + 1}"], taken)
    rivals = [np.setdiff1d(match.matched, group.matched) for match in matches if len(match.won)]
    names = noun_names(corpus, group.matched, rivals, fitted(), len(taken) + 1)
    if is_unknown_word:
        names = [as_group_name(name, corpus.phrases.texts[0]) for name in names]
    return first_free(names, taken)
