"""Why a slider may seem to do nothing, in a sentence."""

import numpy as np

from visdis.method.distinguish import chi
from visdis.method.match import FEWEST
from visdis.params import Params
from visdis.types import QueryAnalysis
from visdis.ui.text import count

_NEAR = 0.03  # in rho


def about_matching(analysis: QueryAnalysis, params: Params) -> str:
    queries = [query for query in analysis.queries if not query.scarce]
    tried, matching = len(queries), sum(query.theta > 0 for query in queries)
    notes = []
    if tried <= params.top_n:
        notes.append(
            f"Only {count(tried, 'candidate')} with {FEWEST} or more pictures, so N = {params.top_n} cuts none."
        )
    elif matching <= params.top_n:
        notes.append(f"Only {matching} candidates match any result, so a larger N adds none that do.")
    if short := sum(len(query.probes) < params.probes for query in queries):
        notes.append(f"{short} of {tried} candidates have fewer than I(tq) = {params.probes} pictures to probe with.")
    if len(analysis.results) < params.results:
        notes.append(f"There are {count(len(analysis.results), 'usable result')}, fewer than K = {params.results}.")
    return " ".join(notes)


def about_selection(analysis: QueryAnalysis, params: Params) -> str:
    """Counts only pairs of queries with enough pictures for an SVM."""
    usable = np.flatnonzero([len(bag) > 1 for bag in analysis.evidence.bags])
    pairs = analysis.evidence.rho[np.ix_(usable, usable)][np.triu_indices(len(usable), k=1)]
    if not len(pairs):
        return "There is no pair of queries to tell apart, so α and β change nothing."
    synonyms, near = int((pairs < params.alpha).sum()), int((abs(pairs - params.alpha) < _NEAR).sum())
    notes = [f"At α = {params.alpha:g}, {synonyms} of {count(len(pairs), 'pair')} are synonyms."]
    if not synonyms:
        notes.append(
            f"No pair lies below ρ = {pairs.min():.2f}, so a lower α selects the same senses, and β penalises nobody."
        )
    else:
        least = -chi(pairs[pairs < params.alpha].max(), params.alpha, params.beta)
        penalty = f"{least:.1f}" if least < 1000 else "over 1,000"
        notes.append(f"At β = {params.beta:g}, the pair just below α has a penalty of {penalty}.")
        notes.append(
            f"β and λ can sway only the {count(near, 'pair')} near α."
            if near
            else "No pair lies near α, so β and λ leave the senses as they are."
        )
    return " ".join(notes)
