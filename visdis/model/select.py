"""Select: which queries become senses (the paper's equation 4), literally or with its faults mended."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import numpy as np

from visdis.model import match, solve
from visdis.model.arrays import Floats, Rows
from visdis.model.distinguish import chi, distinctness
from visdis.model.similarity import centre
from visdis.model.tree import Branch
from visdis.params import Params

FEWEST = 5  # pictures of a searched query: with fewer, nothing says whether they belong together


class QueryStatus(StrEnum):
    """What became of a query."""

    SENSE = "sense"
    ALIAS = "alias"  # it shows the same thing as a sense, which takes in its pictures
    SYNONYM = "synonym"  # the same, but its pictures are not used
    FEW = "few pictures"
    UNMATCHED = "unmatched"  # theta is 0
    SCATTERED = "scattered"  # most of its pictures are unlike each other
    UNRELATED = "unrelated"  # it shows results that the keyword does not name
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
    tree: Branch | None = None  # of the results
    homes: Mapping[int, Branch] = field(default_factory=dict)  # for each query that the results show, where they do
    groups: frozenset[int] = frozenset()  # the queries that were not searched, but are results

    @cached_property
    def coherent(self) -> list[bool]:
        """For each query, whether most of its pictures, and FEWEST or more, match their own centre."""
        matching = ((centre(self.vectors[bag])[1] > self.threshold).sum() for bag in self.bags)
        return [count >= max(FEWEST, len(bag) / 2) for count, bag in zip(matching, self.bags, strict=True)]


def select_literal(evidence: Evidence, params: Params) -> list[QueryDecision]:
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
    return [_nearest_sense(evidence.rho, query, senses, params.alpha) for query in range(len(phi))]


def _nearest_sense(rho: Floats, query: int, senses: list[int], alpha: float) -> QueryDecision:
    if query in senses:
        return QueryDecision(QueryStatus.SENSE)
    nearest = min(senses, key=lambda sense: rho[query, sense], default=None)
    if nearest is None or rho[query, nearest] >= alpha:
        return QueryDecision(QueryStatus.UNSELECTED)
    return QueryDecision(QueryStatus.SYNONYM, nearest)


def select_mended(evidence: Evidence, params: Params) -> list[QueryDecision]:
    """Cut the tree, keep one query of each branch that holds a share of the results, and bar junk and mixtures.

    Parameters
    ----------
    evidence : Evidence
    params : Params
        alpha, beta, lam, min_share, coherence, mixtures and aliases are read.

    Returns
    -------
    list of N QueryDecision
        An alias or a synonym gives way only to a sense.
    """
    queries = range(len(evidence.bags))
    barred = {query: status for query in queries if (status := _fault(evidence, query, params))}
    decisions = {query: QueryDecision(barred.get(query, QueryStatus.MIXED)) for query in queries}
    homes = {query: home for query, home in evidence.homes.items() if query not in barred}
    for branch, fault in cut(evidence.tree, params).items() if evidence.tree else ():
        within = set(branch.walk())
        members = [q for q in homes if homes[q] in within or (params.mixtures == "off" and branch in homes[q].walk())]
        homes = {query: home for query, home in homes.items() if query not in members}
        if members:
            decisions |= (
                dict.fromkeys(members, QueryDecision(fault)) if fault else _one_sense(evidence, members, params)
            )
    return [decisions[query] for query in queries]


def cut(tree: Branch, params: Params) -> dict[Branch, QueryStatus | None]:
    """The branches at alpha, the largest first, each with the reason why it is no sense, if there is one.

    This is equation 4, solved from the root down: a fork's smaller part is kept if its relevance outweighs the penalty.
    """

    def parts_differ(fork: Branch) -> bool:
        phi = min(len(part.rows) for part in fork.parts) / len(tree.rows)
        return bool(params.lam * phi + 2 * chi(np.array(fork.rho), params.alpha, params.beta) > 0)

    largest, *others = sorted(tree.cut(parts_differ), key=lambda branch: -len(branch.rows))
    least = least_results(sum(len(branch.rows) for branch in (largest, *others)), params)
    faults = {
        b: QueryStatus.RARE if len(b.rows) < least else None if b.named else QueryStatus.UNRELATED for b in others
    }
    return {largest: None, **faults}


def senses_of(tree: Branch | None, params: Params) -> list[Rows]:
    """The results of each sense, the largest first."""
    return [branch.rows for branch, fault in cut(tree, params).items() if not fault] if tree else []


def least_results(results: int, params: Params) -> float:
    """How many results a sense must hold, where `results` show any sense."""
    return max(match.FEWEST, params.min_share * results)


def _fault(evidence: Evidence, query: int, params: Params) -> QueryStatus | None:
    """Why a query cannot be part of any sense, if it cannot."""
    if query not in evidence.groups:
        if len(evidence.bags[query]) < FEWEST:
            return QueryStatus.FEW
        if params.coherence == "on" and not evidence.coherent[query]:
            return QueryStatus.SCATTERED
        if query in evidence.homes and not evidence.theta[query]:
            return QueryStatus.UNMATCHED
    return None if query in evidence.homes else QueryStatus.RARE


def _one_sense(evidence: Evidence, members: Sequence[int], params: Params) -> dict[int, QueryDecision]:
    """Size joins theta, so that a broad query heads the sense rather than a tight little one."""
    head = max(members, key=lambda query: (evidence.theta[query] + 1) * len(evidence.bags[query]))
    pooled = (params.aliases == "on" or query in evidence.groups for query in members)
    statuses = (QueryStatus.ALIAS if is_pooled else QueryStatus.SYNONYM for is_pooled in pooled)
    decisions = {query: QueryDecision(status, head) for query, status in zip(members, statuses, strict=True)}
    return decisions | {head: QueryDecision(QueryStatus.SENSE)}
