"""The model's logistic regressions: the features of each, and the questions that a labelled search puts to it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import logit

from benchmarks.searches import UNSURE, majority
from scripts.labelled_corpora import Example
from scripts.regression import Choices, choices, joined
from visdis.model import clean, distinguish, junk, match, nouns
from visdis.model.arrays import Arrays, Floats, Rows
from visdis.model.clusters import dendrogram
from visdis.model.fit import IMPROVED, Fit, fit
from visdis.model.junk import on_topic_features
from visdis.model.matches import MIN_RESULTS_PER_SENSE, Match
from visdis.model.naming import matched_positions
from visdis.model.weights import VISUAL_ONLY, Weights
from visdis.params import Params

MAX_PAIRS = 600  # of a search's results
MAX_NOUNS = 400  # the best-scoring for a sense, which is all that a fit needs

Features = Sequence[str]


@dataclass(frozen=True)
class Regression:
    name: str
    features: Features
    ask: Callable[[Example, Features, Weights], Iterator[Choices]]
    ridge: float = 0.3
    uses_thinned_copies: bool = True
    shift: float = 0.0  # is added to the fitted bias

    def by_feature(self, coefficients: Floats) -> dict[str, float]:
        """Return fitted coefficients as they are shipped."""
        named = dict(zip(self.features, coefficients.tolist(), strict=True))
        named["bias"] += self.shift
        return {feature: round(value, 3) for feature, value in named.items()}


def on_topic(example: Example, used: Features, _: Weights) -> Iterator[Choices]:
    """Ask whether each result shows any sense."""
    if example.search.has_junk:
        sure = example.true != UNSURE
        features = {name: values[sure, None] for name, values in on_topic_features(example.corpus).items()}
        yield choices(features, used, example.labelled[sure, None])


def same(example: Example, used: Features, _: Weights) -> Iterator[Choices]:
    """Ask whether two results show the same sense."""
    pairs = np.flatnonzero(example.labelled)[np.array(np.triu_indices(example.labelled.sum(), 1))]
    first, second = np.random.default_rng(0).permutation(pairs.T)[:MAX_PAIRS].T
    features = {name: cosines[first, second, None] for name, cosines in example.corpus.similarities.items()}
    yield choices(features, used, (example.true[first] == example.true[second])[:, None])


def different_clusters(example: Example, used: Features, weights: Weights, *, visual_only: bool) -> Iterator[Choices]:
    """Ask whether the two children of each node in the results' dendrogram show different senses."""
    if visual_only:
        example = replace(example, corpus=replace(example.corpus, phrases=None, phrase_scores=None))
    positions = junk.on_topic_positions(example.corpus, weights)
    if len(positions) < MIN_RESULTS_PER_SENSE:
        return
    for cluster in dendrogram(example.corpus, positions, weights).walk():
        if cluster.children:
            first, second = (child.positions for child in cluster.children)
            yield from _different(
                example, used, distinguish.pair_features(example.corpus, first, second), first, second
            )


def different_queries(example: Example, used: Features, weights: Weights) -> Iterator[Choices]:
    """Ask whether the candidates that each step of their dendrogram joins show different senses."""
    matches = match.match_by_best_fit(example.corpus, Params(), weights)
    top = [matches[index] for index in match.top_matches(example.corpus, matches, Params.top_n)]
    for *sides, features in distinguish.merges(example.corpus, top, weights):
        first, second = (matched_positions([top[index] for index in side]) for side in sides)
        yield from _different(example, used, features, first, second)


def different_either(example: Example, used: Features, weights: Weights) -> Iterator[Choices]:
    """Ask about clusters and about candidates, with equal weight, as the one regression judges both."""
    for questions in (
        different_clusters(example, used, weights, visual_only=False),
        different_queries(example, used, weights),
    ):
        if found := list(questions):
            yield joined(found)


def _different(example: Example, used: Features, features: Arrays, first: Rows, second: Rows) -> Iterator[Choices]:
    """Count two sets as different by the share of the pairs across them that are. Larger sets count for more."""
    first_senses, second_senses = (example.true[side[example.labelled[side]]] for side in (first, second))
    if len(first_senses) and len(second_senses):
        share = (first_senses[:, None] != second_senses).mean()
        size = min(len(first_senses), len(second_senses)) / len(example.true)
        counts = np.sqrt(size) * np.array([share, 1 - share])
        yield choices(features, used, np.array([[True], [False]]), counts)


def member(example: Example, used: Features, weights: Weights) -> Iterator[Choices]:
    """Ask which of the selected senses each result belongs to, if any."""
    corpus = example.corpus
    senses = selected_senses(fit(corpus, Params(), IMPROVED, weights), Params())
    if not senses:
        return
    bags = [np.concatenate([each.won for each in members]) for members in senses]
    classes = clean.describe(corpus.visual, corpus.semantic, bags, bags, corpus.phrases)
    features = clean.member_features(classes, corpus.visual[corpus.sample], corpus.sample_semantic, corpus.mean_picture)
    meant = np.array([majority(example.true[np.isin(corpus.sample, rows)]) or "" for rows in bags], object)
    # What the selection has missed or made up is not this regression's to mend.
    sure = (example.true != UNSURE) & (~example.labelled | np.isin(example.true, meant))
    yield choices({name: values[sure] for name, values in features.items()}, used, example.true[sure, None] == meant)
    if example.strangers and not example.search.has_junk:
        visual, semantic = example.strangers
        features = clean.member_features(classes, visual, semantic, corpus.mean_picture)
        yield choices(features, used, np.zeros((len(visual), len(bags)), bool))


def name(example: Example, used: Features, weights: Weights) -> Iterator[Choices]:
    """Ask which nouns name each true sense rightly. No name is right for a search's junk."""
    phrases, scores = example.corpus.phrases, example.corpus.phrase_scores
    assert phrases and scores is not None
    by_sense = {sense: scores[example.true == sense] for sense in dict.fromkeys(example.true) if sense != UNSURE}
    for sense, own in by_sense.items():
        others = np.array([some.mean(axis=0) for other, some in by_sense.items() if other not in (sense, None)])
        allowed, profile = np.flatnonzero(nouns.may_name(phrases, own)), own.mean(axis=0)
        best = allowed[np.argsort(-profile[allowed])[:MAX_NOUNS]]
        names = (nouns.as_name(phrases, index, profile) for index in best)
        right = np.array([[bool(sense) and example.search.is_right(each, sense, 0) for each in names]])
        features = nouns.name_features(phrases, own, others, weights.mean_picture)
        if right.any() or not sense:
            yield choices({each: values[best] for each, values in features.items()}, used, right)


def selected_senses(found: Fit, params: Params) -> list[list[Match]]:
    """Return the candidates of each selected sense that holds results."""
    senses: dict[int | None, list[Match]] = {}
    for index, decision in zip(found.compared, IMPROVED.decide(found.evidence, params), strict=True):
        senses.setdefault(decision.head, []).append(found.matches[index])
    senses.pop(None, None)
    return [members for members in senses.values() if any(len(each.won) for each in members)]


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
