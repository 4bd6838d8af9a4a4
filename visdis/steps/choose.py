"""Select: from a survey to senses, each with its bag, and a reason for every query left out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from visdis.method.groups import find_groups
from visdis.method.select import FEWEST, Choice, Fate, least_results, select_literal, select_mended
from visdis.model import Bag, Edit, Picture
from visdis.request import Request
from visdis.sources.words import canonical, distinctive_word
from visdis.steps.corrections import correct_pictures, correct_senses, unique
from visdis.survey import Outcome, Selection, Survey

_REASONS = {
    Fate.SENSE: "selected",
    Fate.ALIAS: "twin of {rival}, which takes in its pictures",
    Fate.TWIN: "twin of {rival}",
    Fate.FEW: f"fewer than {FEWEST} pictures",
    Fate.SCATTERED: "its pictures are unlike each other",
    Fate.MIXED: "a mixture: others, such as {rival}, explain its pictures better",
    Fate.RARE: "too few of the results show it",
    Fate.OUTBID: "its weight is below γ",
    Fate.DROPPED: "you dropped it",
}


def choose(survey: Survey, request: Request) -> Selection:
    """Instant, and touches neither the store nor a network."""
    choice = _decide(survey, request)
    found = _query_bags(survey, choice)
    if request.params.selection == "mended" and request.params.groups == "on" and not request.senses:
        least, junk = least_results(survey.evidence, request.params), tuple(choice.with_fate(Fate.SCATTERED))
        found += _group_bags(survey, request.keyword, tuple(found), least, junk)
    found = correct_senses(found, request.corrections)
    pool = {picture.id: picture for picture in (*survey.results, *(p for q in survey.top for p in q.pictures))}
    held_out = set(survey.held_out)
    movable = {id: picture for id, picture in pool.items() if survey.index.row[id] not in held_out}
    bags = tuple(bag for bag in correct_pictures(found, movable, request.corrections) if bag.pictures)
    return Selection(bags, _outcomes(survey, choice, bags), _explain(survey, request, bags))


def _decide(survey: Survey, request: Request) -> Choice:
    if request.senses:
        return Choice([Fate.SENSE] * len(survey.top), np.ones(len(survey.top)))
    select = select_mended if request.params.selection == "mended" else select_literal
    choice = select(survey.evidence, request.params)
    forced = {canonical(correction.target) for correction in request.edits(Edit.FORCE)}
    for place, query in enumerate(survey.top):
        if forced and canonical(query.text) in forced:
            choice.fates[place] = Fate.SENSE
    return choice


def _query_bags(survey: Survey, choice: Choice) -> list[Bag]:
    bags = []
    for sense in choice.with_fate(Fate.SENSE):
        own = survey.top[sense]
        aliases = [survey.top[alias] for alias in choice.with_fate(Fate.ALIAS) if choice.rivals[alias] == sense]
        aliases.sort(key=lambda query: query.text)
        pictures = unique(picture for query in (own, *aliases) for picture in query.pictures)
        bags.append(Bag(own.text, own.text, tuple(alias.text for alias in aliases), pictures))
    # An order that theta does not decide, so that moving I(tq) keeps the heads and the colours.
    return sorted(bags, key=lambda bag: (-len(bag.pictures), bag.query))


@lru_cache(maxsize=16)  # the slowest part of a selection, and most steps of a slider leave the bags as they are
def _group_bags(
    survey: Survey, keyword: str, bags: tuple[Bag, ...], least: float, junk: tuple[int, ...]
) -> tuple[Bag, ...]:
    evidence, index = survey.evidence, survey.index
    results = np.setdiff1d(evidence.results, survey.held_out)
    known = [index.rows(bag.pictures) for bag in bags]
    groups = find_groups(evidence.vectors, results, known, evidence.threshold, least, [evidence.bags[q] for q in junk])
    taken = {query.text for query in survey.queries}
    found: list[Bag] = []
    for group in map(set, groups):
        inside = tuple(picture for picture in survey.results if index.row[picture.id] in group)
        name = _name(keyword, inside, (picture for bag in (*bags, *found) for picture in bag.pictures), taken)
        taken.add(name)
        found.append(Bag(name, name, (), inside))
    return tuple(found)


def _name(keyword: str, inside: Iterable[Picture], outside: Iterable[Picture], taken: set[str]) -> str:
    word = distinctive_word((p.hit.title for p in inside), (p.hit.title for p in outside))
    stem = f"{keyword} ({word})" if word and word != canonical(keyword) else keyword
    return next(name for name in (stem, *(f"{stem} {n}" for n in range(2, len(taken) + 3))) if name not in taken)


def _outcomes(survey: Survey, choice: Choice, bags: Sequence[Bag]) -> tuple[Outcome, ...]:
    """The method's reasons, amended by the user's corrections."""
    home = {query: bag for bag in bags for query in bag.queries}
    outcomes = []
    for place, (query, fate) in enumerate(zip(survey.top, choice.fates, strict=True)):
        rival = survey.top[choice.rivals.get(place, place)].text
        outcome = Outcome(query.text, fate, _REASONS[fate].format(rival=rival), float(choice.weights[place]))
        if fate in (Fate.SENSE, Fate.ALIAS) and query.text not in home:
            outcome = replace(outcome, fate=Fate.DROPPED, reason=_REASONS[Fate.DROPPED])
        elif fate == Fate.SENSE and home[query.text].query != query.text:
            outcome = replace(outcome, fate=Fate.ALIAS, reason=f"you merged it into {home[query.text].name}")
        outcomes.append(outcome)
    return tuple(outcomes)


def _explain(survey: Survey, request: Request, bags: Sequence[Bag]) -> str:
    keyword = f"“{request.keyword}”"
    if len(bags) > 1:
        return f"{keyword} has {len(bags)} visual senses" + (", as given." if request.senses else " in these results.")
    if bags and request.senses:
        return f"{keyword} has one visual sense, as given."
    if bags:
        return f"{keyword} has one visual sense here: no other query is both distinct and common in the results."
    if not survey.results:
        return f"The source has no usable picture for {keyword}. Try another keyword or another source."
    if not survey.top:
        return f"No query was found for {keyword}, and its results form no clear group. Try adding your own queries."
    return (
        f"No visual sense stands out for {keyword}: none of its {len(survey.top)} queries was selected. "
        "Try a lower match strictness, or add your own queries."
    )
