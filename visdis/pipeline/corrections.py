"""The user's corrections, applied to whatever was selected.

A correction finds its sense by the sense's anchor, and a picture by its content. A corrected sense is held together and
apart from the others, whatever the sliders say. A correction whose sense is absent waits until it is back.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from visdis.errors import VisdisError
from visdis.method.distinguish import DIFFERENT
from visdis.pipeline.recall import recalled, senses_named
from visdis.types import (
    NONE_OF_THESE,
    Anchor,
    Bag,
    Correction,
    Edit,
    Picture,
    Query,
    QueryAnalysis,
    Request,
    Selection,
    tidy,
)

_ID_LENGTH = 12  # hex digits of a picture's id in an anchor, which is plenty within one keyword


@dataclass(eq=False)
class Draft:
    """A sense while it is being corrected and named."""

    queries: list[int]  # places in `QueryAnalysis.top`, the head first
    name: str = ""  # until it is named, only a name that the user gave
    parts: list[list[int]] = field(default_factory=list)  # the senses that the user merged into it
    named_after: list[int] = field(default_factory=list)  # the one of those that took the others in


def anchor_of(analysis: QueryAnalysis, bags: Sequence[Bag], queries: Collection[str]) -> Anchor:
    """For a sense of `bags`, or one look of it, given by its queries."""
    found = (
        picture
        for query in analysis.top
        if query.text in queries and query.group is not None and not query.gathered
        for picture in query.pictures
    )
    others = (query for bag in bags for query in bag.queries if query not in queries)
    return Anchor(tuple(queries), tuple(picture.id[:_ID_LENGTH] for picture in found), tuple(others))


def anchored(analysis: QueryAnalysis, selection: Selection, correction: Correction) -> Correction:
    """A correction that calls senses by their present names, made ready to be stored."""
    queries = {bag.name: bag.queries for bag in selection.bags}
    return replace(
        correction,
        anchors=tuple(anchor_of(analysis, selection.bags, queries[name]) for name in senses_named(correction)),
    )


def placing(analysis: QueryAnalysis, selection: Selection, ids: Sequence[str], name: str) -> list[Correction]:
    """Puts pictures in a sense, which is made if none has that name.

    A new one enters the analysis as a group, so that every other correction works on it too.
    """
    if home := next((bag.name for bag in selection.bags if bag.name.casefold() == tidy(name).casefold()), None):
        first = anchored(analysis, selection, Correction(Edit.PLACE, "", home))
        return [replace(first, target=id) for id in ids]
    name = _usable(name)
    return [Correction(Edit.GATHER, name, " ".join(ids), anchors=(Anchor((f"{name} (your choice)",)),))]


def renaming(analysis: QueryAnalysis, selection: Selection, old: str, new: str) -> Correction:
    new = _usable(new)
    if new.casefold() in (bag.name.casefold() for bag in selection.bags if bag.name != old):
        raise VisdisError(f"There is a sense named {new} already. Merge the two instead.")
    return anchored(analysis, selection, Correction(Edit.RENAME, old, new))


def _usable(name: str) -> str:
    if not (name := tidy(name)):
        raise VisdisError("A sense needs a name.")
    if name.casefold() == NONE_OF_THESE:
        raise VisdisError("“None of these” stands for the pictures of no sense. Drop them instead.")
    return name


def gathered_queries(request: Request, pool: Iterable[Picture]) -> list[Query]:
    chosen: dict[str, set[str]] = {}
    for correction in request.edits(Edit.GATHER):
        for text in (text for anchor in correction.anchors for text in anchor.queries):
            chosen.setdefault(text, set()).update(correction.pictures)
    pool = unique(pool) if chosen else ()
    found = {text: tuple(picture for picture in pool if picture.id in ids) for text, ids in chosen.items()}
    return [Query(text, ("you",), 0, (), some, group=-1, gathered=True) for text, some in found.items() if some]


def correct_senses(
    analysis: QueryAnalysis, drafts: list[Draft], corrections: Iterable[Correction]
) -> tuple[list[Draft], dict[str, Draft | None], dict[int, list[Draft]]]:
    """The senses after all corrections in their order; each corrected picture's sense; and those of each correction."""
    homes: dict[str, int | None] = {}
    applied: dict[int, list[int]] = {}  # a query stands for a sense here, as later corrections may merge that away
    for place, correction in enumerate(corrections):
        anchors = correction.anchors or [recalled(analysis, name) for name in senses_named(correction)]
        members = [
            _members(analysis, drafts, anchor, selected=correction.edit not in (Edit.SPLIT, Edit.GATHER))
            for anchor in anchors
        ]
        if not all(members):
            continue
        if correction.edit == Edit.DROP_PICTURE:
            homes[correction.target] = None
        elif correction.edit == Edit.PLACE:
            homes[correction.target] = _gather(drafts, members[0]).queries[0]
        elif correction.edit == Edit.DROP_SENSE:
            drafts.remove(_gather(drafts, members[0]))
        elif correction.edit == Edit.MERGE and (joining := [query for query in members[0] if query not in members[1]]):
            _merge(drafts, _gather(drafts, joining), _gather(drafts, members[1]))
        elif correction.edit == Edit.SPLIT:
            _gather(drafts, members[0], exactly=True)
        elif correction.edit == Edit.GATHER:
            free = all(draft.name != correction.target for draft in drafts)
            _gather(drafts, members[0], exactly=True).name = correction.target if free else ""
            homes |= dict.fromkeys(correction.pictures, members[0][0])
        elif correction.edit == Edit.RENAME:
            if correction.value.casefold() in (
                NONE_OF_THESE,
                *(draft.name.casefold() for draft in drafts if members[0][0] not in draft.queries),
            ):
                continue
            _gather(drafts, members[0]).name = correction.value
        applied[place] = [some[0] for some in members]
    holding = {query: draft for draft in drafts for query in draft.queries}
    return (
        drafts,
        {id: None if query is None else holding.get(query) for id, query in homes.items()},
        {place: [holding[query] for query in some if query in holding] for place, some in applied.items()},
    )


