"""Match: θ, how many of the keyword's results show each candidate query (the paper's equation 1)."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from visdis.model.arrays import Floats, Mask, Rows
from visdis.model.clusters import dendrogram
from visdis.model.confirm import confirmed
from visdis.model.corpus import Corpus, TextQuery
from visdis.model.junk import on_topic_positions
from visdis.model.matches import MIN_RESULTS_PER_SENSE, Match, QueryStatus, no_rows
from visdis.model.phrases import CAPTION_LOG_ODDS
from visdis.model.similarity import centre
from visdis.model.weights import Weights
from visdis.params import TUNABLES, Params

_NEIGHBOURS = 3  # of a result, whose mean text score counts as much as its own
_PROBE_LOG_ODDS = 4.0  # for a result that is as like a query's probes as like its own nearest neighbour


def match_by_probes(corpus: Corpus, params: Params, weights: Weights) -> list[Match]:
    """Count θ as the paper does: the pairs of a probe and a result whose cosine reaches τ.

    θ is 0 if no two probes match each other. Asking for more would zero the senses that vary in appearance.
    """
    matches = []
    for index, query in enumerate(corpus.queries):
        probes = query.found[: params.probes]
        if not query.has_pictures:
            matches.append(Match(index, 0, probes, found=query.found, exclusion=QueryStatus.FEW))
            continue
        theta = 0
        if len(probes) == 1 or _matching_pairs(corpus, probes, probes).any():
            theta = int(_matching_pairs(corpus, probes, corpus.results).sum())
        matched = np.flatnonzero(_matching_pairs(corpus, probes, corpus.sample).any(axis=0))
        matches.append(Match(index, theta, probes, matched, found=query.found))
    return matches


def _matching_pairs(corpus: Corpus, probes: Rows, others: Rows) -> Mask:
    """Return whether each probe matches each other picture. Shape (probes, others)."""
    cosines = corpus.visual[probes] @ corpus.visual[others].T
    return np.asarray((cosines >= corpus.threshold) & (probes[:, None] != others))  # no picture matches itself


def match_by_best_fit(corpus: Corpus, params: Params, weights: Weights) -> list[Match]:
    """Let the queries compete for the results, and count θ as the results that each one gets.

    Junk is set aside first. Every other result goes to the query that fits it best, by text and by its likeness to
    that query's probes. The list holds one match for each query, and then one for each group of results that differs
    from the rest of its query's.
    """
    matches = [_without_results(index, query, params.probes) for index, query in enumerate(corpus.queries)]
    contenders = [index for index, match in enumerate(matches) if match.exclusion != QueryStatus.FEW]
    queries = [corpus.queries[index] for index in contenders]
    on_topic = on_topic_positions(corpus, weights)
    if len(on_topic) < MIN_RESULTS_PER_SENSE or not queries:
        return matches

    # Score every result against every query. Each array has shape (on-topic results, contenders).
    text_scores = _scores_with_captions(corpus)[on_topic][:, contenders]
    text_scores = smoothed(corpus, on_topic, text_scores)
    probes = _probes(corpus, queries, on_topic, text_scores, params.probes)
    likeness = np.column_stack([_likeness_to_probes(corpus, on_topic, rows) for rows in probes])
    scores = text_scores + _PROBE_LOG_ODDS * likeness

    # Share the results out.
    min_count = min_results(len(on_topic), params)
    best_results, survivors = _compete(scores, min_count)

    # Count each query's θ.
    for column, (index, query) in enumerate(zip(contenders, queries, strict=True)):
        positions = on_topic[best_results[column]]
        won = no_rows()
        if column in survivors:
            if params.groups == "on":
                own_scores = scores[best_results[column], column]
                positions, groups = _split_off_groups(corpus, query, positions, own_scores, weights)
                matches += [_group(corpus, members, params.probes) for members in groups]
            won = corpus.sample[positions]
        elif query.entry_rank:
            within_entry = _best_within_entry(queries, scores, column, min_count)
            positions = np.union1d(positions, on_topic[within_entry])
        # A query with pictures of its own can add them to a sense even where a synonym has won all the results.
        near_its_pictures = _nearest_results(corpus, on_topic, query.found[: params.probes])
        matched = np.union1d(positions, near_its_pictures)
        matches[index] = Match(index, len(matched), probes[column], matched, won, query.found)
    return confirmed(corpus, matches, weights)


def _without_results(index: int, query: TextQuery, probe_count: int) -> Match:
    """Return a query's match before it has competed. It cannot compete with neither a text nor pictures."""
    can_compete = query.has_pictures or query.embeddings is not None
    exclusion = QueryStatus.UNMATCHED if can_compete else QueryStatus.FEW
    return Match(index, 0, query.found[:probe_count], found=query.found, exclusion=exclusion)


def min_results(on_topic_count: int, params: Params) -> int:
    """Return θ_min, how many results a sense must hold, out of those that are not junk."""
    share = round(params.min_share * on_topic_count, 6)  # or else 0.07 × 100 would be rounded up to 8
    return max(MIN_RESULTS_PER_SENSE, math.ceil(share))


def _scores_with_captions(corpus: Corpus) -> Floats:
    """Return the log odds that each sampled result shows each query, by SigLIP and by its caption."""
    scores = corpus.text_scores.copy()
    for column, query in enumerate(corpus.queries):
        if query.mentions is not None:
            scores[:, column] += CAPTION_LOG_ODDS * query.mentions
    return scores


