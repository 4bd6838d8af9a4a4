"""Names senses and groups of results: by a text query if one describes them, and otherwise by a noun."""

from collections.abc import Collection, Sequence
from itertools import chain, count

import numpy as np

from visdis.model.arrays import Rows
from visdis.model.corpus import Corpus
from visdis.model.junk import describes
from visdis.model.matches import Match, no_rows
from visdis.model.nouns import fallback_name, ranked_names
from visdis.model.phrases import Phrases
from visdis.model.weights import Weights

_RIVAL_WEIGHT = 0.5  # of a query's fit to another sense: "board (sports)" fits surfboards and snowboards alike
_ENTRY_LOG_ODDS = 4.0  # for a name that was written as one, over a phrase that was mined from captions
_MIN_SHARE_OF_LONE_SENSE = 0.75  # of its results. With fewer, the keyword itself is the safer name


def sense_names(
    corpus: Corpus, members: Sequence[Match], rivals: Sequence[Rows], weights: Weights, max_nouns: int
) -> list[str]:
    """Return names for a sense, the best first.

    Parameters
    ----------
    corpus : Corpus
    members : sequence of Match
        The candidates that make up the sense, the selected one first.
    rivals : sequence of arrays of positions
        The results of each other sense, which the name is to tell it from.
    weights : Weights
    max_nouns : int
        How many nouns to offer.
    """
    thetas = {match.query: match.theta for match in members if match.query is not None}
    texts = [corpus.queries[query].name for query in thetas]
    positions = matched_positions(members)
    if corpus.phrases is None or not len(positions):
        return texts

    # A query such as "sleeping dog" or "jaguar xf" is not among the keyword's phrases, so it is offered last.
    keyword, *phrases = corpus.phrases.own_texts
    usable = []
    for query, text in zip(thetas, texts, strict=True):
        if text in phrases and text.casefold() != keyword:
            usable.append(query)
    usable.sort(key=lambda query: -_name_score(corpus, query, thetas[query], positions, rivals))
    query_names = [_usual_order(corpus.phrases, corpus.queries[query].name) for query in usable]
    nouns = noun_names(corpus, positions, rivals, weights, max_nouns, texts)

    names = [*query_names, *nouns, *texts]
    if not rivals:
        names.insert(0, _lone_sense_name(corpus, positions, thetas) or keyword)
    elif usable and _is_a_name(corpus, nouns[0]) and not describes(corpus, corpus.queries[usable[0]], positions):
        names.insert(0, nouns[0])  # the best query fits the pictures badly, and a noun fits them well
    return list(dict.fromkeys(names))


def noun_names(
    corpus: Corpus,
    positions: Rows,
    rivals: Sequence[Rows],
    weights: Weights,
    max_names: int,
    matched_queries: Collection[str] = (),
) -> list[str]:
    """Return the phrases and nouns that fit some sampled results and not their rivals, the best first."""
    assert corpus.phrases is not None and corpus.phrase_scores is not None
    scores = corpus.phrase_scores[positions]
    rival_scores = np.array([corpus.phrase_scores[rival].mean(axis=0) for rival in rivals if len(rival)])
    return ranked_names(corpus.phrases, scores, rival_scores, weights, max_names, matched_queries)


def has_a_name(corpus: Corpus, positions: Rows, rivals: Sequence[Rows], weights: Weights) -> bool:
    """Return whether some phrase or noun is likely to be a right name for some results, beyond the keyword itself."""
    [best] = noun_names(corpus, positions, rivals, weights, 1)
    return _is_a_name(corpus, best)


def _is_a_name(corpus: Corpus, name: str) -> bool:
    """Return whether the best of `noun_names` is more than what it falls back on when no noun is likely."""
    assert corpus.phrases is not None
    return name not in (corpus.phrases.keyword, fallback_name(corpus.phrases))


def matched_positions(matches: Sequence[Match]) -> Rows:
    """Return the positions of the results that any of some candidates matched."""
    return np.unique(np.concatenate([no_rows(), *(match.matched for match in matches)]))


def first_free(names: Sequence[str], taken: Collection[str]) -> str:
    """Return the first name that is not taken, or else the first with a number after it."""
    taken = set(map(str.casefold, taken))
    numbered = (f"{names[0]} ({number})" for number in count(2))
    return next(name for name in chain(names, numbered) if name.casefold() not in taken)


def _usual_order(phrases: Phrases, name: str) -> str:
    """Return a name with the keyword last if that is as common: file names say "glass water" for "water glass"."""
    own = phrases.own_texts
    swapped = " ".join(reversed(name.split(" ", 1)))
    if swapped not in own or not name.startswith(phrases.keyword):
        return name
    is_as_common = phrases.zipf[own.index(swapped)] >= phrases.zipf[own.index(name)]
    return swapped if is_as_common else name


def _name_score(corpus: Corpus, query: int, theta: int, positions: Rows, rivals: Sequence[Rows]) -> float:
    """Return how well a query names a sense: it fits its results and no rival's, and it matches many of them."""
    scores = corpus.text_scores[:, query]
    rival_fit = max((scores[rival].mean() for rival in rivals if len(rival)), default=0)
    bonus = _ENTRY_LOG_ODDS if corpus.queries[query].entry_rank else 0
    return float(scores[positions].mean() - _RIVAL_WEIGHT * rival_fit + np.log1p(theta) + bonus)


def _lone_sense_name(corpus: Corpus, positions: Rows, members: Collection[int]) -> str:
    """Return the lexicon's name for a keyword's only sense, or "" unless nearly all its results fit that name best."""
    entry = np.flatnonzero([query.entry_rank for query in corpus.queries])
    if not len(entry):
        return ""
    best = entry[corpus.text_scores[np.ix_(positions, entry)].argmax(axis=1)]
    commonest = int(np.bincount(best).argmax())
    is_sure = commonest in members and np.mean(best == commonest) >= _MIN_SHARE_OF_LONE_SENSE
    return corpus.queries[commonest].name if is_sure else ""
