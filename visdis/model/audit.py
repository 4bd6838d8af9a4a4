"""Audit: which pictures of a labelled class show it, with the class's name as the keyword.

`fit` finds a class's senses, and `clean` gives the probability that a picture belongs to one. This module adds the
alternatives: queries for things that are about the class and do not show it, such as a packet that bears its name.
They compete for the pictures as any candidate does, and what they win is refused.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.special import expit

from visdis.model.arrays import Floats, Mask, Rows
from visdis.model.corpus import Corpus, TextQuery
from visdis.model.fit import IMPROVED, Fit, fit
from visdis.model.junk import MAX_BETTER_NOUNS, better_nouns
from visdis.model.matches import MIN_RESULTS_PER_SENSE, no_rows
from visdis.model.phrases import Kind
from visdis.model.weights import Weights
from visdis.params import Params

# These were chosen on the wild, scraped and recorded sets of docs/benchmarks.md.
_LABEL_LOG_ODDS = 2.5  # for a picture's own class, as somebody put it there
_MIN_NAMED_SHARE = 0.2  # of a class that its name must fit, for the name to count for more than the majority
_MIN_COSINE_IN_GROUP = 0.5  # between SigLIP's embeddings of outliers that show one thing
_RELATIVES = 30  # how many of the nouns nearest to a class's name are alternatives to it
MIN_LEAD = 1.5  # log odds by which an alternative must fit better than the class
_LEAD_PER_LOG_ODDS = 0.4  # what is added to that for a picture that is like the rest of its class
_MAX_LEAD_DISCOUNT = 30.0  # log odds, for an alternative that leads on every picture of the class


@dataclass(frozen=True, eq=False)
class ClassFit:
    """What the model found in one class. All indices are positions in the corpus's sample."""

    senses: list[Rows]  # the largest first. There are none if the pictures have no one thing in common
    strays: list[Rows]  # the groups that show something else
    alternatives: tuple[TextQuery, ...]  # there are none if SigLIP does not know the class's name


@dataclass(frozen=True)
class Verdicts:
    """What is decided about n pictures. Each array has shape (n,)."""

    score: Floats  # the probability that the picture is in the right class
    mislabelled: Mask
    outlier: Mask
    sureness: Floats  # how sure a finding is, for sorting


def fit_class(corpus: Corpus, alternatives: Sequence[TextQuery], weights: Weights) -> ClassFit:
    """Find a class's senses, and the groups of its pictures that show something else.

    The corpus's queries are the class's own. Its close relatives join the `alternatives` that are given.
    """
    if not _is_name_known(corpus):
        return _fit_by_majority(corpus, weights)
    names = {query.name for query in alternatives}
    alternatives = (*alternatives, *(query for query in _relatives(corpus) if query.name not in names))
    leads = alternative_leads(corpus, alternatives, corpus.sample_semantic)
    # One that leads on no picture could only tie with the class, and split its pictures for nothing.
    contenders = [query for query, lead in zip(alternatives, leads.max(axis=0), strict=True) if lead > MIN_LEAD]
    found = fit(replace(corpus, queries=(*corpus.queries, *contenders)), Params(), IMPROVED, weights)

    strays = []
    for match in found.matches:
        if len(match.won) >= MIN_RESULTS_PER_SENSE and leads[match.won].mean(axis=0).max() > MIN_LEAD:
            strays.append(match.won)
    senses = _senses(found, without=np.concatenate([no_rows(), *strays]))
    if not senses:  # as where the class's thing is small in busy scenes
        return ClassFit([corpus.sample], [], alternatives)
    return ClassFit(senses, strays, alternatives)


def _senses(found: Fit, without: Rows) -> list[Rows]:
    """Return the pictures that each selected query and its aliases won, the largest sense first."""
    by_head: dict[int, Rows] = defaultdict(no_rows)
    decisions = IMPROVED.decide(found.evidence, Params())
    for index, decision in zip(found.compared, decisions, strict=True):
        if decision.head is not None:
            by_head[decision.head] = np.union1d(by_head[decision.head], found.matches[index].won)
    senses = [np.setdiff1d(rows, without) for rows in by_head.values()]
    return sorted((rows for rows in senses if len(rows) >= MIN_RESULTS_PER_SENSE), key=len, reverse=True)


def _is_name_known(corpus: Corpus) -> bool:
    """Return whether the class's name fits a good part of its pictures, as "n02128925" and "other" do not."""
    count = max(MIN_RESULTS_PER_SENSE, round(_MIN_NAMED_SHARE * len(corpus.sample)))
    best_fitting = np.argsort(-_own_scores(corpus, corpus.sample_semantic))[:count]
    return better_nouns(corpus, best_fitting) <= MAX_BETTER_NOUNS


def _fit_by_majority(corpus: Corpus, weights: Weights) -> ClassFit:
    """Fit a class whose name says nothing. Its large groups are taken for senses, and its small ones for strays."""
    only_query = replace(corpus.queries[0], entry_rank=0)  # with no entry, the pictures need not fit the name
    nameless = replace(corpus, queries=(only_query,))
    groups = _senses(fit(nameless, Params(), IMPROVED, weights), without=no_rows())
    senses = [rows for rows in groups if len(rows) >= _MIN_NAMED_SHARE * len(corpus.sample)]
    return ClassFit(senses, groups[len(senses) :], ())


