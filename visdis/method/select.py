"""Select: which queries become senses (the paper's equation 4), literally or with its faults mended."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import numpy as np

from visdis.method import match, solve
from visdis.method.arrays import Floats, Rows
from visdis.method.distinguish import DIFFERENT, distinctness
from visdis.method.similarity import affinity, claims, membership
from visdis.params import Params

FEWEST = 5  # pictures of a searched query: with fewer, nothing says whether they belong together
_MOST_FOREIGN = 0.25  # of a query's pictures. Good queries of the recorded set have up to 0.15, and mixed ones 0.3
_HANDICAP = 0.1  # cosine, on a query's own centre: that of a mixture may be one ingredient, and would hide it


class QueryStatus(StrEnum):
    """What became of a query."""

    SENSE = "sense"
    ALIAS = "alias"  # it shows the same thing as a sense, which takes in its pictures
    SYNONYM = "synonym"  # the same, but its pictures are not used
    FEW = "few pictures"
    UNMATCHED = "unmatched"  # theta is 0
    SCATTERED = "scattered"  # most of its pictures are unlike each other
    UNRELATED = "unrelated"  # a group of results that the keyword does not name
    MIXED = "mixed"  # it shows several things
    RARE = "rare"  # too few of the keyword's results show it
    UNSELECTED = "unselected"  # the objective is higher without it
    DROPPED = "dropped"  # by the user


@dataclass(frozen=True)
class QueryDecision:
    """A query's status and, for an alias or a synonym, the place of the query that it gave way to."""

    status: QueryStatus
    rival: int | None = None


@dataclass(frozen=True)
class Evidence:
    """What is measured before any selection, for N queries."""

    vectors: Floats
    results: Rows
    bags: tuple[Rows, ...]
    theta: Floats  # (N,)
    rho: Floats  # (N, N)
    threshold: float  # the cosine at which two pictures match
    groups: Mapping[int, bool] = field(default_factory=dict)  # for each group of results: does the keyword name it?
    drawn: bool = False  # whether the pictures are mostly icons or the like

    @cached_property
    def affinities(self) -> Floats:
        """(N, pictures): every picture's cosine to every query's centre."""
        return np.array([affinity(self.vectors, bag) for bag in self.bags]).reshape(len(self.bags), len(self.vectors))

    def claims_on(self, rows: Rows) -> Floats:
        """(N, rows): the affinities, but for groups of results.

        A group of photos is sure of its own, which may share no look. Icons all look alike, so theirs claims no others.
        """
        claimed = self.affinities[:, rows]
        for group in self.groups:
            own = np.isin(rows, self.bags[group])
            claimed[group, ~own if self.drawn else own] = -1 if self.drawn else 1
        return claimed

    @cached_property
    def shortlists(self) -> dict[tuple[str, str], "Shortlist"]:
        """Those made so far, as α and β do not change them."""
        return {}


@dataclass(frozen=True)
class Shortlist:
    """The little that selection needs of N queries, once junk and mixtures are barred."""

    theta: Floats  # (N,)
    rho: Floats  # (N, N)
    barred: Mapping[int, QueryStatus]
    phi: Floats  # (N,), the mended relevance
    claims: Floats  # (N, results)
    threshold: float

    def shown(self, senses: Sequence[Sequence[int]]) -> Rows:
        """How many of the results each of the competing sets of queries claims."""
        nearest = np.array([self.claims[list(queries)].max(axis=0) for queries in senses])
        claimed = claims(nearest.reshape(len(senses), self.claims.shape[1]), self.threshold)
        return np.bincount(claimed + 1, minlength=len(senses) + 1)[1:]


def select_literal(evidence: Evidence | Shortlist, params: Params) -> list[QueryDecision]:
    """Maximise lambda phi'g + g'Dg, relaxed, and keep g >= gamma.

    Parameters
    ----------
    evidence : Evidence
    params : Params
        alpha, beta, lam and gamma are read.

    Returns
    -------
    list of N QueryDecision
    """
    if not len(evidence.theta):
        return []
    phi = evidence.theta / max(evidence.theta.max(), 1)
    weights = solve.relax(params.lam * phi, distinctness(evidence.rho, params.alpha, params.beta))
    senses = np.flatnonzero(weights >= params.gamma).tolist()
    return [_joined(evidence, query, senses, params.alpha, QueryStatus.SYNONYM) for query in range(len(phi))]


def select_mended(evidence: Evidence, params: Params) -> list[QueryDecision]:
    """Bar junk and mixtures, pay nothing for a distinct pair, and make every sense earn a share of the results.

    Parameters
    ----------
    evidence : Evidence
    params : Params
        Those of `select_literal` are read, and min_share, coherence, mixtures and aliases.

    Returns
    -------
    list of N QueryDecision
        An alias or a synonym gives way only to a sense.
    """
    return choose(shortlist(evidence, params), params)


