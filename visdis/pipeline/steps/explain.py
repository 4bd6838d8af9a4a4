"""Says in plain words what became of each candidate, and what a selection amounts to."""

from collections.abc import Sequence

from visdis.model.matches import MIN_PICTURES_PER_QUERY, MIN_RESULTS_PER_SENSE, QueryStatus
from visdis.model.select import QueryDecision
from visdis.params import Params
from visdis.pipeline.corrections.replay import QueryCluster
from visdis.types import Query, QueryAnalysis, QueryOutcome, Request

_MIN_RESULTS_TO_RULE_OUT = 10  # with fewer, a sense can be missed for want of three alike
_REASONS = {
    QueryStatus.SENSE: "selected as the sense {sense}",
    QueryStatus.ALIAS: "shows the same as {sense}, and joins it",
    QueryStatus.SYNONYM: "shows the same as {sense}",
    QueryStatus.MIXED: "matches results of {sense}, but a search for it mostly returns other things",
    QueryStatus.RARE: "only {theta} of the results show it, and a sense needs {least}",
    QueryStatus.UNSELECTED: "the objective is higher without it",
    QueryStatus.EMPTY: f"selected, but fewer than {MIN_RESULTS_PER_SENSE} of its pictures are left after cleaning",
    QueryStatus.DROPPED: "you dropped it, or ruled it out",
    QueryStatus.REPLACED: "a sense that you added took its results",
    QueryStatus.BEYOND_N: "not among the {top_n} that match the results best",
    QueryStatus.UNRELATED: "nothing that the keyword means describes its results",
    QueryStatus.UNMATCHED: "not in these results",
    QueryStatus.FEW: f"the source has fewer than {MIN_PICTURES_PER_QUERY} pictures for it",
}


def outcomes(
    analysis: QueryAnalysis,
    params: Params,
    decisions: Sequence[QueryDecision],
    corrected: Sequence[QueryCluster],
    kept: Sequence[QueryCluster],
) -> tuple[QueryOutcome, ...]:
    """Return what became of every candidate.

    Parameters
    ----------
    analysis : QueryAnalysis
    params : Params
    decisions : sequence of QueryDecision
        The programme's, about the top N.
    corrected, kept : sequences of QueryCluster
        The senses after the user's corrections, and those of them that are left with enough pictures.
    """

    def outcome(query: Query, status: QueryStatus, sense: str | None = None) -> QueryOutcome:
        figures = {"theta": query.theta, "least": analysis.evidence.min_results, "top_n": params.top_n}
        return QueryOutcome(query, status, sense, _REASONS[status].format(sense=sense, **figures))

    found = []
    for index, (query, decision) in enumerate(zip(analysis.top, decisions, strict=True)):
        cluster = next((cluster for cluster in corrected if index in cluster.queries), None)
        if cluster is None and decision.head is None:
            found.append(outcome(query, decision.status))
        elif cluster is None:
            found.append(outcome(query, QueryStatus.DROPPED))
        elif cluster not in kept:
            found.append(outcome(query, QueryStatus.EMPTY))
        elif cluster.queries[0] == index:
            found.append(outcome(query, QueryStatus.SENSE, cluster.name))
        elif cluster.queries[0] == decision.head and query.text == cluster.name:
            reason = f"shows the same as {analysis.top[decision.head].text}, and gives their sense its name"
            found.append(QueryOutcome(query, decision.status, cluster.name, reason))
        elif cluster.queries[0] == decision.head:
            found.append(outcome(query, decision.status, cluster.name))
        else:
            reason = f"your correction puts it in {cluster.name}"
            found.append(QueryOutcome(query, QueryStatus.ALIAS, cluster.name, reason))
    for query in analysis.queries[len(decisions) :]:
        assert query.exclusion
        found.append(outcome(query, query.exclusion))
    return tuple(found)


def explanation(analysis: QueryAnalysis, request: Request, found: Sequence[QueryOutcome], senses: int) -> str:
    """Return one or two sentences on how many senses there are, or on why there is none."""
    keyword = f"“{request.keyword}”"
    if not senses:
        return _why_none(analysis, request, {outcome.status for outcome in found})
    if analysis.is_unknown_word:
        groups = "one group" if senses == 1 else f"{senses} groups"
        return (
            f"No lexicon knows {keyword}. Its results fall into {groups} of similar pictures, which may not show what "
            "the word means. Describe it with --lexicon or --llm."
        )
    number = "one visual sense" if senses == 1 else f"{senses} visual senses"
    if request.senses:
        return f"{keyword} has {number}, as given."
    return f"{keyword} has {number} in these results."


def why_no_synonyms(analysis: QueryAnalysis, request: Request) -> list[str]:
    """Return a sentence if α is so low that the method can take no two queries for synonyms, or else none."""
    alpha, rho = request.params.alpha, analysis.method.rho_of_synonyms
    if request.senses or len(analysis.top) < 2 or alpha > rho:
        return []
    return [f"Even two queries that show the same have a ρ of about {rho:g} here, so at α {alpha:g} both are selected."]


def _why_none(analysis: QueryAnalysis, request: Request, statuses: set[QueryStatus]) -> str:
    keyword, results = f"“{request.keyword}”", len(analysis.corpus.results)
    if not results:
        return f"The source has no usable picture for {keyword}. Try another keyword or another source."
    if QueryStatus.DROPPED in statuses:
        return f"No sense of {keyword} is left, as you dropped or ruled out what was found."
    if QueryStatus.EMPTY in statuses:
        return (
            f"No sense of {keyword} is left: each one that was selected keeps fewer than {MIN_RESULTS_PER_SENSE} "
            "pictures after cleaning. Try a lower strictness, or a higher α."
        )
    if results < _MIN_RESULTS_TO_RULE_OUT:
        there_are = "there is 1" if results == 1 else f"there are {results}"
        return (
            f"There are too few pictures to tell whether they show {keyword}: a sense needs {MIN_RESULTS_PER_SENSE} "
            f"that are alike, and {there_are} in all."
        )
    if statuses <= {QueryStatus.FEW}:
        return (
            f"No query for {keyword} has the {MIN_PICTURES_PER_QUERY} pictures that it takes to judge it. "
            "Add your own queries, or let SigLIP read them, as the default preset does."
        )
    if analysis.top:
        return (
            f"No visual sense stands out for {keyword}: none of the {len(analysis.top)} compared queries was selected."
        )
    return f"These pictures do not show {keyword}, in any sense that visdis knows of. Name what you mean with --add."


def listed(names: Sequence[str]) -> str:
    """Return two or more names as "a, b and c"."""
    return f"{', '.join(names[:-1])} and {names[-1]}"
