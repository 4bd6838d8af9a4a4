"""Steer: the senses that the user adds compete with the matched candidates for their pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from visdis.model import clean
from visdis.model.arrays import Floats, Mask, Rows
from visdis.model.corpus import Corpus, UserQuery
from visdis.model.junk import MAX_BETTER_NOUNS_ONCE_SHOWN
from visdis.model.match import smoothed
from visdis.model.matches import MIN_RESULTS_PER_SENSE, Match, QueryStatus, no_rows
from visdis.model.phrases import CAPTION_LOG_ODDS
from visdis.model.weights import Weights

_NOBODY = -1
_MAX_ROUNDS = 4  # in which a sense that is defined by examples takes in similar pictures


def match_added_senses(
    corpus: Corpus, matches: Sequence[Match], compared: Sequence[int], min_count: int, weights: Weights
) -> list[Match]:
    """Return the matches without the results that they lose, and then one match for each added sense.

    The candidates have already competed among themselves, so a result that no added sense wins stays where it was.

    Parameters
    ----------
    corpus : Corpus
    matches : sequence of Match
    compared : sequence of int
        The top N, as indices into `matches`.
    min_count : int
        How many results a sense must hold.
    weights : Weights
    """
    candidates = [matches[index] for index in compared]
    # `winners` holds, for every picture, the number of the added sense that takes it, or _NOBODY.
    winners = _winners_by_words(corpus, candidates)
    for number, query in enumerate(corpus.added):
        winners[query.examples] = number
    if any(len(query.examples) for query in corpus.added):
        winners = _winners_by_examples(corpus, candidates, winners, weights)

    steered = list(matches)
    for index in compared:
        steered[index] = _after_losing(corpus, matches[index], winners != _NOBODY, min_count)
    for number in range(len(corpus.added)):
        won = np.flatnonzero(winners == number)
        matched = np.flatnonzero(winners[corpus.sample] == number)
        exclusion = None if len(won) else QueryStatus.UNMATCHED
        steered.append(Match(None, len(matched), no_rows(), matched, won, found=won, exclusion=exclusion, added=number))
    return steered


def unclaimed_descriptions(descriptions: Floats, queries: Sequence[UserQuery]) -> Floats:
    """Return those of a candidate's descriptions that none of the user's queries has taken over."""
    claimed: set[bytes] = set()
    for query in queries:
        if query.descriptions is not None:
            claimed.update(row.tobytes() for row in query.descriptions)
    return descriptions[[row.tobytes() not in claimed for row in descriptions]]


def _contested_rows(corpus: Corpus) -> Rows:
    """Return the pictures that are competed for: the sampled results, and then the added senses' own searches."""
    searched = np.concatenate([query.found for query in corpus.added])
    return np.concatenate([corpus.sample, np.setdiff1d(searched, corpus.sample)])


def _winners_by_words(corpus: Corpus, candidates: Sequence[Match]) -> Rows:
    """Return, for every picture, the added sense whose words fit it better than any candidate's do, or _NOBODY."""
    winners = np.full(len(corpus.visual), _NOBODY)
    if corpus.semantic is None or corpus.phrases is None:
        return winners
    contested = _contested_rows(corpus)
    rows = contested[~np.isnan(corpus.semantic[contested, 0])]

    best_scores = np.full(len(rows), -np.inf)
    for candidate in candidates:
        if candidate.query is None:
            continue
        rival = corpus.queries[candidate.query]
        if rival.embeddings is None:
            continue
        descriptions = unclaimed_descriptions(rival.descriptions, corpus.added)
        if len(descriptions):
            best_scores = np.maximum(best_scores, _scores(corpus, rows, descriptions, rival.mentions))

    # Some text always fits best, so the words must also fit better than nearly all everyday nouns do.
    noun_scores = corpus.semantic[rows] @ corpus.phrases.nouns.T
    for number, query in enumerate(corpus.added):
        if query.descriptions is None:
            continue
        plain_scores = (corpus.semantic[rows] @ query.descriptions.T).max(axis=1) + _caption_odds(rows, query.mentions)
        is_described = (noun_scores > plain_scores[:, None]).sum(axis=1) <= MAX_BETTER_NOUNS_ONCE_SHOWN
        scores = _scores(corpus, rows, query.descriptions, query.mentions)
        wins = is_described & (scores > best_scores)
        winners[rows[wins]] = number
        best_scores[wins] = scores[wins]
    return winners


