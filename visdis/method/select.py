"""Select: which queries become senses (the paper's equation 4), literally or with its faults mended."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import numpy as np

from visdis.method import match, solve
from visdis.method.arrays import Floats, Rows
from visdis.method.distinguish import distinctness
from visdis.method.similarity import affinity, claims
from visdis.params import Params

FEWEST = 5  # pictures for a sense: with fewer, nothing says whether they belong together
_PURITY = 0.75  # of an alias's pictures that show any sense, the share that must show its own


class QueryStatus(StrEnum):
    """What became of a query."""

    SENSE = "sense"
    ALIAS = "alias"  # a synonym that shows the same thing as a sense, and lends it its pictures
    SYNONYM = "synonym"  # not told apart from a sense, but not showing it either
    FEW = "few pictures"
    SCATTERED = "scattered"  # most of its pictures are unlike each other
    MIXED = "mixed"  # other queries explain its pictures better
    RARE = "rare"  # too few of the keyword's results show it
    UNSELECTED = "unselected"  # the objective is higher without it
    DROPPED = "dropped"  # by the user


@dataclass(frozen=True)
class Evidence:
    """What is measured before any selection, for N queries."""

    vectors: Floats
    results: Rows
    bags: tuple[Rows, ...]
    theta: Floats  # (N,)
    rho: Floats  # (N, N)
    threshold: float  # the cosine at which two pictures match

    @cached_property
    def affinities(self) -> Floats:
        """(N, pictures): every picture's cosine to every query's centre."""
        return np.array([affinity(self.vectors, bag) for bag in self.bags]).reshape(len(self.bags), len(self.vectors))

    def shown(self, queries: list[int], rows: Rows) -> Rows:
        """How many of these pictures each of the competing queries claims."""
        claimed = claims(self.affinities[queries][:, rows], self.threshold)
        return np.bincount(claimed + 1, minlength=len(queries) + 1)[1:]


@dataclass
class Choice:
    """Each query's status and, for a synonym, an alias or a mixture, the query that it gave way to."""

    statuses: list[QueryStatus]
    weights: Floats  # the relaxed g
    rivals: dict[int, int] = field(default_factory=dict)

    def with_status(self, status: QueryStatus) -> list[int]:
        return [query for query, its in enumerate(self.statuses) if its == status]


def select_literal(evidence: Evidence, params: Params) -> Choice:
    """Maximise lambda phi'g + g'Dg, relaxed, and keep g >= gamma."""
    choice = Choice([QueryStatus.UNSELECTED] * len(evidence.bags), np.zeros(len(evidence.bags)))
    if evidence.bags:
        phi = evidence.theta / max(evidence.theta.max(), 1)
        choice.weights = solve.relax(params.lam * phi, distinctness(evidence.rho, params.alpha, params.beta))
        choice.statuses = [
            QueryStatus.SENSE if weight >= params.gamma else QueryStatus.UNSELECTED for weight in choice.weights
        ]
    senses = choice.with_status(QueryStatus.SENSE)
    for query in choice.with_status(QueryStatus.UNSELECTED):
        if synonyms := _synonyms(evidence, query, senses, params.alpha):
            choice.statuses[query], choice.rivals[query] = QueryStatus.SYNONYM, synonyms[0]
    return choice


def select_mended(evidence: Evidence, params: Params) -> Choice:
    """Bar junk and mixtures, pay nothing for a distinct pair, and make every sense earn a share of the results."""
    choice = Choice([_screen(evidence, q, params) for q in range(len(evidence.bags))], np.zeros(len(evidence.bags)))
    if params.mixtures == "on":
        _bar_mixtures(evidence, choice, params.alpha)
    if running := choice.with_status(QueryStatus.UNSELECTED):
        relevance = params.lam * _relevance(evidence, running)
        penalties = distinctness(evidence.rho[np.ix_(running, running)], params.alpha, params.beta).clip(max=0)
        choice.weights[running] = solve.relax(relevance, penalties)
        for query in np.array(running)[solve.polish(choice.weights[running] >= params.gamma, relevance, penalties)]:
            choice.statuses[query] = QueryStatus.SENSE
    _drop_rare(evidence, choice, least_results(evidence, params))
    _find_aliases(evidence, choice, params)
    return choice


