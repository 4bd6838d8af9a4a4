"""The model's logistic regressions: the features of each, and the questions that a labelled search puts to it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import logit

from benchmarks.searches import UNSURE, majority
from scripts.labelled_corpora import Example
from scripts.regression import Questions, concatenate, make_questions
from visdis.model import clean, distinguish, junk, match, nouns
from visdis.model.arrays import Arrays, Floats, Rows
from visdis.model.clusters import dendrogram
from visdis.model.fit import IMPROVED, Fit, fit
from visdis.model.junk import on_topic_features
from visdis.model.matches import MIN_RESULTS_PER_SENSE, Match
from visdis.model.naming import matched_positions
from visdis.model.weights import VISUAL_ONLY, Weights
from visdis.params import Params

MAX_PAIRS_PER_SEARCH = 600
MAX_NOUNS_PER_SENSE = 400  # the best-scoring ones, as the others add nothing to a fit

FeatureNames = Sequence[str]


@dataclass(frozen=True)
class Regression:
    """How one of the regressions in weights.json is fitted."""

    name: str
    features: FeatureNames
    ask: Callable[[Example, FeatureNames, Weights], Iterator[Questions]]  # makes its training data from a search
    ridge: float = 0.3
    uses_thinned_copies: bool = True
    shift: float = 0.0  # is added to the fitted bias

    def by_feature(self, coefficients: Floats) -> dict[str, float]:
        """Return fitted coefficients as they are shipped."""
        named = dict(zip(self.features, coefficients.tolist(), strict=True))
        named["bias"] += self.shift
        return {feature: round(value, 3) for feature, value in named.items()}


def on_topic(example: Example, feature_names: FeatureNames, _: Weights) -> Iterator[Questions]:
    """Ask whether each result shows any sense."""
    if example.search.has_junk:
        sure = example.true_senses != UNSURE
        features = {name: values[sure, None] for name, values in on_topic_features(example.corpus).items()}
        yield make_questions(features, feature_names, example.labelled[sure, None])


def same(example: Example, feature_names: FeatureNames, _: Weights) -> Iterator[Questions]:
    """Ask whether two results show the same sense."""
    labelled = np.flatnonzero(example.labelled)
    pairs = labelled[np.column_stack(np.triu_indices(len(labelled), 1))]
    first, second = np.random.default_rng(0).permutation(pairs)[:MAX_PAIRS_PER_SEARCH].T
    features = {name: cosines[first, second, None] for name, cosines in example.corpus.similarities.items()}
    is_same = example.true_senses[first] == example.true_senses[second]
    yield make_questions(features, feature_names, is_same[:, None])


def different_clusters(
    example: Example, feature_names: FeatureNames, weights: Weights, *, visual_only: bool
) -> Iterator[Questions]:
    """Ask whether the two children of each node in the results' dendrogram show different senses."""
    if visual_only:
        example = replace(example, corpus=replace(example.corpus, phrases=None, phrase_scores=None))
    positions = junk.on_topic_positions(example.corpus, weights)
    if len(positions) < MIN_RESULTS_PER_SENSE:
        return
    for cluster in dendrogram(example.corpus, positions, weights).walk():
        if cluster.children:
            first, second = (child.positions for child in cluster.children)
            features = distinguish.pair_features(example.corpus, first, second)
            yield from _different(example, feature_names, features, first, second)


def different_queries(example: Example, feature_names: FeatureNames, weights: Weights) -> Iterator[Questions]:
    """Ask whether the candidates that each step of their dendrogram joins show different senses."""
    matches = match.match_by_best_fit(example.corpus, Params(), weights)
    top = [matches[index] for index in match.top_matches(example.corpus, matches, Params.top_n)]
    for first_side, second_side, features in distinguish.merges(example.corpus, top, weights):
        first = matched_positions([top[index] for index in first_side])
        second = matched_positions([top[index] for index in second_side])
        yield from _different(example, feature_names, features, first, second)


def different_either(example: Example, feature_names: FeatureNames, weights: Weights) -> Iterator[Questions]:
    """Ask about clusters and about candidates, with equal weight, as the one regression judges both."""
    about_clusters = list(different_clusters(example, feature_names, weights, visual_only=False))
    about_queries = list(different_queries(example, feature_names, weights))
    for questions in (about_clusters, about_queries):
        if questions:
            yield concatenate(questions)


def _different(
    example: Example, feature_names: FeatureNames, features: Arrays, first: Rows, second: Rows
) -> Iterator[Questions]:
    """Count two sets as different by the share of the pairs across them that are. Larger sets count for more."""
    first_senses = example.true_senses[first[example.labelled[first]]]
    second_senses = example.true_senses[second[example.labelled[second]]]
    if len(first_senses) and len(second_senses):
        share = (first_senses[:, None] != second_senses).mean()
        size = min(len(first_senses), len(second_senses)) / len(example.true_senses)
        counts = np.sqrt(size) * np.array([share, 1 - share])
        yield make_questions(features, feature_names, np.array([[True], [False]]), counts)


