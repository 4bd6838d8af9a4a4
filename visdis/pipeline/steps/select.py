"""Select: from an analysis to named senses, each with its bag, and a reason for every query."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from weakref import WeakKeyDictionary

import numpy as np

from visdis.model import unwanted
from visdis.model.select import FEWEST, QueryDecision, QueryStatus, select_literal, select_mended
from visdis.pipeline.corrections.edits import correct_pictures, unique
from visdis.pipeline.corrections.replay import Draft, Replay
from visdis.pipeline.steps.evaluate import without_labelled
from visdis.pipeline.steps.names import OFFERED, first_free, fitting_names
from visdis.sources.queries.mining import canonical
from visdis.types import Anchor, Bag, Look, QueryAnalysis, Request, Selection

_CLOSE_CALL = 0.15  # of alpha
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
    QueryStatus.DROPPED: "you dropped it, or ruled it out",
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
    found = [[head, *others] for head, others in zip(heads, aliases, strict=True)]
    ruled_out = [queries for queries in found if _is_ruled_out(analysis, queries)]
    replay = Replay(analysis, [queries for queries in found if queries not in ruled_out], request.corrections)
    drafts = list(replay.drafts)
    drafts.sort(
        key=lambda draft: (
            -sum(len(analysis.top[q].pictures) for q in draft.queries),
            min(analysis.top[q].text for q in draft.queries),
        )
    )
    other_names = _name(analysis, request, drafts, found)
    placed = dict[str, str | None].fromkeys(picture.id for picture in chain(*analysis.unwanted))
    placed |= {id: draft.name if draft else None for id, draft in replay.homes.items()}
    pool = without_labelled(
        chain(analysis.results, *(q.pictures for q in analysis.top)), analysis.held_out, analysis.index
    )
    held = {*chain(*replay.applied.values()), *filter(replay.is_made, drafts)}  # which no slider parts or joins
    bags, notes, found_only = [], list[str](), [draft for draft in drafts if not replay.is_made(draft)]
    for draft in drafts:
        bag = _less_gathered(analysis, _bag(analysis, draft, replay.anchor(draft)), draft, drafts)
        bag = replace(bag, other_names=other_names[draft], looks=_looks(analysis, draft, drafts))
        if not (request.senses or replay.is_made(draft)):
            bag, doubts = _weighed(analysis, bag, draft, found_only, request.params.alpha)
            notes += doubts if held.isdisjoint(d for d in drafts if d.name in (bag.name, bag.sibling)) else ()
        bags.append(bag)
    bags = correct_pictures(bags, {picture.id: picture for picture in pool}, placed)
    final = [_amended(analysis, place, decisions[place], drafts) for place in range(len(decisions))]
    return Selection(
        tuple(bag for bag in bags if bag.pictures),
        decisions=tuple(decision for decision, _ in final),
        reasons=tuple(reason for _, reason in final),
        placed=placed,
        applied={place: tuple(draft.name for draft in some) for place, some in replay.applied.items()},
        explanation=_explain(analysis, request, sum(bool(bag.pictures) for bag in bags)),
        notes=tuple(dict.fromkeys(notes)),
        unwanted=(
            *analysis.unwanted,
            *(unique(p for q in some for p in analysis.top[q].pictures) for some in ruled_out),
        ),
    )


def _decide(analysis: QueryAnalysis, request: Request) -> list[QueryDecision]:
    if request.senses:
        return [QueryDecision(QueryStatus.UNSELECTED if q.gathered else QueryStatus.SENSE) for q in analysis.top]
    return (select_mended if request.params.selection == "mended" else select_literal)(
        analysis.evidence, request.params
    )


def _is_ruled_out(analysis: QueryAnalysis, queries: Sequence[int]) -> bool:
    """Whether the user's words rule out most of what a sense holds."""
    if not (meanings := analysis.meanings) or not meanings.words:
        return False
    seen = [p.id for query in queries for p in analysis.top[query].pictures if p.id in meanings.pictures]
    return bool(seen) and unwanted.by_words(meanings.words, meanings.of(seen)).mean() > 0.5


