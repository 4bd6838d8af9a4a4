"""Finds which results are junk, and whether a set of results shows the keyword at all.

SigLIP's scores have no fixed scale, so a text is judged by how many of the everyday nouns score higher than it does.
"""

import numpy as np
from scipy.special import expit

from visdis.model.arrays import Arrays, Floats, Rows
from visdis.model.corpus import Corpus, TextQuery
from visdis.model.matches import MIN_RESULTS_PER_SENSE, no_rows
from visdis.model.phrases import noun_rank_features
from visdis.model.similarity import mean_of_nearest
from visdis.model.weights import Weights

MAX_BETTER_NOUNS = 10  # of about 7,600, that may fit a set of pictures better than the keyword's best phrase does
MAX_BETTER_NOUNS_ONCE_SHOWN = 100  # for its further senses, where some of the results plainly show it
_BEST_FITTING_SHARE = 0.05  # of the results, whose rank stands for the best that the keyword can reach


def on_topic_probabilities(corpus: Corpus, weights: Weights) -> Floats:
    """Return the probability that each sampled result shows some sense of the keyword, and is not junk."""
    return np.asarray(expit(weights.log_odds("on topic", on_topic_features(corpus))))


def on_topic_positions(corpus: Corpus, weights: Weights) -> Rows:
    """Return the positions of the sampled results that are not junk."""
    if len(corpus.sample) < MIN_RESULTS_PER_SENSE:
        return no_rows()
    return np.flatnonzero(on_topic_probabilities(corpus, weights) > 0.5)


def on_topic_features(corpus: Corpus) -> Arrays:
    """Return each sampled result's signs of junk: it has no close neighbours, no phrase fits it, or it is text."""
    others = ~np.eye(len(corpus.sample), dtype=bool)
    features = {name: mean_of_nearest(cosines, others) for name, cosines in corpus.similarities.items()}
    if corpus.phrases is None:
        return features
    by_text = _keyword_rank_features(corpus)
    return features | {"rank": _relative_rank(by_text["rank"], by_text["rank"]), "text": by_text["text"]}


def better_nouns(corpus: Corpus, positions: Rows) -> int:
    """Return how many everyday nouns fit the mean of some results better than the keyword's best phrase does."""
    if corpus.phrases is None or corpus.phrase_scores is None:
        return 0
    noun_scores = corpus.phrases.noun_scores(corpus.phrase_scores)[positions].mean(axis=0)
    best_score = _keyword_scores(corpus, positions).mean(axis=0).max()
    return int((noun_scores > best_score).sum())


def describes(corpus: Corpus, query: TextQuery, positions: Rows) -> bool:
    """Return whether few nouns fit some results better than one query's text does."""
    if corpus.phrases is None or corpus.phrase_scores is None or query.embeddings is None:
        return True
    noun_scores = corpus.phrases.noun_scores(corpus.phrase_scores)[positions].mean(axis=0)
    query_score = (corpus.sample_semantic[positions] @ query.descriptions.T).max(axis=1).mean()
    return bool((noun_scores > query_score).sum() <= MAX_BETTER_NOUNS_ONCE_SHOWN)


def shows_keyword(corpus: Corpus, positions: Rows, max_better_nouns: int = MAX_BETTER_NOUNS) -> bool:
    """Return whether some results, taken together, show something that the keyword means.

    SigLIP may hardly know a word that has no lexicon entry. Its results are then only compared with each other.
    """
    count = better_nouns(corpus, positions)
    if corpus.has_entry or count <= max_better_nouns:
        return count <= max_better_nouns
    rank = _relative_rank(np.log1p(count), _keyword_rank_features(corpus)["rank"])
    return bool(rank <= np.log1p(max_better_nouns))


def _keyword_scores(corpus: Corpus, positions: Rows) -> Floats:
    """Return some results' scores for the keyword's own phrases and for each gloss of its entry."""
    assert corpus.phrases is not None and corpus.phrase_scores is not None
    scores = [corpus.phrase_scores[positions, : len(corpus.phrases.own)]]
    for query in corpus.queries:
        if query.entry_rank and query.embeddings is not None:
            scores.append(corpus.sample_semantic[positions] @ query.descriptions.T)
    return np.hstack(scores)


def _keyword_rank_features(corpus: Corpus) -> Arrays:
    """Return `noun_rank_features` of each sampled result, for the keyword's phrase that fits it best."""
    assert corpus.phrases is not None and corpus.phrase_scores is not None
    best_scores = _keyword_scores(corpus, np.arange(len(corpus.sample))).max(axis=1, keepdims=True)
    noun_scores = corpus.phrases.noun_scores(corpus.phrase_scores)
    text_scores = corpus.sample_semantic @ corpus.phrases.text_noun[:, None]
    features = noun_rank_features(best_scores, noun_scores, text_scores)
    return {name: values[:, 0] for name, values in features.items()}


def _relative_rank(log_rank: Floats, log_ranks: Floats) -> Floats:
    """Return a log rank relative to the best of `log_ranks`, so that an unknown word's results are not all junk."""
    best = np.quantile(log_ranks, _BEST_FITTING_SHARE)
    return np.asarray((log_rank - best) / (1 + best))
