"""Select: which queries become senses (the paper's equation 4), from θ and D."""

from dataclasses import dataclass, replace

import numpy as np

from visdis.model import solve
from visdis.model.arrays import Floats, Mask
from visdis.model.distinguish import distinctness
from visdis.model.matches import QueryStatus
from visdis.params import Params

_MIN_SHARE_IN_SENSE = 0.5  # of the pictures that the source returned for a query, for them to join its sense
_MAX_SHARE_IN_OTHER_SENSES = 0.25  # of those of them that show any sense


@dataclass(frozen=True)
class QueryDecision:
    """The outcome of selection for one of the top N."""

    status: QueryStatus
    head: int | None = None  # the index of the selected query whose sense it belongs to, which may be its own
    adds_found: bool = False  # whether the pictures that the source returned for it join that sense
    is_mixed: bool = False  # whether those pictures mostly show something else


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that selection reads about the top N candidates."""

    theta: Floats  # (N,)
    rho: Floats  # (N, N)
    on_topic_count: int  # how many of the sampled results are not junk
    min_results: int  # θ_min: how many of them a sense must hold
    found_shares: Floats  # (N, N): see `search_results.found_shares`
    added: int = 0  # how many of the N are senses that the user added, which come last

    def without_added(self) -> "Evidence":
        """Return the evidence about only the candidates that the programme chooses among."""
        own = slice(len(self.theta) - self.added)
        return replace(
            self, theta=self.theta[own], rho=self.rho[own, own], found_shares=self.found_shares[own, own], added=0
        )


def relevance_as_in_paper(evidence: Evidence) -> Floats:
    """Return the paper's φ, which is θ scaled to at most 1."""
    return np.asarray(evidence.theta / evidence.theta.max(initial=1))


def select_as_in_paper(evidence: Evidence, params: Params) -> list[QueryDecision]:
    """Maximise λφ'g + g'Dg with g relaxed to [0, 1], and select the queries with g ≥ γ."""
    if not len(evidence.theta):
        return []
    d = distinctness(evidence.rho, params.alpha, params.beta)
    selected = solve.relax(params.lam * relevance_as_in_paper(evidence), d) >= params.gamma
    decisions = []
    for query, head in enumerate(_heads(evidence.rho, selected, params.alpha)):
        if head == query:
            decisions.append(QueryDecision(QueryStatus.SENSE, head, adds_found=True))
        elif head is None:
            decisions.append(QueryDecision(QueryStatus.UNSELECTED))
        else:
            decisions.append(QueryDecision(QueryStatus.SYNONYM, head))
    return decisions


def relevance_above_minimum(evidence: Evidence) -> Floats:
    """Return φ = (θ - θ_min + 1/2) / R, which is negative for a query with too few of the R on-topic results."""
    return np.asarray((evidence.theta - evidence.min_results + 0.5) / max(evidence.on_topic_count, 1))


def select_exactly(evidence: Evidence, params: Params) -> list[QueryDecision]:
    """Maximise λφ'g + g' min(D, 0) g over binary g. A query that loses to a similar one becomes its alias.

    In the paper, the programme rewards every distinct pair, and so any junk. Here D only penalises synonyms.
    """
    relevance = relevance_above_minimum(evidence)
    penalties = -distinctness(evidence.rho, params.alpha, params.beta).clip(max=0)
    selected = solve.best_subset(params.lam * relevance, penalties)
    heads = _heads(evidence.rho, selected, params.alpha)
    decisions = []
    for query, head in enumerate(heads):
        if head is None:
            decisions.append(QueryDecision(QueryStatus.RARE if relevance[query] < 0 else QueryStatus.UNSELECTED))
            continue
        in_sense = np.array([other == head for other in heads])
        is_pure = _is_pure(evidence.found_shares[query], in_sense)
        has_own_pictures = not np.isnan(evidence.found_shares[query]).any()
        is_mixed = has_own_pictures and not is_pure
        if head == query:
            decisions.append(QueryDecision(QueryStatus.SENSE, head, adds_found=is_pure, is_mixed=is_mixed))
        elif is_pure and params.aliases == "off":
            decisions.append(QueryDecision(QueryStatus.SYNONYM, head))
        else:
            status = QueryStatus.MIXED if is_mixed else QueryStatus.ALIAS
            decisions.append(QueryDecision(status, head, adds_found=is_pure, is_mixed=is_mixed))
    return decisions


def select_all(evidence: Evidence, params: Params) -> list[QueryDecision]:
    """Make every query a sense, for a user who has named the senses."""
    return [QueryDecision(QueryStatus.SENSE, query, adds_found=True) for query in range(len(evidence.theta))]


def _heads(rho: Floats, selected: Mask, alpha: float) -> list[int | None]:
    """Return, for each query, the selected query that it is a synonym of: itself, the most similar one, or None."""
    heads: list[int | None] = []
    for query, is_selected in enumerate(selected):
        synonyms = np.flatnonzero(selected & (rho[query] < alpha))
        if is_selected:
            heads.append(query)
        elif len(synonyms):
            most_similar = synonyms[rho[query, synonyms].argmin()]
            heads.append(int(most_similar))
        else:
            heads.append(None)
    return heads


def _is_pure(shares: Floats, in_sense: Mask) -> bool:
    """Return whether a query's own pictures mostly show its sense, and few of them another."""
    in_any_sense = shares.sum()
    in_own_sense = shares[in_sense].sum()
    in_other_senses = in_any_sense - in_own_sense
    return bool(in_own_sense >= _MIN_SHARE_IN_SENSE and in_other_senses <= _MAX_SHARE_IN_OTHER_SENSES * in_any_sense)
