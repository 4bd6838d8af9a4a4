"""Clean: the one probability that a picture belongs to a sense. It groups, cleans, classifies and audits."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from visdis.model.arrays import Arrays, Floats, Rows
from visdis.model.corpus import Corpus
from visdis.model.matches import MIN_RESULTS_PER_SENSE
from visdis.model.phrases import Phrases, noun_rank_features
from visdis.model.similarity import TYPICAL_QUANTILE, centre, mean_of_nearest, unit
from visdis.model.weights import Features, Weights

_MIN_TYPICAL_COSINE = 0.25  # for bags too small or too scattered to tell
_SAME_PICTURE = 0.999  # the cosine from which two embeddings are of one picture, which must not vouch for itself
_BATCH_SIZE = 1000  # pictures whose scores for all nouns are in memory at once


def fit_centres(vectors: Floats, bags: Sequence[Rows]) -> Floats:
    """Return each bag's robust centre, scaled so that a typical member scores 1 against it.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length
    bags : sequence of arrays of rows

    Returns
    -------
    array of shape (bags, d)
    """
    centres = []
    for bag in bags:
        middle, cosines = centre(vectors[bag])
        typical_cosine = np.quantile(cosines, TYPICAL_QUANTILE).clip(_MIN_TYPICAL_COSINE)
        centres.append(middle / typical_cosine)
    return np.stack(centres)


def describe(
    visual: Floats, semantic: Floats | None, bags: Sequence[Rows], exemplars: Sequence[Rows], phrases: Phrases | None
) -> Arrays:
    """Return all that `log_odds` needs to know of some classes, as arrays that can be saved.

    Parameters
    ----------
    visual : array of shape (pictures, d), of unit length
    semantic : array of shape (pictures, e), optional
        SigLIP's embeddings, with NaN where it has not embedded the picture.
    bags, exemplars : sequences of arrays of rows
        Each class's pictures, noise and all, and those that surely show it.
    phrases : Phrases, optional

    Returns
    -------
    dict of arrays
        Under the names that a saved classifier holds, which visdis/export/predict.py lists. "meanings" holds SigLIP's
        embeddings of the exemplars.
    """
    rows = np.concatenate(exemplars)
    classes = np.repeat(np.arange(len(bags)), [len(own) for own in exemplars])
    described = {"centres": fit_centres(visual, bags), "exemplars": visual[rows], "classes": classes}
    if semantic is None or phrases is None:
        return described
    # In double precision, each product would first copy all the nouns' vectors.
    class_means = np.array([_mean_of_embedded(semantic[own]) for own in exemplars], np.float32)
    described["descriptions"] = phrases.descriptions(class_means)
    described["nouns"] = phrases.nouns
    described["text"] = phrases.text_noun
    described["meanings"] = semantic[rows]
    return described


def log_odds(classes: Arrays, visual: Floats, semantic: Floats | None, weights: Weights) -> Floats:
    """Return the log odds that each picture belongs to each class and not to none.

    A picture or class that SigLIP has not embedded is judged by the backbone's embedding alone.

    Parameters
    ----------
    classes : dict of arrays
        From `describe`.
    visual, semantic : arrays of shape (n, d) and (n, e)
        As for `describe`.
    weights : Weights

    Returns
    -------
    array of shape (n, classes)
    """
    odds = np.empty((len(visual), len(classes["centres"])))
    for start in range(0, len(visual), _BATCH_SIZE):
        part = slice(start, start + _BATCH_SIZE)
        features = member_features(classes, visual[part], None, weights.mean_picture)
        odds[part] = weights.log_odds("member", features)
        if semantic is not None and "meanings" in classes:
            embedded = start + np.flatnonzero(~np.isnan(semantic[part, 0]))
            features = member_features(classes, visual[embedded], semantic[embedded], weights.mean_picture)
            embedded_exemplars = np.bincount(classes["classes"], ~np.isnan(classes["meanings"][:, 0]))
            has_enough = embedded_exemplars >= MIN_RESULTS_PER_SENSE
            odds[embedded] = np.where(has_enough, weights.log_odds("member", features), odds[embedded])
    return odds


def assign(corpus: Corpus, classes: Sequence[Rows], fixed: Sequence[Rows], weights: Weights) -> Rows:
    """Return the index of the class that each picture belongs to, or -1. The first classes keep their `fixed` rows."""
    described = describe(corpus.visual, corpus.semantic, classes, classes, corpus.phrases)
    odds = log_odds(described, corpus.visual, corpus.semantic, weights)
    labels = np.where(odds.max(axis=1) > 0, odds.argmax(axis=1), -1)
    for label, rows in enumerate(fixed):
        labels[rows] = label
    return labels


def probabilities(odds: Floats) -> Floats:
    """Return the probabilities for some `log_odds`. What a row lacks of 1 is the probability of none of the classes."""
    with_none = np.pad(odds, ((0, 0), (0, 1)))  # whose log odds against itself are 0
    return softmax(with_none, axis=1)[:, :-1]


def member_features(classes: Arrays, visual: Floats, semantic: Floats | None, mean_picture: Floats) -> Features:
    """Return the features of the "member" regression, each of shape (n, classes) or (n, 1).

    Saved classifiers hold their names, which therefore cannot change:

        centre   the cosine with the class's centre, by the backbone
        look     the mean cosine with its three nearest exemplars, by the backbone
        meaning  the cosine with its centre, by SigLIP
        rank     and text: see `noun_rank_features`
    """
    members = [classes["classes"] == number for number in range(len(classes["centres"]))]
    cosines = visual @ classes["exemplars"].T
    to_nearest = [mean_of_nearest(cosines[:, own], cosines[:, own] < _SAME_PICTURE) for own in members]
    scale = np.linalg.norm(classes["centres"], axis=1)  # at which a typical member has 1
    features = {"centre": visual @ classes["centres"].T, "look": np.column_stack(to_nearest) * scale}
    if semantic is None:
        return features

    pictures = unit(semantic - mean_picture)
    to_centres = []
    for own in members:
        exemplars = unit(classes["meanings"][own] - mean_picture)
        # Dividing by the root of their own mean cosine gives the cosine with their centre, however few they are.
        coherence = _mean_cosine((exemplars @ exemplars.T).ravel()).clip(_MIN_TYPICAL_COSINE**2)
        to_centres.append(_mean_cosine(pictures @ exemplars.T) / np.sqrt(coherence))
    description_scores = semantic @ classes["descriptions"].T
    noun_scores = semantic @ classes["nouns"].T
    text_scores = semantic @ classes["text"][:, None]
    features |= noun_rank_features(description_scores, noun_scores, text_scores)
    features["meaning"] = np.column_stack(to_centres)
    return features


def _mean_of_embedded(semantic: Floats) -> Floats:
    """Return the mean of the rows that are not NaN."""
    count = (~np.isnan(semantic[:, 0])).sum()
    return np.asarray(np.nansum(semantic, axis=0) / max(count, 1))


def _mean_cosine(cosines: Floats) -> Floats:
    """Return the mean along the last axis, over the pairs of two different pictures that were both embedded."""
    counted = cosines < _SAME_PICTURE
    return np.asarray(np.where(counted, cosines, 0).sum(axis=-1) / counted.sum(axis=-1).clip(min=1))