def _scores(corpus: Corpus, rows: Rows, descriptions: Floats, mentions: Mask | None) -> Floats:
    """Return the log odds, as in matching, that each picture shows a query. `rows` begins with the whole sample."""
    assert corpus.semantic is not None
    scores = corpus.score_pictures(corpus.semantic[rows], descriptions).max(axis=1) + _caption_odds(rows, mentions)
    positions = np.arange(len(corpus.sample))
    if len(positions) >= MIN_RESULTS_PER_SENSE:
        scores[positions] = smoothed(corpus, positions, scores[positions, None])[:, 0]
    return np.asarray(scores)


def _caption_odds(rows: Rows, mentions: Mask | None) -> Floats:
    """Return what their captions add to some pictures' scores. Only the sample's are read, and it comes first."""
    odds = np.zeros(len(rows))
    if mentions is not None:
        odds[: len(mentions)] = CAPTION_LOG_ODDS * mentions
    return odds


def _winners_by_examples(corpus: Corpus, candidates: Sequence[Match], fixed: Rows, weights: Weights) -> Rows:
    """Return the `fixed` winners, and for each sense with examples also the pictures that cleaning sorts into it.

    This is self-training: each round classifies again with what the last one won, until nothing changes. A candidate
    that loses half of its results in this way shows what the examples show, and stops competing.
    """
    contested = _contested_rows(corpus)
    free = contested[fixed[contested] == _NOBODY]
    with_examples = [number for number, query in enumerate(corpus.added) if len(query.examples)]
    is_taken_by_words = ~np.isin(fixed, [_NOBODY, *with_examples])
    won_by_candidates = [candidate.won[~is_taken_by_words[candidate.won]] for candidate in candidates]
    winners = fixed
    for _ in range(_MAX_ROUNDS):
        numbers = np.setdiff1d(winners, [_NOBODY])
        classes = [np.flatnonzero(winners == number) for number in numbers]
        for rows in won_by_candidates:
            left = rows[winners[rows] == _NOBODY]
            if len(left) >= max(MIN_RESULTS_PER_SENSE, len(rows) / 2):
                classes.append(left)
        labels = clean.assign(corpus, classes, [], weights)
        before, winners = winners, fixed.copy()
        for label, number in enumerate(numbers):
            if number in with_examples:
                winners[free[labels[free] == label]] = number
        if np.array_equal(before, winners):
            break
    return winners


def _after_losing(corpus: Corpus, match: Match, is_taken: Mask, min_count: int) -> Match:
    """Return a candidate without the results that were taken. It is replaced if too few are left for a sense."""
    left = match.matched[~is_taken[corpus.sample[match.matched]]]
    lost = len(match.matched) - len(left)
    if not lost:
        return match
    is_required = match.query is not None and corpus.queries[match.query].required
    # A synonym that won no result needs only one, to go on adding its pictures to their sense.
    needed = min_count if len(match.won) else 1
    is_replaced = len(left) < needed and not is_required
    changed = replace(match, theta=match.theta - lost, won=match.won[~is_taken[match.won]])
    if len(left) >= MIN_RESULTS_PER_SENSE:  # or else it keeps them all, as ρ needs a few to compare
        changed = replace(changed, matched=left)
    if is_replaced:
        changed = replace(changed, exclusion=QueryStatus.REPLACED)
    return changed
