"""Clean: the one probability that a picture belongs to a sense. It groups, cleans, classifies and audits."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from visdis.model.arrays import Arrays, Floats, Rows
from visdis.model.corpus import Corpus
from visdis.model.matches import MIN_RESULTS_PER_SENSE
from visdis.model.phrases import Phrases, fit_of
from visdis.model.similarity import TYPICAL, centre, nearest, unit
from visdis.model.weights import Features, Weights

_LOOSEST = 0.25  # the least cosine to count as typical, for bags too small or too scattered to tell
_ITSELF = 0.999  # cosine. An exemplar does not vouch for itself
_CHUNK = 1000  # pictures whose scores for all nouns are in memory at once


def fit_centres(vectors: Floats, bags: Sequence[Rows]) -> Floats:
    """Each bag's robust centre, scaled so that a typical member scores 1 against it.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length
    bags : sequence of arrays of rows

    Returns
    -------
    array of shape (bags, d)
    """
    centres = (centre(vectors[bag]) for bag in bags)
    return np.stack([middle / np.quantile(cosines, TYPICAL).clip(_LOOSEST) for middle, cosines in centres])


def describe(
    looks: Floats, meanings: Floats | None, bags: Sequence[Rows], exemplars: Sequence[Rows], phrases: Phrases | None
) -> Arrays:
    """All that `log_odds` needs to know of some classes, as arrays that can be saved.

    Parameters
    ----------
    looks : array of shape (pictures, d), of unit length
    meanings : array of shape (pictures, e), optional
        The image-text model's vectors, with NaN where it has not seen the picture.
    bags, exemplars : sequences of arrays of rows
        Each class's pictures, noise and all, and those that surely show it.
    phrases : Phrases, optional
    """
    rows, classes = np.concatenate(exemplars), np.repeat(np.arange(len(bags)), list(map(len, exemplars)))
    described = {"centres": fit_centres(looks, bags), "exemplars": looks[rows], "classes": classes}
    if meanings is None or phrases is None:
        return described
    # In double precision, each product would first copy all the nouns' vectors.
    descriptions = phrases.descriptions(np.array([_mean_seen(meanings[some]) for some in exemplars], np.float32))
    words = {"descriptions": descriptions, "nouns": phrases.nouns, "text": phrases.text}
    return described | words | {"meanings": meanings[rows]}


def log_odds(classes: Arrays, looks: Floats, meanings: Floats | None, weights: Weights) -> Floats:
    """That each picture belongs to each class rather than to none. Without both meanings, looks alone count.

    Parameters
    ----------
    classes : dict of arrays
        From `describe`.
    looks, meanings : arrays of shape (n, d) and (n, e)
        As for `describe`.
    weights : Weights

    Returns
    -------
    array of shape (n, classes)
    """
    odds = np.empty((len(looks), len(classes["centres"])))
    for start in range(0, len(looks), _CHUNK):
        part = slice(start, start + _CHUNK)
        features = member_features(classes, looks[part], None, weights.mean_picture)
        odds[part] = weights.log_odds("member", features)
        if meanings is not None and "meanings" in classes:
            seen = start + np.flatnonzero(~np.isnan(meanings[part, 0]))
            features = member_features(classes, looks[seen], meanings[seen], weights.mean_picture)
            known = np.bincount(classes["classes"], ~np.isnan(classes["meanings"][:, 0])) >= MIN_RESULTS_PER_SENSE
            odds[seen] = np.where(known, weights.log_odds("member", features), odds[seen])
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
    """From `log_odds`, of the same shape. What a row lacks of 1 is the chance of none of these."""
    return softmax(np.pad(odds, ((0, 0), (0, 1))), axis=1)[:, :-1]


def member_features(classes: Arrays, looks: Floats, meanings: Floats | None, mean_picture: Floats) -> Features:
    """Each has shape (n, classes), or (n, 1) if it is the same for all classes."""
    members = [classes["classes"] == number for number in range(len(classes["centres"]))]
    cosines, scale = looks @ classes["exemplars"].T, np.linalg.norm(classes["centres"], axis=1)
    near = np.column_stack([nearest(cosines[:, own], cosines[:, own] < _ITSELF) for own in members])
    features = {"centre": looks @ classes["centres"].T, "look": near * scale}
    if meanings is None:
        return features
    own = [unit(classes["meanings"][some] - mean_picture) for some in members]
    # Over the root of the exemplars' own mean cosine, this is the cosine to their centre, however few they are.
    spreads = [np.sqrt(_mean((some @ some.T).ravel()).clip(_LOOSEST**2)) for some in own]
    centred = [
        _mean(unit(meanings - mean_picture) @ some.T) / spread for some, spread in zip(own, spreads, strict=True)
    ]
    fit = fit_of(
        meanings @ classes["descriptions"].T, meanings @ classes["nouns"].T, meanings @ classes["text"][:, None]
    )
    return features | fit | {"meaning": np.column_stack(centred)}


def _mean_seen(meanings: Floats) -> Floats:
    return np.asarray(np.nansum(meanings, axis=0) / max((~np.isnan(meanings[:, 0])).sum(), 1))


def _mean(cosines: Floats) -> Floats:
    """Along the last axis, of those between two different pictures that were both seen."""
    counted = cosines < _ITSELF
    return np.asarray(np.where(counted, cosines, 0).sum(axis=-1) / counted.sum(axis=-1).clip(min=1))