def smoothed(corpus: Corpus, positions: Rows, scores: Floats) -> Floats:
    """Average each result's scores with those of its nearest neighbours, as one picture's are noisy."""
    similarity = corpus.similarities["visual"] / 2 + corpus.similarities.get("semantic", 0)
    similarity = similarity[np.ix_(positions, positions)]
    np.fill_diagonal(similarity, -np.inf)
    neighbours = np.argsort(-similarity, axis=1)[:, : min(_NEIGHBOURS, len(positions) - 1)]
    return np.asarray((scores + scores[neighbours].mean(axis=1)) / 2)


def _probes(
    corpus: Corpus, queries: Sequence[TextQuery], positions: Rows, text_scores: Floats, count: int
) -> list[Rows]:
    """Return each query's top pictures: the source's, or else the results that fit its text and no other's."""
    ranking_scores = text_scores + log_softmax(text_scores, axis=1)
    probes = []
    for index, query in enumerate(queries):
        if query.has_pictures:
            probes.append(query.found[:count])
        else:
            best_first = np.argsort(-ranking_scores[:, index], kind="stable")
            probes.append(corpus.sample[positions[best_first[:count]]])
    return probes


def _likeness_to_probes(corpus: Corpus, positions: Rows, probes: Rows) -> Floats:
    """Return each result's mean cosine with the probes other than itself, where 1 is a nearest neighbour's."""
    rows = corpus.sample[positions]
    others = rows[:, None] != probes
    cosines = corpus.visual[rows] @ corpus.visual[probes].T
    mean_cosines = (cosines * others).sum(axis=1) / others.sum(axis=1).clip(min=1)
    return np.where(others.any(axis=1), mean_cosines / corpus.neighbour_cosine, 1)


def _compete(scores: Floats, min_count: int) -> tuple[list[Rows], list[int]]:
    """Give each result to its best query, and drop the weakest query until all that are left have enough.

    A dropped query's results go to the next best, so that synonyms do not share a sense out until it is too small.
    Returns the rows of `scores` that each query held last, and the queries that are left.
    """
    survivors = list(range(scores.shape[1]))
    best_results = [no_rows()] * len(survivors)
    while True:
        winners = scores[:, survivors].argmax(axis=1)
        for column, query in enumerate(survivors):
            best_results[query] = np.flatnonzero(winners == column)
        weakest = min(reversed(survivors), key=lambda query: len(best_results[query]))
        if len(best_results[weakest]) >= min_count or len(survivors) == 1:
            return best_results, survivors
        survivors.remove(weakest)


def _best_within_entry(queries: Sequence[TextQuery], scores: Floats, column: int, count: int) -> Rows:
    """Return the `count` best results for a sense of the lexicon, among those that prefer it to the entry's others.

    Narrower queries such as "polar bear" can win all of a sense's results. It is still among them, and must not be
    reported as absent. If it has fewer than `count` such results, none is returned. The results are rows of `scores`.
    """
    entry = np.flatnonzero([query.entry_rank for query in queries])
    best_sense = entry[scores[:, entry].argmax(axis=1)]
    rows = np.flatnonzero(best_sense == column)
    if len(rows) < count:
        return no_rows()
    return rows[np.argsort(-scores[rows, column], kind="stable")[:count]]


def _split_off_groups(
    corpus: Corpus, query: TextQuery, positions: Rows, scores: Floats, weights: Weights
) -> tuple[Rows, list[Rows]]:
    """Cluster a query's results at the lowest α. Return the cluster that fits the query best, and the others.

    `scores` holds the query's score for each of the `positions`.
    """
    if query.embeddings is not None and not query.has_pictures:
        # Its glosses may describe several of the clusters, so its name says which one it stands for.
        scores = corpus.score_sample(query.embeddings[:1])[positions, 0]
    lowest_alpha = TUNABLES["alpha"].low or 0
    clusters = [cluster.positions for cluster in dendrogram(corpus, positions, weights).cut(lowest_alpha)]

    def mean_of_best_scores(members: Rows) -> float:
        member_scores = scores[np.isin(positions, members)]
        return float(np.sort(member_scores)[-MIN_RESULTS_PER_SENSE:].mean())

    own, *others = sorted(clusters, key=mean_of_best_scores, reverse=True)
    return own, others


def _group(corpus: Corpus, positions: Rows, probe_count: int) -> Match:
    """Return a group of results as a candidate, whose probes are its most central pictures."""
    rows = corpus.sample[positions]
    _, centrality = centre(corpus.visual[rows])
    probes = rows[np.argsort(-centrality, kind="stable")[:probe_count]]
    return Match(None, len(rows), probes, np.sort(positions), rows)


def _nearest_results(corpus: Corpus, positions: Rows, probes: Rows) -> Rows:
    """Return the position of the result nearest to each probe, where their cosine reaches τ."""
    cosines = corpus.visual[probes] @ corpus.visual[corpus.sample[positions]].T
    nearest = positions[cosines.argmax(axis=1)]
    return np.asarray(nearest[cosines.max(axis=1) >= corpus.threshold])


def top_matches(corpus: Corpus, matches: Sequence[Match], count: int) -> list[int]:
    """Return the indices of the `count` candidates with the highest θ, and then of any other that is required."""
    eligible = [index for index, match in enumerate(matches) if not match.exclusion]
    top = sorted(eligible, key=lambda index: -matches[index].theta)[:count]
    required = [index for index, query in enumerate(corpus.queries) if query.required and index not in top]
    return top + required
