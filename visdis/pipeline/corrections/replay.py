"""Replays the log of a user's corrections, in order, on whatever senses were selected.

A correction names a sense by an anchor that no other correction has shaped: one of the method's own senses, or the
correction that made it. So undoing one leaves the others meaning what they meant. A corrected sense is held together,
whatever the sliders say, and a correction whose sense is absent waits until it is back.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from visdis.model.distinguish import PAPER_ALPHA
from visdis.sources.queries.mining import canonical
from visdis.types import NONE_OF_THESE, Anchor, Correction, Edit, QueryAnalysis

_ID_PREFIX_LENGTH = 12  # hex digits of a picture's id in an anchor, which is plenty within one keyword


@dataclass(eq=False)
class QueryCluster:
    """The queries of one sense, while it is corrected and named. A query is an index into `QueryAnalysis.top`."""

    queries: list[int]  # the head first
    name: str = ""  # until the senses are named, only a name that the user gave
    parts: list[list[int]] = field(default_factory=list)  # the senses that the user merged into it
    named_after: list[int] = field(default_factory=list)  # the one of those that took the others in


def anchor_of(analysis: QueryAnalysis, queries: Collection[str], all_queries: Iterable[str]) -> Anchor:
    """Return the anchor of the sense or subcluster that has these queries, among those of all senses."""
    prefixes = []
    for query in analysis.top:
        if query.text in queries and not query.is_added:
            prefixes += [picture.id[:_ID_PREFIX_LENGTH] for picture in query.results]
    others = tuple(query for query in all_queries if query not in queries)
    return Anchor(tuple(queries), tuple(prefixes), others)


class Replay:
    """The senses after a log of corrections.

    Parameters
    ----------
    analysis : QueryAnalysis
    selected : sequence of sequences of int
        The queries of each sense that the method selected.
    log : iterable of Correction

    Attributes
    ----------
    clusters : list of QueryCluster
        The corrected senses.
    placed : dict
        By picture id, the sense that the user put it in, or None if they dropped it.
    applied : dict
        By a correction's position in the log, the senses that it concerns. One that is waiting is left out.
    """

    def __init__(self, analysis: QueryAnalysis, selected: Sequence[Sequence[int]], log: Iterable[Correction]) -> None:
        self._analysis = analysis
        self.clusters = [QueryCluster(list(queries)) for queries in selected]
        self._original_clusters = self._clusters_by_query()  # by query, which of the method's senses it belongs to
        self._user_senses: dict[int, str] = {}  # by query, the anchor's text of the user's sense that it went to
        self._placed_with: dict[str, int | None] = {}  # by picture id, a query of its sense, which may yet be merged
        for index, query in enumerate(analysis.top):
            if query.is_added:
                self._user_senses[index] = query.text
            if query.given_name:
                self._define(index).name = query.given_name

        concerned = {}
        for position, correction in enumerate(log):
            queries = self._apply(correction)
            if queries is not None:
                concerned[position] = queries

        clusters = self._clusters_by_query()
        self.placed: dict[str, QueryCluster | None] = dict.fromkeys(self._placed_with)
        for id, its_query in self._placed_with.items():
            if its_query is not None:
                self.placed[id] = clusters.get(its_query)
        self.applied = {}
        for position, queries in concerned.items():
            self.applied[position] = [clusters[query] for query in queries if query in clusters]

    def anchor(self, cluster: QueryCluster) -> Anchor:
        """Return the anchor by which a new correction must name this sense."""
        first = (cluster.named_after or cluster.queries)[0]
        if first in self._user_senses:
            return Anchor((self._user_senses[first],))
        original = self._original_clusters
        texts = {query: self._analysis.top[query].text for query in original}
        own = [text for query, text in texts.items() if original[query] is original[first]]
        return anchor_of(self._analysis, own, texts.values())

    def is_made(self, cluster: QueryCluster) -> bool:
        """Return whether the user made or merged this sense."""
        return bool(cluster.parts) or cluster.queries[0] in self._user_senses

    def _clusters_by_query(self) -> dict[int, QueryCluster]:
        clusters: dict[int, QueryCluster] = {}
        for cluster in self.clusters:
            clusters |= dict.fromkeys(cluster.queries, cluster)
        return clusters

    def _apply(self, correction: Correction) -> list[int] | None:
        """Apply a correction. Return a query of each sense that it concerns, or None if it must wait."""
        edit = correction.edit
        if edit == Edit.FORCE:
            return self._force(correction.target)
        if edit in (Edit.SPLIT, Edit.GATHER):
            return self._create(correction)
        senses = [self._present_queries(anchor) for anchor in correction.anchors]
        if not all(senses):
            return None
        if edit == Edit.RENAME:
            taken = [cluster.name.casefold() for cluster in self.clusters if senses[0][0] not in cluster.queries]
            if correction.value.casefold() in (NONE_OF_THESE, *taken):
                return None
            self._keep_together(senses[0]).name = correction.value
        elif edit == Edit.MERGE:
            joining = [query for query in senses[0] if query not in senses[1]]
            if joining:
                self._merge(self._keep_together(joining), self._keep_together(senses[1]))
        elif edit == Edit.DROP_SENSE:
            dropped = self._keep_together(senses[0])  # first, as it may replace the list
            self.clusters.remove(dropped)
        elif edit == Edit.PLACE:
            self._placed_with[correction.target] = self._keep_together(senses[0]).queries[0]
        elif edit == Edit.DROP_PICTURE:
            self._placed_with[correction.target] = None
        return [queries[0] for queries in senses]

    def _force(self, text: str) -> list[int] | None:
        """Make a sense of a query, unless it heads one already."""
        forced = [index for index, query in enumerate(self._analysis.top) if canonical(query.text) == canonical(text)]
        if not forced:
            return None
        if all(cluster.queries[0] != forced[0] for cluster in self.clusters):
            self._make_user_sense(forced, f"{text} (your query)")
        return forced

    def _create(self, correction: Correction) -> list[int] | None:
        """Make a sense of a subcluster, or of pictures that the user chose."""
        queries = self._anchored_queries(correction.anchors[0])
        if not queries:
            return None
        name = correction.target
        if correction.edit == Edit.SPLIT:
            self._make_user_sense(queries, f"{name} (split off)")
        else:
            is_free = all(cluster.name != name for cluster in self.clusters)
            cluster = self._define(queries[0])
            if is_free:
                cluster.name = name
        return queries[:1]

    def _anchored_queries(self, anchor: Anchor) -> list[int]:
        """Return the queries that the anchor names, or most of whose results it holds."""
        prefixes = set(anchor.pictures)
        queries = []
        for index, query in enumerate(self._analysis.top):
            shared = sum(picture.id[:_ID_PREFIX_LENGTH] in prefixes for picture in query.results)
            holds_most = not query.is_added and 2 * shared > len(query.results)
            if query.text in anchor.queries or holds_most:
                queries.append(index)
        return queries

    def _present_queries(self, anchor: Anchor) -> list[int]:
        """Return the anchor's queries that are in a sense now, and newer ones that show the same."""
        top, rho = self._analysis.top, self._analysis.evidence.rho
        present = list(self._clusters_by_query())
        of_user_sense = [query for query in present if (self._user_senses.get(query),) == anchor.queries]
        if of_user_sense:
            return of_user_sense

        own = self._anchored_queries(anchor)
        others = []
        for index, query in enumerate(top):
            if index not in own and (query.text in anchor.others or query.is_added):
                others.append(index)
        for cluster in self.clusters:
            head = cluster.queries[0]
            if rho[head, own].min(initial=1) >= PAPER_ALPHA:
                others.append(head)

        def belongs(query: int) -> bool:
            if query in own:
                return True
            if query in others:
                return False
            return rho[query, own].min(initial=1) < rho[query, others].min(initial=PAPER_ALPHA)

        # What the user has defined anew is not the sense that they corrected.
        defined = {query.text for query in top if query.is_added}
        members = [query for query in present if belongs(query) and self._user_senses.get(query) not in defined]
        # What was split off stays so, unless it is all there is: in a store of format 2, the anchor may be that part.
        not_split_off = [query for query in members if query not in self._user_senses]
        return not_split_off or members

    def _keep_together(self, queries: list[int]) -> QueryCluster:
        """Return the sense that has these queries. One that the user has made or merged is not taken apart."""
        current = self._clusters_by_query()[queries[0]]
        wanted, held = set(queries), set(current.queries)
        if wanted == held or (self.is_made(current) and wanted <= held):
            return current
        cluster = self._extract(queries)
        self._original_clusters |= dict.fromkeys(queries, cluster)
        return cluster

    def _define(self, index: int) -> QueryCluster:
        """Return the sense of a query that the user added, and put its examples in it."""
        query = self._analysis.top[index]
        self._placed_with |= {picture.id: index for picture in query.examples}
        return self._make_user_sense([index], query.text)

    def _make_user_sense(self, queries: list[int], anchor_text: str) -> QueryCluster:
        self._user_senses |= dict.fromkeys(queries, anchor_text)
        return self._extract(queries)

    def _extract(self, queries: list[int]) -> QueryCluster:
        """Make a sense of just these queries, which leave any other. It inherits the name of one that it empties."""

        def remaining(some: list[int]) -> list[int]:
            return [query for query in some if query not in queries]

        previous = self._clusters_by_query().get(queries[0], QueryCluster([]))
        for cluster in self.clusters:
            cluster.queries = remaining(cluster.queries)
            cluster.named_after = remaining(cluster.named_after)
            parts = map(remaining, cluster.parts)
            cluster.parts = list(filter(None, parts))
        extracted = QueryCluster(list(queries))
        if not previous.queries:
            extracted.name = previous.name
        self.clusters = [cluster for cluster in self.clusters if cluster.queries]
        self.clusters.append(extracted)
        return extracted

    def _merge(self, joining: QueryCluster, target: QueryCluster) -> None:
        if joining is target:
            return
        target.named_after = target.named_after or list(target.queries)
        own_parts = target.parts or [list(target.queries)]
        joining_parts = joining.parts or [list(joining.queries)]
        target.parts = own_parts + joining_parts
        target.queries += joining.queries
        self.clusters.remove(joining)
