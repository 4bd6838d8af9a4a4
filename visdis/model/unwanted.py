"""Gives the probability that a picture shows something that the user ruled out, by words or by examples."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from visdis.model.arrays import Arrays, Floats, Rows
from visdis.model.corpus import Corpus
from visdis.model.junk import MAX_BETTER_NOUNS_ONCE_SHOWN
from visdis.model.matches import Match
from visdis.model.similarity import unit
from visdis.model.steer import unclaimed_descriptions
from visdis.model.svm import separator

_PRIOR = -0.3  # log odds. A picture that fits a sense is more often that sense than its unwanted neighbour


def fit_separators(unwanted: Sequence[Floats], classes: Sequence[Floats]) -> Floats:
    """Fit a linear SVM between each ruled-out thing and each class.

    An SVM finds a leopard's small difference from a jaguar, where a cosine does not.

    Parameters
    ----------
    unwanted, classes : sequences of arrays of shape (pictures, d)
        The examples of each thing that is ruled out, and of each class: SigLIP's embeddings if it is on, and otherwise
        the backbone's. A row of NaN is left out.

    Returns
    -------
    array of shape (unwanted, classes, d + 1)
        Each SVM's weights and offset. A pair without examples has the offset -inf, and rules nothing out.
    """
    unwanted = [_embedded(examples) for examples in unwanted]
    classes = [_embedded(examples) for examples in classes]
    separators = np.zeros((len(unwanted), len(classes), unwanted[0].shape[1] + 1))
    separators[..., -1] = -np.inf
    for row, unwanted_examples in enumerate(unwanted):
        for column, class_examples in enumerate(classes):
            if len(unwanted_examples) and len(class_examples):
                separators[row, column] = separator(unwanted_examples, class_examples)
    return separators


def _embedded(vectors: Floats) -> Floats:
    """Return the rows that are not NaN, scaled to length 1."""
    return unit(vectors[~np.isnan(vectors[:, 0])])


def probability_by_examples(separators: Floats, vectors: Floats) -> Floats:
    """Return the probability, of shape (n, classes), that a picture shows a ruled-out thing and not that class.

    `vectors` has shape (n, d), and comes from the same encoder as those of `fit_separators`.
    """
    weights, offsets = separators[..., :-1], separators[..., -1]
    odds = np.tensordot(unit(vectors), weights, (1, 2)) + offsets  # (n, unwanted, classes)
    return np.asarray(np.nan_to_num(expit(odds.max(axis=1) + _PRIOR)))


def competing_texts(corpus: Corpus, matches: Sequence[Match]) -> Arrays:
    """Return the embeddings of the ruled-out texts and of their rivals. The result is empty if no text is ruled out.

    The rivals are the keyword, its entry, the candidates that won results, and the senses that the user added.
    """
    texts = [query.descriptions for query in corpus.ruled_out if query.descriptions is not None]
    if not texts or corpus.phrases is None:
        return {}
    winners = {match.query for match in matches if len(match.won)}
    wanted = [corpus.phrases.own[:1]]
    for index, query in enumerate(corpus.queries):
        if query.embeddings is not None and (query.entry_rank or index in winners):
            wanted.append(unclaimed_descriptions(query.descriptions, corpus.ruled_out))
    for added in corpus.added:
        if added.descriptions is not None:
            wanted.append(unclaimed_descriptions(added.descriptions, corpus.ruled_out))
    return {
        "unwanted": np.concatenate(texts),
        "wanted": np.concatenate(wanted),
        "nouns": corpus.phrases.nouns,
        "better_nouns": np.array([MAX_BETTER_NOUNS_ONCE_SHOWN]),
    }


def probability_by_words(words: Arrays, semantic: Floats) -> Floats:
    """Return the probability, of shape (n, 1), that an "unwanted" text fits each picture better than any "wanted".

    `words` is from `competing_texts`. No more than "better_nouns" of the nouns may fit better either, though a
    classifier of format 3 has no such limit.
    """
    unwanted = (semantic @ words["unwanted"].T).max(axis=1, keepdims=True)
    wanted = (semantic @ words["wanted"].T).max(axis=1, keepdims=True)
    if "better_nouns" in words:
        noun_scores = np.sort(semantic @ words["nouns"].T, axis=1)
        wanted = np.maximum(wanted, noun_scores[:, -words["better_nouns"]])
    return np.asarray(np.nan_to_num(expit(unwanted - wanted + _PRIOR)))


def likeliest_causes(corpus: Corpus, words: Arrays, visual: Floats, semantic: Floats | None) -> Rows:
    """Return, for each picture that was refused, the index in `corpus.ruled_out` of the thing that it shows."""
    by_text = np.full((len(visual), len(corpus.ruled_out)), -np.inf)
    by_examples = by_text.copy()
    for number, query in enumerate(corpus.ruled_out):
        if query.descriptions is not None and semantic is not None:
            by_text[:, number] = (semantic @ query.descriptions.T).max(axis=1)
        if len(query.examples):
            by_examples[:, number] = (visual @ corpus.visual[query.examples].T).max(axis=1)
    is_by_text = np.isinf(by_examples).all(axis=1)
    if semantic is not None:
        is_by_text |= probability_by_words(words, semantic)[:, 0] > 0.5
    return np.where(is_by_text, by_text.argmax(axis=1), by_examples.argmax(axis=1))
