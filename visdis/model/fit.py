"""The paper's steps in order: `fit` matches and distinguishes, and `Method.decide` selects.

`localise` and `clean` then learn from the senses' pictures, once the user's corrections have been applied.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from visdis.model import distinguish, junk, match, select, steer
from visdis.model.arrays import Floats, Rows
from visdis.model.corpus import Corpus
from visdis.model.matches import Match, QueryStatus
from visdis.model.search_results import found_shares, nearest_candidates
from visdis.model.select import Evidence, QueryDecision
from visdis.model.weights import Weights
from visdis.params import Params


@dataclass(frozen=True)
class Method:
    """One implementation of each step."""

    match: Callable[[Corpus, Params, Weights], list[Match]]
    distinguish: Callable[[Corpus, Sequence[Match], Params, Weights], Floats]
    relevance: Callable[[Evidence], Floats]  # φ, which `select` maximises
    select: Callable[[Evidence, Params], list[QueryDecision]]
    reads_text: bool  # whether `match` can judge a query that the source was not asked for
    rho_of_synonyms: float  # about what `distinguish` gives two queries that show the very same

    def decide(self, evidence: Evidence, params: Params) -> list[QueryDecision]:
        """Select among the top N, by the programme that trades θ against D = χ(ρ).

        Each added sense is selected in any case, and takes no query as an alias.
        """
        decisions = self.select(evidence.without_added(), params)
        added = range(len(decisions), len(evidence.theta))
        return [*decisions, *(QueryDecision(QueryStatus.SENSE, query) for query in added)]


IMPROVED = Method(
    match=match.match_by_best_fit,
    distinguish=distinguish.rho_by_regression,
    relevance=select.relevance_above_minimum,
    select=select.select_exactly,
    reads_text=True,
    rho_of_synonyms=0,
)
AS_IN_THE_PAPER = Method(
    match=match.match_by_probes,
    distinguish=distinguish.rho_by_svm,
    relevance=select.relevance_as_in_paper,
    select=select.select_as_in_paper,
    reads_text=False,
    rho_of_synonyms=0.5,
)
GIVEN_SENSES = replace(AS_IN_THE_PAPER, select=select.select_all)  # as for the paper's table 1


def method_for(params: Params, *, senses_are_given: bool = False) -> Method:
    """Pick each step's implementation. No step looks at the preset again."""
    if senses_are_given:
        return GIVEN_SENSES
    if params.selection == "literal":
        return AS_IN_THE_PAPER
    return replace(IMPROVED, reads_text=params.meaning == "on")


@dataclass(frozen=True, eq=False)
class Fit:
    """What the model found. `evidence` and `nearest` number the top N in the order of `compared`."""

    matches: list[Match]  # every candidate
    compared: list[int]  # the top N, as indices into `matches`
    evidence: Evidence  # their θ and ρ
    nearest: Rows  # for every picture, which of the top N it belongs with, or -1
    nearest_before_adding: Rows  # the same if the user had added no sense, but as an index into `matches`
    cut_off: list[int]  # the `matches` beyond the top N that show something else than any of those


def fit(corpus: Corpus, params: Params, method: Method, weights: Weights) -> Fit:
    """Return the evidence on which `method.decide` selects a keyword's senses. It reads no file and runs no network.

    Selection is a call of its own, since α, β, λ and γ change nothing here.
    """
    # Match: θ, how many of the keyword's results show each candidate. The N highest go on.
    matches = method.match(corpus, params, weights)
    compared = match.top_matches(corpus, matches, params.top_n)
    nearest, cut_off = _assign_pictures(corpus, matches, compared, params, weights)
    on_topic_count = len(junk.on_topic_positions(corpus, weights))
    min_results = match.min_results(on_topic_count, params)

    # Steer: the senses that the user adds take the pictures that fit them better.
    nearest_before_adding = np.array([*compared, -1])[nearest]  # the index -1 takes the last value
    if corpus.added:
        matches = steer.match_added_senses(corpus, matches, compared, min_results, weights)
        compared = [index for index in compared if matches[index].exclusion != QueryStatus.REPLACED]
        compared += [index for index, each in enumerate(matches) if each.added is not None and not each.exclusion]
        nearest, cut_off = _assign_pictures(corpus, matches, compared, params, weights)
    top = [matches[index] for index in compared]

    # Distinguish: ρ, how surely two of them show different senses.
    rho = method.distinguish(corpus, top, params, weights)

    evidence = Evidence(
        theta=np.array([each.theta for each in top], float),
        rho=rho,
        on_topic_count=on_topic_count,
        min_results=min_results,
        found_shares=found_shares(corpus, top, nearest),
        added=sum(each.added is not None for each in top),
    )
    return Fit(matches, compared, evidence, nearest, nearest_before_adding, cut_off)


def _assign_pictures(
    corpus: Corpus, matches: Sequence[Match], compared: Sequence[int], params: Params, weights: Weights
) -> tuple[Rows, list[int]]:
    """Return which of the top N each picture belongs with, and the candidates of other senses that N cuts off.

    Those still compete for the pictures, which would otherwise join whichever of the top N is least unlike them.
    """
    cut_off = distinguish.distinct_beyond_n(corpus, matches, compared, params, weights)
    top = [matches[index] for index in compared]
    rivals = [matches[index] for index in cut_off]
    return nearest_candidates(corpus, top, weights, rivals), cut_off
