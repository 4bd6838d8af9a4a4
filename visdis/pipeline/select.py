"""Select: from an analysis to senses, each with its bag, and a reason for every query left out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import numpy as np

from visdis.method.groups import find_groups
from visdis.method.select import FEWEST, Choice, QueryStatus, least_results, select_literal, select_mended
from visdis.pipeline.corrections import correct_pictures, correct_senses, unique
from visdis.pipeline.evaluate import without_labelled
from visdis.sources.queries.mining import canonical, distinctive_word
from visdis.types import Bag, Picture, QueryAnalysis, QueryDecision, Request, Selection

_REASONS = {
    QueryStatus.SENSE: "selected",
    QueryStatus.ALIAS: "synonym of {rival}, which takes in its pictures",
    QueryStatus.SYNONYM: "synonym of {rival}",
    QueryStatus.FEW: f"fewer than {FEWEST} pictures",
    QueryStatus.SCATTERED: "its pictures are unlike each other",
    QueryStatus.MIXED: "a mixture: others, such as {rival}, explain its pictures better",
    QueryStatus.RARE: "too few of the results show it",
    QueryStatus.UNSELECTED: "its weight is below γ",
    QueryStatus.DROPPED: "you dropped it",
}


@lru_cache(maxsize=64)  # a page asks again at every redraw
def select(analysis: QueryAnalysis, request: Request) -> Selection:
    """Instant, and touches neither the store nor a network."""
    choice = _decide(analysis, request)
    found = _query_bags(analysis, choice)
    if request.params.selection == "mended" and request.params.groups == "on" and not request.senses:
        least, junk = least_results(analysis.evidence, request.params), tuple(choice.with_status(QueryStatus.SCATTERED))
        found += _group_bags(analysis, request.keyword, tuple(found), least, junk)
    found = correct_senses(found, request.corrections)
    pool = chain(analysis.results, *(query.pictures for query in analysis.top))
    movable = {picture.id: picture for picture in without_labelled(pool, analysis.labels, analysis.index)}
    bags = tuple(bag for bag in correct_pictures(found, movable, request.corrections) if bag.pictures)
    return Selection(bags, _decisions(analysis, choice, bags), _explain(analysis, request, bags))


def _decide(analysis: QueryAnalysis, request: Request) -> Choice:
    if request.senses:
        return Choice([QueryStatus.SENSE] * len(analysis.top), np.ones(len(analysis.top)))
    rule = select_mended if request.params.selection == "mended" else select_literal
    choice = rule(analysis.evidence, request.params)
    forced = set(map(canonical, request.forced))
    for place, query in enumerate(analysis.top):
        if forced and canonical(query.text) in forced:
            choice.statuses[place] = QueryStatus.SENSE
    return choice


def _query_bags(analysis: QueryAnalysis, choice: Choice) -> list[Bag]:
    bags = []
    for sense in choice.with_status(QueryStatus.SENSE):
        own = analysis.top[sense]
        aliases = [
            analysis.top[alias] for alias in choice.with_status(QueryStatus.ALIAS) if choice.rivals[alias] == sense
        ]
        aliases.sort(key=lambda query: query.text)
        pictures = unique(picture for query in (own, *aliases) for picture in query.pictures)
        bags.append(Bag(own.text, own.text, tuple(alias.text for alias in aliases), pictures))
    # An order that theta does not decide, so that moving I(tq) keeps the heads and the colours.
    return sorted(bags, key=lambda bag: (-len(bag.pictures), bag.query))


@lru_cache(maxsize=16)  # the slowest part of a selection, and most steps of a slider leave the bags as they are
def _group_bags(
    analysis: QueryAnalysis, keyword: str, bags: tuple[Bag, ...], least: float, junk: tuple[int, ...]
) -> tuple[Bag, ...]:
    evidence, index = analysis.evidence, analysis.index
    results = np.sort(index.rows(without_labelled(analysis.results, analysis.labels, index)))
    known = [index.rows(bag.pictures) for bag in bags]
    groups = find_groups(evidence.vectors, results, known, evidence.threshold, least, [evidence.bags[q] for q in junk])
    taken = {query.text for query in analysis.queries}
    found: list[Bag] = []
    for group in map(set, groups):
        inside = tuple(picture for picture in analysis.results if index.row[picture.id] in group)
        name = _name(keyword, inside, (picture for bag in (*bags, *found) for picture in bag.pictures), taken)
        taken.add(name)
        found.append(Bag(name, name, (), inside))
    return tuple(found)


def _name(keyword: str, inside: Iterable[Picture], outside: Iterable[Picture], taken: set[str]) -> str:
    word = distinctive_word((p.hit.title for p in inside), (p.hit.title for p in outside))
    stem = f"{keyword} ({word})" if word and word != canonical(keyword) else keyword
    return next(name for name in (stem, *(f"{stem} {n}" for n in range(2, len(taken) + 3))) if name not in taken)


def _decisions(analysis: QueryAnalysis, choice: Choice, bags: Sequence[Bag]) -> tuple[QueryDecision, ...]:
    """The method's reasons, amended by the user's corrections."""
    home = {query: bag for bag in bags for query in bag.queries}
    decisions = []
    for place, (query, status) in enumerate(zip(analysis.top, choice.statuses, strict=True)):
        rival = analysis.top[choice.rivals.get(place, place)].text
        outcome = QueryDecision(query.text, status, _REASONS[status].format(rival=rival), float(choice.weights[place]))
        if status in (QueryStatus.SENSE, QueryStatus.ALIAS) and query.text not in home:
            outcome = replace(outcome, status=QueryStatus.DROPPED, reason=_REASONS[QueryStatus.DROPPED])
        elif status == QueryStatus.SENSE and home[query.text].query != query.text:
            outcome = replace(outcome, status=QueryStatus.ALIAS, reason=f"you merged it into {home[query.text].name}")
        decisions.append(outcome)
    return tuple(decisions)


def _explain(analysis: QueryAnalysis, request: Request, bags: Sequence[Bag]) -> str:
    keyword = f"“{request.keyword}”"
    if len(bags) > 1:
        return f"{keyword} has {len(bags)} visual senses" + (", as given." if request.senses else " in these results.")
    if bags and request.senses:
        return f"{keyword} has one visual sense, as given."
    if bags:
        return f"{keyword} has one visual sense here: no other query is both distinct and common in the results."
    if not analysis.results:
        return f"The source has no usable picture for {keyword}. Try another keyword or another source."
    if not analysis.top:
        return f"No query was found for {keyword}, and its results form no clear group. Try adding your own queries."
    return (
        f"No visual sense stands out for {keyword}: none of its {len(analysis.top)} queries was selected. "
        "Try a lower match strictness, or add your own queries."
    )