def shortlist(evidence: Evidence, params: Params) -> Shortlist:
    """The part of mended selection that depends on coherence and mixtures alone."""
    if (key := (params.coherence, params.mixtures)) in evidence.shortlists:
        return evidence.shortlists[key]
    barred = {query: status for query in range(len(evidence.bags)) if (status := _screen(evidence, query, params))}
    running = [query for query in range(len(evidence.bags)) if query not in barred]
    while params.mixtures == "on" and running and (foreign := _foreign_shares(evidence, running)).max() > _MOST_FOREIGN:
        barred[running.pop(int(foreign.argmax()))] = QueryStatus.MIXED
    # Only now, as a query that the results do not show still exposes the mixtures that hold it.
    barred |= {query: status for query in running if (status := _absence(evidence, query))}
    running = [query for query in running if query not in barred]
    # Size joins theta, so that a broad query heads a sense rather than a tight little one. A theta of 0 still counts.
    phi = (evidence.theta + 1) * np.array(list(map(len, evidence.bags)))
    if evidence.drawn:  # their meaning is hard to read, so a group of them must not swallow queries that differ
        phi[list(evidence.groups)] /= phi[running].max(initial=1)
    made = Shortlist(
        evidence.theta, evidence.rho, barred, phi, evidence.claims_on(evidence.results), evidence.threshold
    )
    return evidence.shortlists.setdefault(key, made)


def choose(listed: Shortlist, params: Params) -> list[QueryDecision]:
    """The rest of mended selection."""
    running, senses = [query for query in range(len(listed.phi)) if query not in listed.barred], []
    if running:
        relevance = params.lam * listed.phi[running] / listed.phi[running].max()
        penalties = distinctness(listed.rho[np.ix_(running, running)], params.alpha, params.beta).clip(max=0)
        senses = np.array(running)[solve.best_choice(relevance, penalties, params.gamma)].tolist()
    joining = QueryStatus.ALIAS if params.aliases == "on" else QueryStatus.SYNONYM
    while True:
        decisions = {query: _joined(listed, query, senses, params.alpha, joining) for query in running}
        members = [[sense, *(query for query in running if decisions[query].rival == sense)] for sense in senses]
        held = listed.shown(members)
        if not senses or held.min() >= least_results(held.sum(), params):
            break
        senses.pop(int(held.argmin()))  # the weakest alone, since its results may lift another over the floor
    rare = {query: QueryStatus.RARE for query in running if decisions[query].status == QueryStatus.UNSELECTED}
    decisions |= {query: QueryDecision(status) for query, status in {**listed.barred, **rare}.items()}
    return [decisions[query] for query in range(len(listed.phi))]


def least_results(results: int, params: Params) -> float:
    """How many results a sense must hold, where `results` show any sense."""
    return max(match.FEWEST, params.min_share * results)


def is_coherent(evidence: Evidence, query: int) -> bool:
    """Whether most of a query's pictures, and FEWEST or more, match their own centre.

    Parameters
    ----------
    evidence : Evidence
    query : int
        Its place among the N.
    """
    bag = evidence.bags[query]
    return bool((evidence.claims_on(bag)[query] > evidence.threshold).sum() >= max(FEWEST, len(bag) / 2))


def _screen(evidence: Evidence, query: int, params: Params) -> QueryStatus | None:
    """Why a query cannot be part of any sense, if it cannot. A group of results has its meaning to vouch for it."""
    bag = evidence.bags[query]
    if query in evidence.groups:
        return None if evidence.groups[query] else QueryStatus.UNRELATED
    if len(bag) < FEWEST:
        return QueryStatus.FEW
    if params.coherence == "on" and not is_coherent(evidence, query):
        return QueryStatus.SCATTERED
    return None


def _absence(evidence: Evidence, query: int) -> QueryStatus | None:
    """Why the results do not show a searched query, if they do not."""
    if query in evidence.groups:
        return None
    if not match.is_shown(evidence.vectors, evidence.bags[query], evidence.results, evidence.threshold):
        return QueryStatus.RARE
    return None if evidence.theta[query] else QueryStatus.UNMATCHED


def _foreign_shares(evidence: Evidence, running: list[int]) -> Floats:
    """For each query, the share of its pictures that other queries explain, and that is not its main ingredient.

    Alpha plays no part, so that moving it cannot turn two synonyms into each other's ingredients.
    """
    shares, different = np.zeros(len(running)), evidence.rho[np.ix_(running, running)] >= DIFFERENT
    np.fill_diagonal(different, False)
    bars = np.array(
        [membership(evidence.affinities[query, evidence.bags[query]], evidence.threshold) for query in running]
    )
    for place, query in enumerate(running):
        if query not in evidence.groups:
            affinities = evidence.affinities[np.ix_(np.array(running), evidence.bags[query])]
            if evidence.drawn:  # icons share so much that a mere match explains nothing
                affinities = np.where(affinities >= bars[:, None], affinities, -1)
            affinities[place] -= _HANDICAP
            counts = np.bincount(claims(affinities, evidence.threshold) + 1, minlength=len(running) + 1)[1:]
            counts[place] = 0
            shares[place] = counts[different[counts.argmax()]].sum() / len(evidence.bags[query])
    return shares


def _joined(
    evidence: Evidence | Shortlist, query: int, senses: list[int], alpha: float, status: QueryStatus
) -> QueryDecision:
    """A query that is no sense gives way to the nearest sense, if it cannot be told from it."""
    if query in senses:
        return QueryDecision(QueryStatus.SENSE)
    nearest = min(senses, key=lambda sense: evidence.rho[query, sense], default=None)
    if nearest is None or evidence.rho[query, nearest] >= alpha:
        return QueryDecision(QueryStatus.UNSELECTED)
    return QueryDecision(status, nearest)
