"""Select: from an analysis to named senses, each with its bag, and a reason for every query."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from itertools import chain, count
from weakref import WeakKeyDictionary

import numpy as np

from visdis.method.names import sense_names
from visdis.method.select import FEWEST, QueryDecision, QueryStatus, select_literal, select_mended
from visdis.pipeline.corrections import Draft, correct_pictures, correct_senses, unique
from visdis.pipeline.evaluate import without_labelled
from visdis.sources.queries.mining import canonical
from visdis.sources.queries.vocabulary import reads_as_a_name
from visdis.types import Bag, Look, QueryAnalysis, Request, Selection

_LEAST_SHARE = 0.25  # of the largest query of a sense, for another to name it: "polar bear" does not name all bears
_REASONS = {
    QueryStatus.SENSE: "selected as the sense {sense}",
    QueryStatus.ALIAS: "shows the same as {sense}, and adds its pictures",
    QueryStatus.SYNONYM: "shows the same as {rival}",
    QueryStatus.FEW: f"fewer than {FEWEST} pictures",
    QueryStatus.UNMATCHED: "its top pictures match none of the results, or not each other (θ = 0)",
    QueryStatus.SCATTERED: "its pictures are unlike each other",
    QueryStatus.UNRELATED: "a few results show this, but the keyword does not name it",
    QueryStatus.MIXED: "its pictures show several different things",
    QueryStatus.RARE: "too few of the results show it",
    QueryStatus.UNSELECTED: "its weight is below γ",
    QueryStatus.DROPPED: "you dropped it",
}


_REMEMBERED = 64  # for each analysis, and only while that lives: a page asks again at every redraw
_selections: WeakKeyDictionary[QueryAnalysis, dict[Request, Selection]] = WeakKeyDictionary()


def select(analysis: QueryAnalysis, request: Request) -> Selection:
    """Instant, and touches neither the store nor a network."""
    known = _selections.setdefault(analysis, {})
    if len(known) > _REMEMBERED:
        known.clear()
    return known.get(request) or known.setdefault(request, _select(analysis, request))


def _select(analysis: QueryAnalysis, request: Request) -> Selection:
    decisions = _decide(analysis, request)
    heads = [place for place, decision in enumerate(decisions) if decision.status == QueryStatus.SENSE]
    aliases = [[p for p, d in enumerate(decisions) if d == QueryDecision(QueryStatus.ALIAS, head)] for head in heads]
    drafts = [Draft([head, *others]) for head, others in zip(heads, aliases, strict=True)]
    drafts, homes, applied = correct_senses(analysis, drafts, request.corrections)
    drafts.sort(
        key=lambda draft: (
            -sum(len(analysis.top[q].pictures) for q in draft.queries),
            min(analysis.top[q].text for q in draft.queries),
        )
    )
    _name(analysis, request, drafts)
    placed = {id: draft.name if draft else None for id, draft in homes.items()}
    pool = without_labelled(
        chain(analysis.results, *(q.pictures for q in analysis.top)), analysis.labels, analysis.index
    )
    bags = correct_pictures(
        [_bag(analysis, draft) for draft in drafts], {picture.id: picture for picture in pool}, placed
    )
    final = [_amended(analysis, place, decisions[place], drafts) for place in range(len(decisions))]
    return Selection(
        tuple(bag for bag in bags if bag.pictures),
        decisions=tuple(decision for decision, _ in final),
        reasons=tuple(reason for _, reason in final),
        placed=placed,
        applied={place: tuple(draft.name for draft in some) for place, some in applied.items()},
        explanation=_explain(analysis, request, sum(bool(bag.pictures) for bag in bags)),
    )


def _decide(analysis: QueryAnalysis, request: Request) -> list[QueryDecision]:
    sense = QueryDecision(QueryStatus.SENSE)
    if request.senses:
        return [sense] * len(analysis.top)
    rule, forced = (
        select_mended if request.params.selection == "mended" else select_literal,
        set(map(canonical, request.forced)),
    )
    decisions = zip(analysis.top, rule(analysis.evidence, request.params), strict=True)
    return [sense if forced and canonical(query.text) in forced else decision for query, decision in decisions]


def _name(analysis: QueryAnalysis, request: Request, drafts: Sequence[Draft]) -> None:
    """Gives each sense that the user has not named the best name that is still free."""
    taken, insisted = {draft.name for draft in drafts}, set(map(canonical, (*request.senses, *request.forced)))
    for draft in (draft for draft in drafts if not draft.name):
        # A query's text is the name of no sense but its own.
        barred = taken | {
            query.text for place, query in enumerate(analysis.top) if place not in draft.queries and query.group is None
        }
        names = chain(
            _names(analysis, draft, drafts, insisted),
            (f"{analysis.top[draft.queries[0]].text} ({n})" for n in count(2)),
        )
        draft.name = next(name for name in names if name not in barred)
        taken.add(draft.name)


def _names(analysis: QueryAnalysis, draft: Draft, drafts: Sequence[Draft], insisted: set[str]) -> Iterator[str]:
    places, meanings = draft.named_after or draft.queries, analysis.meanings
    queries = [analysis.top[place] for place in places]
    yield from (query.text for query in queries if canonical(query.text) in insisted)
    searched = [query.text for query in queries if query.group is None]
    # A look that stands alone keeps its own name, as its meaning's name belongs to the main look.
    mains = {query.group: query for query in reversed(analysis.top)}
    if meanings and (searched or any(query is mains[query.group] for query in queries)):
        keyword = meanings.phrases.texts[0]
        others = np.array([meanings.profile(other.queries) for other in drafts if other is not draft])
        if meanings.phrases.drawn:  # captions are surer than the model there, and "tennis ball" is a kind of ball
            kinds = [query for query in queries if query.group is None and query.text.endswith(" " + keyword)]
            yield from (query.text for query in sorted(kinds, key=lambda query: -len(query.pictures)))
        least = _LEAST_SHARE * max(len(query.pictures) for query in queries)
        broad = [query.text for query in queries if query.group is None and len(query.pictures) >= least]
        plain = {meanings.phrases.texts.index(text): reads_as_a_name(text) for text in broad}
        profile = meanings.profile(places)
        yield from sense_names(meanings.phrases, profile, others.reshape(-1, len(profile)), plain)
    yield from (query.text for query in queries)


def _bag(analysis: QueryAnalysis, draft: Draft) -> Bag:
    queries = [analysis.top[place] for place in draft.queries]
    # The main query is the one that names the sense, or else the largest. Not by theta, lest I(tq) retrain.
    searched = sorted(
        (q for q in queries if q.group is None), key=lambda q: (q.text != draft.name, -len(q.pictures), q.text)
    )
    groups = sorted((q for q in queries if q.group is not None), key=lambda q: (-len(q.pictures), q.text))
    identity = [picture.id for picture in groups[0].pictures] if groups else [query.text for query in searched]
    return Bag(
        hashlib.sha256(json.dumps(sorted(identity)).encode()).hexdigest()[:12],
        draft.name,
        queries=tuple(query.text for query in (*searched, *groups)),
        searched=tuple(query.text for query in searched),
        pictures=unique(picture for query in (*searched, *groups) for picture in query.pictures),
        looks=tuple(Look(query.text, query.pictures) for query in groups) if len(groups) > 1 else (),
        parts=tuple(frozenset(p.id for place in part for p in analysis.top[place].pictures) for part in draft.parts),
    )


def _amended(
    analysis: QueryAnalysis, place: int, decision: QueryDecision, drafts: Sequence[Draft]
) -> tuple[QueryDecision, str]:
    """The method's decision, as the user's corrections have left it, and its reason."""
    home = next((draft for draft in drafts if place in draft.queries), None)
    if home is None and decision.status in (QueryStatus.SENSE, QueryStatus.ALIAS):
        decision = QueryDecision(QueryStatus.DROPPED)
    elif home and home.queries[0] == place:
        decision = QueryDecision(QueryStatus.SENSE)
    elif home and decision.rival != home.queries[0]:
        return QueryDecision(QueryStatus.ALIAS, home.queries[0]), f"your correction puts its pictures in {home.name}"
    rival = "" if decision.rival is None else analysis.top[decision.rival].text
    return decision, _REASONS[decision.status].format(rival=rival, sense=home and home.name)


def _explain(analysis: QueryAnalysis, request: Request, senses: int) -> str:
    keyword = f"“{request.keyword}”"
    if senses > 1:
        return f"{keyword} has {senses} visual senses" + (", as given." if request.senses else " in these results.")
    if senses:
        return f"{keyword} has one visual sense" + (", as given." if request.senses else " in these results.")
    if not analysis.results:
        return f"The source has no usable picture for {keyword}. Try another keyword or another source."
    if analysis.queries and all(len(query.pictures) < FEWEST for query in analysis.queries):
        return (
            f"There are too few pictures to find a sense of {keyword}: a query needs {FEWEST}, and none has that many."
        )
    if not analysis.top:
        return f"No query was found for {keyword}, and it names no group of its results. Try adding your own queries."
    return (
        f"No visual sense stands out for {keyword}: none of its {len(analysis.top)} queries was selected. "
        "Try a lower match strictness, or add your own queries."
    )