def correct_pictures(bags: Sequence[Bag], pool: Mapping[str, Picture], placed: Mapping[str, str | None]) -> list[Bag]:
    """Move pictures of `pool` to the sense that the user chose. Dropped ones stay, to be shown with that reason."""
    homes = {id: name for id, name in placed.items() if name and id in pool}
    corrected = []
    for bag in bags:
        staying = [picture for picture in bag.pictures if homes.get(picture.id, bag.name) == bag.name]
        here = {picture.id for picture in staying}
        arriving = [pool[id] for id, name in homes.items() if name == bag.name and id not in here]
        corrected.append(replace(bag, pictures=(*staying, *arriving)))
    return corrected


def unique(pictures: Iterable[Picture]) -> tuple[Picture, ...]:
    """Each location once. Copies at other locations stay, to be listed as duplicates."""
    first: dict[str, Picture] = {}
    for picture in pictures:
        first.setdefault(picture.hit.location, picture)
    return tuple(first.values())


def _members(analysis: QueryAnalysis, drafts: Sequence[Draft], anchor: Anchor, *, selected: bool) -> list[int]:
    """The queries that were the anchor's. With `selected`, those in a sense, and newer ones that mean the same."""
    pictures, rho = set(anchor.pictures), analysis.evidence.rho
    own = [
        place
        for place, query in enumerate(analysis.top)
        if query.text in anchor.queries
        or (
            query.group is not None
            and not query.gathered
            and 2 * sum(p.id[:_ID_LENGTH] in pictures for p in query.pictures) > len(query.pictures)
        )
    ]
    if not selected:
        return own
    others = [place for place, query in enumerate(analysis.top) if query.text in anchor.others and place not in own]
    others += [place for place, query in enumerate(analysis.top) if query.gathered and place not in own]
    others += [draft.queries[0] for draft in drafts if rho[draft.queries[0], own].min(initial=1) >= DIFFERENT]
    return [
        query
        for draft in drafts
        for query in draft.queries
        if query in own
        or (query not in others and rho[query, own].min(initial=1) < rho[query, others].min(initial=DIFFERENT))
    ]


def _gather(drafts: list[Draft], queries: Sequence[int], *, exactly: bool = False) -> Draft:
    """The sense made of these queries, which leave any other. One that the user has merged is not taken apart."""
    holder = next((draft for draft in drafts if queries[0] in draft.queries), Draft([]))
    if set(queries) == set(holder.queries) or (holder.parts and not exactly and set(queries) <= set(holder.queries)):
        return holder
    for draft in drafts:
        draft.queries, draft.named_after = (
            [q for q in some if q not in queries] for some in (draft.queries, draft.named_after)
        )
        draft.parts = [rest for part in draft.parts if (rest := [query for query in part if query not in queries])]
    gathered = Draft(list(queries), "" if holder.queries else holder.name)
    drafts[:] = [*(draft for draft in drafts if draft.queries), gathered]
    return gathered


def _merge(drafts: list[Draft], joining: Draft, home: Draft) -> None:
    if joining is not home:
        home.named_after = home.named_after or list(home.queries)
        home.parts = [part for draft in (home, joining) for part in draft.parts or [list(draft.queries)]]
        home.queries += joining.queries
        drafts.remove(joining)
