"""Discover: the keyword's own results, and the candidate queries that may name its senses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import NamedTuple

from visdis.corpus.search import Answer, Searcher
from visdis.params import Params
from visdis.sources.base import QuerySource
from visdis.sources.queries.mining import canonical
from visdis.sources.queries.vocabulary import as_prompt
from visdis.store.searches import Failure
from visdis.types import Candidate, Hit, Request
from visdis.types.definition import definitions

OWN = "your own"
_RANK_DAMPING = 10  # for rank fusion. The usual 60 suits lists of a thousand, and these hold dozens


class Discovery(NamedTuple):
    """The keyword's results and its candidate queries."""

    results: list[Hit]
    candidates: list[Candidate]  # those to try: the user's own, the lexicon's, and then the commonest others
    found: int  # candidates before the cap
    warnings: list[str]
    missing: list[str]  # sentences on what failed for a temporary reason


def discover(request: Request, searcher: Searcher, sources: Sequence[QuerySource], entry: Answer) -> Discovery:
    """Search for the keyword, and ask every source for candidates. `entry` is the keyword's entry in the lexicon."""
    params = request.params
    results = searcher.results(params.results)
    lists: list[list[Candidate]] = []
    failures: list[Failure] = []
    if not request.senses:
        lists, failures = searcher.discover(sources, results)
    if isinstance(entry, Failure):
        failures, entry = [entry, *failures], []
    found = _with_users_own(request, with_entry(entry, merge(request.keyword, lists)))
    candidates = found[: max(params.candidates, len(request.senses), len(request.queries))]

    notes = searcher.source.notes(request.keyword)
    warnings, missing = list(notes.warnings), list(notes.missing)
    for failure in failures:
        if failure.passing:
            missing.append(failure.message)
        else:
            warnings.append(failure.message)
    if not searcher.source.live and searcher.has_more(request.keyword, params.results):
        warnings.append(f"Only the first {params.results} results were looked at. Raise --results to see more.")
    if not results:
        queries = list(map(search_text, candidates))
        for definition in definitions(request.add):
            queries += map(as_prompt, definition.words)
        results = _stand_in(searcher, queries, params)
        if results:
            keyword = request.keyword
            warnings.append(f"The source has no results for “{keyword}” itself, so its queries' pictures stand in.")
    return Discovery(results, candidates, len(found), warnings, missing)


def search_text(candidate: Candidate) -> str:
    """Return what a source is asked for a candidate. A glossed name such as "Rock (actor)" loses its brackets."""
    return as_prompt(candidate.query) if candidate.glosses else candidate.query


def merge(keyword: str, lists: Sequence[Sequence[Candidate]]) -> list[Candidate]:
    """Return one ranked list, in which a query's first spelling has the origins and the glosses of all its variants.

    The keyword itself is left out unless it has a gloss, as the only sense of a lexicon entry does. Counts of
    different origins cannot be compared, so a count becomes a score by reciprocal rank fusion (Cormack, Clarke and
    Büttcher, 2009). A single list keeps its order and its counts.
    """
    left_out = {canonical(keyword), ""}

    def says_more(candidate: Candidate) -> bool:
        return bool(candidate.glosses) or canonical(candidate.query) not in left_out

    lists = [list(filter(says_more, candidates)) for candidates in lists if candidates]
    merged: dict[str, Candidate] = {}
    for candidate in chain(*lists):
        form = canonical(candidate.query)
        merged[form] = _joined(merged.get(form, candidate), candidate)
    if len(lists) == 1:
        return list(merged.values())
    scores: defaultdict[str, float] = defaultdict(float)
    for candidates in lists:
        forms = dict.fromkeys(canonical(candidate.query) for candidate in candidates)
        for rank, form in enumerate(forms, start=1):
            scores[form] += 1 / (_RANK_DAMPING + rank)
    ranked = sorted(scores, key=lambda form: -scores[form])
    return [replace(merged[form], count=scores[form]) for form in ranked]


def with_entry(entry: Sequence[Candidate], others: Sequence[Candidate]) -> list[Candidate]:
    """Return the senses of a lexicon entry, and then the other candidates.

    A sense that another source proposes too takes that source's spelling, as a table of results knows no other.
    """
    by_form = {canonical(candidate.query): candidate for candidate in others}
    senses = []
    for rank, sense in enumerate(entry, start=1):
        twin = by_form.pop(canonical(sense.query), sense)
        senses.append(replace(_joined(sense, twin), query=twin.query, entry_rank=rank))
    return [*senses, *by_form.values()]


def _joined(first: Candidate, second: Candidate) -> Candidate:
    origins = tuple(dict.fromkeys(first.origins + second.origins))
    glosses = tuple(dict.fromkeys(first.glosses + second.glosses))
    return replace(first, origins=origins, glosses=glosses)


def _with_users_own(request: Request, offered: Sequence[Candidate]) -> list[Candidate]:
    """Return the user's own candidates and then the others, or just the senses if those are given."""
    if request.senses:
        return [Candidate(query, 0, (OWN,)) for query in request.senses]
    own = {canonical(query): Candidate(query, 0, (OWN,)) for query in (*request.queries, *request.forced)}
    others = []
    for candidate in offered:
        if canonical(candidate.query) in own:
            own[canonical(candidate.query)] = candidate
        else:
            others.append(candidate)
    return [*own.values(), *others]


def _stand_in(searcher: Searcher, queries: Sequence[str], params: Params) -> list[Hit]:
    """Return the queries' hits, taking turns, for a source that has no results for the keyword itself."""
    found = searcher.search(queries, params.pictures)
    in_turns = chain.from_iterable(zip_longest(*found.values()))
    return list(dict.fromkeys(filter(None, in_turns)))[: params.results]
