"""Select: from an analysis to named senses, each with its bag of pictures."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from visdis.corpus.labels import without_labelled
from visdis.model import unwanted
from visdis.model.matches import QueryStatus
from visdis.model.naming import first_free
from visdis.model.select import QueryDecision
from visdis.pipeline.corrections.edits import correct_pictures
from visdis.pipeline.corrections.replay import QueryCluster, Replay
from visdis.pipeline.corrections.upgrade import with_anchors
from visdis.pipeline.steps import explain, margins
from visdis.pipeline.steps.caching import cached_per_analysis
from visdis.pipeline.steps.names import MAX_OTHER_NAMES, fitting_names
from visdis.sources.queries.mining import canonical
from visdis.types import Anchor, Bag, Picture, QueryAnalysis, Request, Selection, unique


def select(analysis: QueryAnalysis, request: Request, emptied: frozenset[str] = frozenset()) -> Selection:
    """Solve the programme, apply the user's corrections and name the senses. It touches neither store nor network.

    `emptied` holds the ids of bags to leave out, as cleaning kept too few of their pictures.
    """
    return _select(analysis, request, emptied)


@cached_per_analysis(maxsize=64)  # a page asks again at every redraw
def _select(analysis: QueryAnalysis, request: Request, emptied: frozenset[str]) -> Selection:
    return _Selector(analysis, request, emptied).selection()


@dataclass
class _Selector:
    """The stages of one selection. A query is an index into `analysis.top`."""

    analysis: QueryAnalysis
    request: Request
    emptied: frozenset[str]

    def selection(self) -> Selection:
        analysis, replay = self.analysis, self.replay
        other_names = self._name_senses()
        placed = self._placed()
        bags = {}
        for cluster in self.clusters:
            bags[cluster] = replace(self._bag(cluster), other_names=other_names[cluster])
        notes = list[str]()
        if not self.request.senses:
            bags, notes = margins.with_margins(analysis, self.request.params, replay, bags)
        pool = chain(analysis.results, *(query.pictures for query in analysis.top))
        pool_by_id = {picture.id: picture for picture in without_labelled(pool, analysis.held_out, analysis.index)}
        corrected = correct_pictures(list(bags.values()), pool_by_id, placed)
        filled = [bag for bag in corrected if bag.pictures]

        names = {bag.name for bag in filled}
        kept = [cluster for cluster in self.clusters if cluster.name in names]
        outcomes = explain.outcomes(analysis, self.request.params, self.decisions, replay.clusters, kept)
        applied = {}
        for position, concerned in replay.applied.items():
            applied[position] = tuple(cluster.name for cluster in concerned)
        return Selection(
            tuple(filled),
            outcomes=outcomes,
            placed=placed,
            applied=applied,
            explanation=explain.explanation(analysis, self.request, outcomes, len(filled)),
            notes=(*explain.why_no_synonyms(analysis, self.request), *notes),
            ruled_out=self._ruled_out_bags(names),
            emptied=self.emptied,
        )

    @cached_property
    def decisions(self) -> list[QueryDecision]:
        return self.analysis.method.decide(self.analysis.evidence, self.request.params)

    @cached_property
    def found(self) -> list[list[int]]:
        """The queries of each sense that the programme selected, its head first."""
        senses = {query: [query] for query, decision in enumerate(self.decisions) if decision.head == query}
        for query, decision in enumerate(self.decisions):
            if decision.head not in (None, query):
                senses[decision.head].append(query)
        return list(senses.values())

    @cached_property
    def replay(self) -> Replay:
        wanted = [queries for queries in self.found if not self._is_ruled_out(queries)]
        log = [with_anchors(self.analysis, correction) for correction in self.request.corrections]
        return Replay(self.analysis, wanted, log)

    @cached_property
    def clusters(self) -> list[QueryCluster]:
        """The senses after the user's corrections, the largest first."""

        def order(cluster: QueryCluster) -> tuple[int, str]:
            first_text = min(self.analysis.top[query].text for query in cluster.queries)
            return -len(self._pictures(cluster.queries)), first_text

        remaining = [cluster for cluster in self.replay.clusters if self._id(cluster) not in self.emptied]
        return sorted(remaining, key=order)

    @cached_property
    def insisted(self) -> set[str]:
        return set(map(canonical, (*self.request.senses, *self.request.forced)))

    def _placed(self) -> dict[str, str | None]:
        """Return, by picture id, the name of the sense that the user put it in, or None if they want it in none."""
        placed: dict[str, str | None] = {}
        for picture in chain(*self.analysis.unwanted):
            placed[picture.id] = None
        for id, cluster in self.replay.placed.items():
            placed[id] = cluster.name if cluster else None
        return placed

    def _adds_found(self, query: int) -> bool:
        """Return whether the pictures that the source returned for a query go into its sense."""
        return self.decisions[query].adds_found or canonical(self.analysis.top[query].text) in self.insisted

    def _pictures(self, queries: Sequence[int]) -> list[Picture]:
        """Return what the source returned for some queries, and then the keyword's results that they won."""
        found: list[Picture] = []
        results: list[Picture] = []
        for query in queries:
            if self._adds_found(query):
                found += self.analysis.top[query].found
            results += self.analysis.top[query].results
        return found + results

    def _is_ruled_out(self, queries: Sequence[int]) -> bool:
        """Return whether the user's words rule out most of what a sense holds."""
        siglip = self.analysis.siglip
        if not siglip or not siglip.words or self.analysis.top[queries[0]].is_added:
            return False
        embedded = [picture.id for picture in self._pictures(queries) if picture.id in siglip.pictures]
        if not embedded:
            return False
        return unwanted.probability_by_words(siglip.words, siglip.of(embedded)).mean() > 0.5

    def _ruled_out_bags(self, taken: set[str]) -> tuple[Bag, ...]:
        """Return the senses that are ruled out, under names that are not taken."""
        taken = set(taken)
        bags = []
        for queries in filter(self._is_ruled_out, self.found):
            others = [sense for sense in self.found if sense is not queries]
            name = first_free(fitting_names(self.analysis, queries, others), taken)
            taken.add(name)
            texts = tuple(self.analysis.top[query].text for query in queries)
            pictures = unique(self._pictures(queries))
            bags.append(Bag(self._id(QueryCluster(queries)), name, texts, (), pictures, Anchor(texts)))
        return tuple(bags)

    def _name_senses(self) -> dict[QueryCluster, tuple[str, ...]]:
        """Give each sense that the user has not named the best name that is still free, and return the next best.

        A name sets its sense apart from those that the programme found, so correcting one sense renames no other.
        """
        misleading = []
        for index, query in enumerate(self.analysis.top):
            if self.decisions[index].is_mixed and not query.in_entry:
                misleading.append(index)
        emptied: set[int] = set()
        for cluster in self.replay.clusters:
            if cluster not in self.clusters:
                emptied.update(cluster.queries)

        taken = {cluster.name for cluster in self.clusters}
        offered = {}
        for cluster in self.clusters:
            own = cluster.named_after or cluster.queries
            others = self._found_without(emptied.union(own))
            offered[cluster] = fitting_names(self.analysis, own, others, self.insisted, misleading)
            cluster.name = cluster.name or first_free(offered[cluster], taken)
            taken.add(cluster.name)

        other_names = {}
        for cluster, names in offered.items():
            free = tuple(name for name in names if name not in taken)
            other_names[cluster] = free[:MAX_OTHER_NAMES]
        return other_names

    def _found_without(self, left_out: set[int]) -> list[list[int]]:
        """Return the senses that the programme selected without some queries. One that has no others is left out."""
        senses = []
        for queries in self.found:
            remaining = [query for query in queries if query not in left_out]
            if remaining:
                senses.append(remaining)
        return senses

    def _id(self, cluster: QueryCluster) -> str:
        """Return an id that stays the same whichever query heads the sense, and whatever it is named."""
        queries = [self.analysis.top[query] for query in cluster.queries]
        largest = min(queries, key=lambda query: (-len(query.results), query.text))
        identity = [picture.id for picture in largest.results]
        if not identity:
            identity = [query.text for query in queries]
        return hashlib.sha256(json.dumps(sorted(identity)).encode()).hexdigest()[:12]

    def _bag(self, cluster: QueryCluster) -> Bag:
        top = self.analysis.top

        def order(query: int) -> tuple[bool, bool, int, str]:
            """The query that names the sense is first, and then the largest. Not by θ, lest I(tq) retrain."""
            return top[query].is_group, top[query].text != cluster.name, -len(self._pictures([query])), top[query].text

        queries = sorted(cluster.queries, key=order)
        searched = [top[query] for query in queries if self._adds_found(query) and top[query].found]
        unused = (QueryStatus.MIXED, QueryStatus.SYNONYM)
        synonyms = [top[query] for query in queries if self.decisions[query].status not in unused]
        aliases: list[str] = []
        for alias in (*searched, *synonyms):
            if not alias.is_group and alias.text not in (cluster.name, self.request.keyword, *aliases):
                aliases.append(alias.text)
        parts = []
        for part in cluster.parts:
            parts.append(frozenset(picture.id for picture in self._pictures(part)))
        return Bag(
            self._id(cluster),
            cluster.name,
            queries=tuple(top[query].text for query in queries),
            searched=tuple(query.searches[0] for query in searched),
            pictures=unique(self._pictures(queries)),
            anchor=self.replay.anchor(cluster),
            parts=tuple(parts),
            aliases=tuple(aliases),
            is_users=bool(self.request.senses) or self.replay.is_made(cluster),
        )
