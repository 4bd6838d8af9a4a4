"""Checks that what a candidate matched is something that the keyword means. Some query always wins a result."""

from collections.abc import Sequence
from dataclasses import replace

from visdis.model.corpus import Corpus
from visdis.model.junk import MAX_BETTER_NOUNS, MAX_BETTER_NOUNS_ONCE_SHOWN, on_topic_probabilities, shows_keyword
from visdis.model.matches import MIN_PICTURES_PER_QUERY, MIN_RESULTS_PER_SENSE, Match, QueryStatus
from visdis.model.naming import has_a_name
from visdis.model.search_results import agrees_with_results
from visdis.model.weights import Weights

_MIN_RESULTS_BEYOND_CHANCE = 6  # fewer junk pictures are often alike by chance
_MIN_RESULTS_WITHOUT_A_NAME = 10  # a smaller group that no word describes is taken for leftovers


def confirmed(corpus: Corpus, matches: Sequence[Match], weights: Weights) -> list[Match]:
    """Return the matches, each with its `on_topic_probability`, or else with the reason why it is not compared."""
    large = [match for match in matches if _result_count(corpus, match) >= MIN_RESULTS_PER_SENSE]
    keyword_is_shown = any(_fits_keyword(corpus, match, MAX_BETTER_NOUNS) for match in large)
    probabilities = on_topic_probabilities(corpus, weights)
    judged = []
    for match in matches:
        if match not in large:
            judged.append(replace(match, exclusion=match.exclusion or QueryStatus.UNMATCHED))
        elif keyword_is_shown and _is_a_sense(corpus, match, large, weights):
            judged.append(replace(match, on_topic_probability=float(probabilities[match.matched].mean())))
        else:
            judged.append(replace(match, exclusion=QueryStatus.UNRELATED))
    return judged


def _result_count(corpus: Corpus, match: Match) -> int:
    """Return θ, but in a search too small for two senses only the results that fit no other query's text better.

    In such a search the last query that is left wins every result, so two pictures each of two things would pass
    for a sense.
    """
    if len(corpus.sample) >= 2 * MIN_RESULTS_PER_SENSE or corpus.phrases is None or not match.theta:
        return match.theta
    best_queries = corpus.text_scores[match.matched].argmax(axis=1)
    return int((best_queries == match.query).sum())


def _is_a_sense(corpus: Corpus, match: Match, matches: Sequence[Match], weights: Weights) -> bool:
    """Return whether the keyword means what a candidate's results show, given that some results plainly show it."""
    if match.query is None and corpus.has_entry and match.theta < _MIN_RESULTS_WITHOUT_A_NAME:
        rivals = [other.matched for other in matches if other is not match and len(other.won)]
        if not has_a_name(corpus, match.matched, rivals, weights):
            return False
    is_beyond_chance = match.theta >= _MIN_RESULTS_BEYOND_CHANCE
    return _fits_keyword(corpus, match, MAX_BETTER_NOUNS_ONCE_SHOWN if is_beyond_chance else MAX_BETTER_NOUNS)


def _fits_keyword(corpus: Corpus, match: Match, max_better_nouns: int) -> bool:
    """Return whether SigLIP ties a candidate's results to the keyword, or else the source's pictures for it do."""
    if shows_keyword(corpus, match.matched, max_better_nouns):
        return True
    top_found = match.found[: max(len(match.probes), MIN_PICTURES_PER_QUERY)]
    return agrees_with_results(corpus, top_found, match.matched)
