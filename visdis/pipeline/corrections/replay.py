"""Replays the log of a user's corrections, in order, on whatever senses were selected.

A correction names a sense by an anchor that no other correction has shaped: one of the method's own senses, or the
correction that made it. So undoing one leaves the others meaning what they meant. A corrected sense is held together,
whatever the sliders say, and a correction whose sense is absent waits until it is back.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from visdis.model.distinguish import DIFFERENT
from visdis.pipeline.corrections.recall import recalled, senses_named
from visdis.sources.queries.mining import canonical
from visdis.types import NONE_OF_THESE, Anchor, Correction, Edit, QueryAnalysis

_ID_LENGTH = 12  # hex digits of a picture's id in an anchor, which is plenty within one keyword


@dataclass(eq=False)
class Draft:
    """A sense while it is being corrected and named."""

    queries: list[int]  # places in `QueryAnalysis.top`, the head first
    name: str = ""  # until it is named, only a name that the user gave
    parts: list[list[int]] = field(default_factory=list)  # the senses that the user merged into it
    named_after: list[int] = field(default_factory=list)  # the one of those that took the others in


def anchor_of(analysis: QueryAnalysis, queries: Collection[str], among: Iterable[str]) -> Anchor:
    """For a sense or a look, given by its queries. `among` are those of all senses."""
    found = chain(*(query.results for query in analysis.top if query.text in queries and not query.gathered))
    others = (query for query in among if query not in queries)
    return Anchor(tuple(queries), tuple(picture.id[:_ID_LENGTH] for picture in found), tuple(others))


class Replay:
    def __init__(self, analysis: QueryAnalysis, found: Sequence[Sequence[int]], log: Iterable[Correction]) -> None:
        """`found` are the queries of each sense that the method selected."""
        self._analysis = analysis
        self.drafts = [Draft(list(queries)) for queries in found]
        # By query: which of the method's senses it belongs to, and which sense of the user's making it went to.
        self._family: dict[int, object] = {query: draft for draft in self.drafts for query in draft.queries}
        self._made: dict[int, str] = {}
        self._homes: dict[str, int | None] = {}  # a query stands for its sense, which may yet be merged away
        for place, query in enumerate(analysis.top):
            if query.added:
                self._define(place).name = query.added
        applied = {place: queries for place, each in enumerate(log) if (queries := self._apply(each)) is not None}
        holding = {query: draft for draft in self.drafts for query in draft.queries}
        self.homes = {id: None if query is None else holding.get(query) for id, query in self._homes.items()}
        self.applied = {place: [holding[q] for q in some if q in holding] for place, some in applied.items()}

    def anchor(self, draft: Draft) -> Anchor:
        """What a new correction must call this sense."""
        if (first := (draft.named_after or draft.queries)[0]) in self._made:
            return Anchor((self._made[first],))
        texts = {query: self._analysis.top[query].text for query in self._family}
        own = [text for query, text in texts.items() if self._family[query] is self._family[first]]
        return anchor_of(self._analysis, own, texts.values())

    def is_made(self, draft: Draft) -> bool:
        """Whether the user said where it begins and ends."""
        return bool(draft.parts) or draft.queries[0] in self._made

    def _apply(self, correction: Correction) -> list[int] | None:
        """A query of each sense that it concerns, or None if it must wait."""
        edit, target, value = correction.edit, correction.target, correction.value
        anchors = correction.anchors or [recalled(self._analysis, name) for name in senses_named(correction)]
        if edit == Edit.FORCE:
            forced = [q for q, query in enumerate(self._analysis.top) if canonical(query.text) == canonical(target)]
            if forced and all(draft.queries[0] != forced[0] for draft in self.drafts):
                self._make(forced, f"{target} (your query)")
            return forced or None
        if edit in (Edit.SPLIT, Edit.GATHER):
            if not (own := self._own(anchors[0])):
                return None
            free = all(draft.name != target for draft in self.drafts)
            draft = self._define(own[0]) if edit == Edit.GATHER else self._make(own, f"{target} (split off)")
            draft.name = target if free and edit == Edit.GATHER else draft.name
            return own[:1]
        members = list(map(self._members, anchors))
        if not all(members):
            return None
        if edit == Edit.RENAME:
            taken = (draft.name.casefold() for draft in self.drafts if members[0][0] not in draft.queries)
            if value.casefold() in (NONE_OF_THESE, *taken):
                return None
            self._hold(members[0]).name = value
        elif edit == Edit.MERGE and (joining := [query for query in members[0] if query not in members[1]]):
            self._merge(self._hold(joining), self._hold(members[1]))
        elif edit == Edit.DROP_SENSE:
            dropped = self._hold(members[0])  # first, as it may replace the list
            self.drafts.remove(dropped)
        elif edit == Edit.PLACE:
            self._homes[target] = self._hold(members[0]).queries[0]
        elif edit == Edit.DROP_PICTURE:
            self._homes[target] = None
        return [some[0] for some in members]

    def _own(self, anchor: Anchor) -> list[int]:
        """The queries that were the anchor's. A query is also known by most of its results, whatever its name."""
        pictures = set(anchor.pictures)
        return [
            place
            for place, query in enumerate(self._analysis.top)
            if query.text in anchor.queries
            or (
                not query.gathered
                and 2 * sum(p.id[:_ID_LENGTH] in pictures for p in query.results) > len(query.results)
            )
        ]

    def _members(self, anchor: Anchor) -> list[int]:
        """The anchor's queries that are in a sense now, and newer ones that mean the same."""
        top, rho = self._analysis.top, self._analysis.evidence.rho
        present = [query for draft in self.drafts for query in draft.queries]
        if made := [query for query in present if (self._made.get(query),) == anchor.queries]:
            return made
        own = self._own(anchor)
        others = [q for q, query in enumerate(top) if (query.text in anchor.others or query.gathered) and q not in own]
        others += [d.queries[0] for d in self.drafts if rho[d.queries[0], own].min(initial=1) >= DIFFERENT]
        members = [
            query
            for query in present
            if query in own
            or (query not in others and rho[query, own].min(initial=1) < rho[query, others].min(initial=DIFFERENT))
        ]
        # What was split off stays so. In a store of format 2, the anchor may be that very part. What the user
        # has defined anew is not the sense that they corrected.
        defined = {query.text for query in top if query.gathered}
        parts = [query for query in members if self._made.get(query) not in defined]
        return [query for query in parts if query not in self._made] or parts

    def _hold(self, queries: list[int]) -> Draft:
        """The sense that has these queries. One that the user has made or merged is not taken apart."""
        holder = next(draft for draft in self.drafts if queries[0] in draft.queries)
        if set(queries) == set(holder.queries) or (self.is_made(holder) and set(queries) <= set(holder.queries)):
            return holder
        held = self._gather(queries)
        self._family |= dict.fromkeys(queries, held)
        return held

    def _define(self, place: int) -> Draft:
        """The sense of a group of the user's. It takes in each query of which it has gathered most pictures."""
        query = self._analysis.top[place]
        bags = [self._analysis.index.rows(each.pictures) for each in self._analysis.top]
        self._homes |= {picture.id: place for picture in query.examples}
        present = (other for draft in self.drafts for other in draft.queries if other not in self._made)
        return self._make(
            [place, *(q for q in present if 2 * np.isin(bags[q], bags[place]).sum() > len(bags[q]))], query.text
        )

    def _make(self, queries: list[int], called: str) -> Draft:
        self._made |= dict.fromkeys(queries, called)
        return self._gather(queries)

    def _gather(self, queries: list[int]) -> Draft:
        """A sense of just these queries, which leave any other."""
        holder = next((draft for draft in self.drafts if queries[0] in draft.queries), Draft([]))
        for draft in self.drafts:
            draft.queries, draft.named_after = (
                [query for query in some if query not in queries] for some in (draft.queries, draft.named_after)
            )
            draft.parts = [rest for part in draft.parts if (rest := [query for query in part if query not in queries])]
        gathered = Draft(list(queries), "" if holder.queries else holder.name)
        self.drafts = [*(draft for draft in self.drafts if draft.queries), gathered]
        return gathered

    def _merge(self, joining: Draft, home: Draft) -> None:
        if joining is not home:
            home.named_after = home.named_after or list(home.queries)
            home.parts = [part for draft in (home, joining) for part in draft.parts or [list(draft.queries)]]
            home.queries += joining.queries
            self.drafts.remove(joining)