def _name(
    analysis: QueryAnalysis, request: Request, drafts: Sequence[Draft], found: Sequence[Sequence[int]]
) -> dict[Draft, tuple[str, ...]]:
    """Gives each sense that the user has not named the best name that is still free, and returns the next best.

    A name sets its sense apart from those that were `found`, so that correcting one sense renames no other.
    """
    taken, insisted = {draft.name for draft in drafts}, set(map(canonical, (*request.senses, *request.forced)))
    offered = {}
    for draft in drafts:
        own = draft.named_after or draft.queries
        others = [rest for queries in found if (rest := [query for query in queries if query not in own])]
        offered[draft] = names = fitting_names(analysis, own, others, insisted)
        draft.name = draft.name or first_free(names, taken)
        taken.add(draft.name)
    return {draft: tuple(name for name in names if name not in taken)[:OFFERED] for draft, names in offered.items()}


def _looks(analysis: QueryAnalysis, draft: Draft, drafts: Sequence[Draft]) -> tuple[Look, ...]:
    """The branches that a sense first falls into as alpha is lowered, the largest first."""
    evidence = analysis.evidence
    homes = {place: evidence.homes[place] for place in draft.queries if place in evidence.homes}
    leaves = [place for place in homes if place in evidence.groups]
    if len(leaves) < 2 or not evidence.tree:
        return ()
    height = evidence.rho[np.ix_(leaves, leaves)].max()
    branches = (set(branch.walk()) for branch in evidence.tree.cut(lambda fork: fork.rho >= height))
    parts = [part for within in branches if (part := [place for place in homes if homes[place] in within])]
    parts.sort(key=lambda part: -sum(len(evidence.bags[place]) for place in part if place in leaves))
    looks: list[Look] = []
    for part in parts:
        taken = {*(other.name for other in drafts), *(look.name for look in looks)}
        names = fitting_names(analysis, part, [other for other in parts if other is not part])
        queries = [analysis.top[place] for place in part]
        pictures = unique(picture for query in queries for picture in query.pictures)
        looks.append(Look(first_free(names, taken), pictures, tuple(query.text for query in queries)))
    return tuple(looks)


def _weighed(
    analysis: QueryAnalysis, bag: Bag, draft: Draft, drafts: Sequence[Draft], alpha: float
) -> tuple[Bag, list[str]]:
    """The bag with its confidence and its sibling, and a sentence for each cut that was a close call."""
    evidence, own = analysis.evidence, draft.queries
    homes = [evidence.homes[place] for place in own if place in evidence.homes]
    within = max(
        evidence.rho[np.ix_(own, own)][np.triu_indices(len(own), 1)].max(initial=0), *(h.rho for h in homes), 0
    )
    rivals = {other.name: evidence.rho[own[0], other.queries[0]] for other in drafts if other is not draft}
    sibling = min(rivals, key=rivals.__getitem__, default=None)
    apart, relevance = min(rivals.values(), default=1), max((home.relevance for home in homes), default=1)
    notes = []
    if bag.looks and within > alpha - _CLOSE_CALL:
        notes.append(
            f"{bag.name}: {_listed([look.name for look in bag.looks])} part at α {np.floor(100 * within) / 100:g}."
        )
    if sibling and apart < alpha + _CLOSE_CALL:
        notes.append(f"{_listed(sorted([bag.name, sibling]))} join at α {np.ceil(100 * apart + 1) / 100:g}.")
    return replace(bag, confidence=float((1 - within) * apart * relevance), sibling=sibling), notes


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"


def _bag(analysis: QueryAnalysis, draft: Draft, anchor: Anchor) -> Bag:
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
        anchor=anchor,
        parts=tuple(frozenset(p.id for place in part for p in analysis.top[place].pictures) for part in draft.parts),
    )


def _less_gathered(analysis: QueryAnalysis, bag: Bag, draft: Draft, drafts: Sequence[Draft]) -> Bag:
    """Without the pictures that the user's own senses have taken from it."""

    def gathered(some: Iterable[Draft]) -> set[int]:
        places = (place for each in some for place in each.queries if analysis.top[place].gathered)
        return {row for place in places for row in analysis.evidence.bags[place]}

    lost = gathered(drafts) - gathered([draft])
    return replace(bag, pictures=tuple(p for p in bag.pictures if analysis.index.row[p.id] not in lost))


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
    status = decision.status
    if home and home.name in (analysis.top[query].text for query in home.queries):  # the name's query speaks for it
        status = QueryStatus.SENSE if analysis.top[place].text == home.name else QueryStatus.ALIAS
    rival = "" if decision.rival is None else analysis.top[decision.rival].text
    return decision, _REASONS[status].format(rival=rival, sense=home and home.name)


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