def member(example: Example, feature_names: FeatureNames, weights: Weights) -> Iterator[Questions]:
    """Ask which of the selected senses each result belongs to, if any."""
    corpus = example.corpus
    senses = selected_senses(fit(corpus, Params(), IMPROVED, weights), Params())
    if not senses:
        return
    bags = [won_rows(members) for members in senses]
    classes = clean.describe(corpus.visual, corpus.semantic, bags, bags, corpus.phrases)
    features = clean.member_features(classes, corpus.visual[corpus.sample], corpus.sample_semantic, corpus.mean_picture)
    bag_senses = np.full(len(bags), "", object)  # the true sense that each bag stands for
    for number, rows in enumerate(bags):
        bag_senses[number] = majority(example.true_senses[np.isin(corpus.sample, rows)]) or ""
    # A result whose sense was not selected is left out, as that is the selection's error and not this regression's.
    is_junk_or_selected = ~example.labelled | np.isin(example.true_senses, bag_senses)
    asked = (example.true_senses != UNSURE) & is_junk_or_selected
    asked_features = {name: values[asked] for name, values in features.items()}
    yield make_questions(asked_features, feature_names, example.true_senses[asked, None] == bag_senses)
    if example.negatives and not example.search.has_junk:
        visual, semantic = example.negatives
        features = clean.member_features(classes, visual, semantic, corpus.mean_picture)
        yield make_questions(features, feature_names, np.zeros((len(visual), len(bags)), bool))


def name(example: Example, feature_names: FeatureNames, weights: Weights) -> Iterator[Questions]:
    """Ask which nouns name each true sense rightly. No name is right for a search's junk."""
    phrases, scores = example.corpus.phrases, example.corpus.phrase_scores
    assert phrases and scores is not None
    scores_by_sense = {}
    for sense in dict.fromkeys(example.true_senses):
        if sense != UNSURE:
            scores_by_sense[sense] = scores[example.true_senses == sense]
    for sense, own_scores in scores_by_sense.items():
        rivals = [other for other in scores_by_sense if other not in (sense, None)]
        rival_scores = np.array([scores_by_sense[rival].mean(axis=0) for rival in rivals])
        mean_scores = own_scores.mean(axis=0)
        allowed = np.flatnonzero(nouns.may_name(phrases, own_scores))
        best = allowed[np.argsort(-mean_scores[allowed])[:MAX_NOUNS_PER_SENSE]]
        is_right = np.zeros((1, len(best)), bool)
        if sense:
            names = [nouns.as_name(phrases, index, mean_scores) for index in best]
            is_right[0] = [example.search.is_right(text, sense, 0) for text in names]
            if not is_right.any():
                continue
        features = nouns.name_features(phrases, own_scores, rival_scores, weights.mean_picture)
        best_features = {feature: values[best] for feature, values in features.items()}
        yield make_questions(best_features, feature_names, is_right)


def selected_senses(found: Fit, params: Params) -> list[list[Match]]:
    """Return the candidates of each selected sense that holds results."""
    senses: dict[int | None, list[Match]] = {}
    for index, decision in zip(found.compared, IMPROVED.decide(found.evidence, params), strict=True):
        senses.setdefault(decision.head, []).append(found.matches[index])
    senses.pop(None, None)
    return [members for members in senses.values() if len(won_rows(members))]


def won_rows(members: Sequence[Match]) -> Rows:
    """Return the results that a sense's candidates won."""
    return np.concatenate([member.won for member in members])


_SAME = ("visual", "contrast", "nouns", "kind", "caption", "bias")
_DIFFERENT = ("word overlap", "query overlap", "semantic gap", "nouns", "caption gap", "size", "bias")
_DIFFERENT_VISUAL_ONLY = ("visual", "visual gap", "size", "bias")
_NAME = ("score", "spread", "lead", "any picture", "frequency", "specific", "keyword", "related", "in glosses", "bias")
_TO_ALPHA = float(logit(distinguish.PAPER_ALPHA))  # so that two queries at even odds have the paper's α as their ρ

# In the order of fitting, as the later ones ask about what the earlier ones find. "different" comes twice: the
# candidates include groups of results, which a first version of it must split off.
REGRESSIONS = (
    Regression("on topic", ("semantic", "rank", "text", "bias"), on_topic),
    Regression("on topic" + VISUAL_ONLY, ("visual", "bias"), on_topic),
    Regression("same", _SAME, same, uses_thinned_copies=False),
    Regression("same" + VISUAL_ONLY, ("visual", "bias"), same, uses_thinned_copies=False),
    Regression(
        "different" + VISUAL_ONLY,
        _DIFFERENT_VISUAL_ONLY,
        partial(different_clusters, visual_only=True),
        shift=_TO_ALPHA,
    ),
    Regression("different", _DIFFERENT, partial(different_clusters, visual_only=False), shift=_TO_ALPHA),
    Regression("different", (*_DIFFERENT, "both searched"), different_either, shift=_TO_ALPHA),
    Regression("member", ("meaning", "look", "rank", "text", "bias"), member, ridge=0.02),
    Regression("member" + VISUAL_ONLY, ("centre", "look", "bias"), member, ridge=0.02),
    Regression("name", _NAME, name, ridge=0.02, uses_thinned_copies=False),
)