def _relatives(corpus: Corpus) -> list[TextQuery]:
    """Return the things whose names are nearest to the class's, and that are neither kinds nor categories of it."""
    phrases = corpus.phrases
    assert phrases is not None
    own_count = len(phrases.own)
    names_the_class = (
        phrases.is_hyponym | phrases.is_compound_or_hypernym | phrases.is_in_glosses | ~phrases.differs_from_keyword
    )
    is_other_thing = (phrases.kinds == Kind.THING) & ~names_the_class
    cosines = np.where(is_other_thing, phrases.cosines_with_keyword, -np.inf)[own_count:]
    relatives = []
    for noun in np.argsort(-cosines)[:_RELATIVES]:
        relatives.append(TextQuery(phrases.texts[own_count + noun], phrases.nouns[noun : noun + 1], no_rows()))
    return relatives


def _own_scores(corpus: Corpus, pictures: Floats) -> Floats:
    """Return each embedded picture's best score for the class: for its name, a kind of it, or a gloss of its entry."""
    phrases = corpus.phrases
    assert phrases is not None
    own_count = len(phrases.own)
    texts = [phrases.own[phrases.is_hyponym[:own_count]], phrases.nouns[phrases.is_hyponym[own_count:]]]
    texts += [query.descriptions for query in corpus.queries]
    return np.asarray(corpus.score_pictures(pictures, np.vstack(texts)).max(axis=1))


def alternative_leads(corpus: Corpus, alternatives: Sequence[TextQuery], pictures: Floats) -> Floats:
    """Return the log odds by which each alternative fits each embedded picture better than the class does.

    What a class is full of is likely to be meant: "bicycle" leads throughout the class "bike", and "food" through
    much of "hot dog". So a lead is discounted by the share of the class on which that alternative clearly leads.

    Returns
    -------
    array of shape (pictures, alternatives)
    """

    def raw_leads(embeddings: Floats) -> Floats:
        return np.asarray(_scores(corpus, alternatives, embeddings) - _own_scores(corpus, embeddings)[:, None])

    shares = (raw_leads(corpus.sample_semantic) > MIN_LEAD).mean(axis=0)
    return np.asarray(raw_leads(pictures) - _MAX_LEAD_DISCOUNT * shares**2)


def fits_best(corpus: Corpus, alternatives: Sequence[TextQuery], pictures: Floats) -> Mask:
    """Return whether each alternative fits each embedded picture better than any other everyday noun.

    Where the class's thing is small in a scene, many texts lead, and none of them says what the picture shows.
    """
    phrases = corpus.phrases
    assert phrases is not None
    names = {query.name for query in alternatives}
    is_other_noun = [noun not in names for noun in phrases.texts[len(phrases.own) :]]
    best_noun = corpus.score_pictures(pictures, phrases.nouns).max(axis=1, where=is_other_noun, initial=-np.inf)
    return np.asarray(_scores(corpus, alternatives, pictures) > best_noun[:, None])


def _scores(corpus: Corpus, queries: Sequence[TextQuery], pictures: Floats) -> Floats:
    """Return each picture's score for the best description of each query. Shape (pictures, queries)."""
    return np.column_stack([corpus.score_pictures(pictures, query.descriptions).max(axis=1) for query in queries])


def judge(own: Floats, other: Floats, stray: Floats, lead: Floats, other_leads: Mask) -> Verdicts:
    """Decide between each picture's own class, another class, and none.

    Parameters
    ----------
    own, other, stray : arrays of shape (n,)
        `clean.log_odds` for the best sense of its class, the best of another class, and the best of its class's strays.
    lead : array of shape (n,)
        The lead of the best alternative to its class, among those that fit it best.
    other_leads : array of shape (n,)
        Whether that alternative is the other class.
    """
    none = np.maximum(stray, 0)  # the log odds of no class
    belongs = expit(own + _LABEL_LOG_ODDS - np.maximum(other, none))
    shows_class = expit(MIN_LEAD + _LEAD_PER_LOG_ODDS * own.clip(min=0) - lead)
    score = np.minimum(belongs, shows_class)
    is_wrong = score < 0.5
    # A picture that is moved to a wrong class does more harm than one that is left out, so a move needs more evidence.
    belongs_to_other = (other > 0) & (other_leads | (other > own + _LABEL_LOG_ODDS))
    return Verdicts(score, is_wrong & belongs_to_other, is_wrong & ~belongs_to_other, 1 - score)


def similar_outliers(pictures: Floats, weights: Weights) -> list[Rows]:
    """Return the groups of embedded outliers that show one thing. `fit` misses these, as it takes them for junk."""
    if len(pictures) < MIN_RESULTS_PER_SENSE:
        return []
    tree = linkage(pictures - weights.mean_picture, "average", "cosine")
    clusters = fcluster(tree, 1 - _MIN_COSINE_IN_GROUP, "distance")
    groups = [np.flatnonzero(clusters == number) for number in np.unique(clusters)]
    return [rows for rows in groups if len(rows) >= MIN_RESULTS_PER_SENSE]