def least_results(evidence: Evidence, params: Params) -> float:
    return max(match.FEWEST, params.min_share * len(evidence.results))


def _screen(evidence: Evidence, query: int, params: Params) -> QueryStatus:
    """A query stays in the running if most of its pictures, and enough results, match its centre."""
    bag = evidence.bags[query]
    if len(bag) < FEWEST:
        return QueryStatus.FEW
    if params.coherence == "on" and evidence.shown([query], bag)[0] < max(FEWEST, len(bag) / 2):
        return QueryStatus.SCATTERED
    return (
        QueryStatus.RARE
        if evidence.shown([query], evidence.results)[0] < least_results(evidence, params)
        else QueryStatus.UNSELECTED
    )


def _bar_mixtures(evidence: Evidence, choice: Choice, alpha: float) -> None:
    """A mixture loses most of its pictures to queries that are distinct from it, or from its main ingredient."""
    running = choice.with_status(QueryStatus.UNSELECTED)
    for query in running:
        # A much smaller query is a part of this one, not one of its ingredients.
        peers = [other for other in running if 2 * len(evidence.bags[other]) >= len(evidence.bags[query])]
        peers.remove(query)
        if not peers:
            continue
        # Rho against an ingredient lies near alpha, so a mixture often passes for the synonym of each.
        main = peers[evidence.shown(peers, evidence.bags[query]).argmax()]
        others = [other for other in peers if evidence.rho[[query, main], other].max() >= alpha]
        own, *lost = evidence.shown([query, *others], evidence.bags[query])
        if sum(lost) > own:
            choice.statuses[query], choice.rivals[query] = QueryStatus.MIXED, others[int(np.argmax(lost))]


def _relevance(evidence: Evidence, queries: list[int]) -> Floats:
    """phi from whole bags rather than five probes: pictures times results that match the centre, at most 1."""
    counts = np.array([evidence.shown([q], evidence.bags[q]) * evidence.shown([q], evidence.results) for q in queries])
    return counts[:, 0] / max(counts.max(), 1)


def _drop_rare(evidence: Evidence, choice: Choice, least: float) -> None:
    """The weakest goes first, since its results may lift another sense over the floor."""
    while senses := choice.with_status(QueryStatus.SENSE):
        held = evidence.shown(senses, evidence.results)
        if held.min() >= least:
            return
        choice.statuses[senses[held.argmin()]] = QueryStatus.RARE


def _find_aliases(evidence: Evidence, choice: Choice, params: Params) -> None:
    senses = choice.with_status(QueryStatus.SENSE)
    for query, status in enumerate(choice.statuses):
        synonyms = _synonyms(evidence, query, senses, params.alpha)
        if status == QueryStatus.SENSE or not synonyms or len(evidence.bags[query]) < match.FEWEST:
            continue
        shown = evidence.shown(senses, evidence.bags[query])
        best = senses[shown.argmax()]
        pure = shown.max() >= max(len(evidence.bags[query]) / 2, _PURITY * shown.sum())
        if params.aliases == "on" and best in synonyms and pure:
            choice.statuses[query], choice.rivals[query] = QueryStatus.ALIAS, best
        elif status == QueryStatus.UNSELECTED:
            choice.statuses[query], choice.rivals[query] = QueryStatus.SYNONYM, synonyms[0]


def _synonyms(evidence: Evidence, query: int, senses: list[int], alpha: float) -> list[int]:
    """The senses that the SVM cannot tell from a query, the most alike first."""
    return sorted((s for s in senses if evidence.rho[query, s] < alpha), key=lambda s: evidence.rho[query, s])
