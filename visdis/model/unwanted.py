"""What the user ruled out, by words or by pictures, and the chance that a picture is that and not its sense."""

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
    """An SVM for each pair, which finds a leopard's small difference from a jaguar, where mere likeness does not.

    Parameters
    ----------
    unwanted, classes : sequences of arrays of shape (pictures, d)
        The examples of each thing that is ruled out, and of each class. Their meanings if there are any, else their
        looks. A row of NaN is left out.

    Returns
    -------
    array of shape (unwanted, classes, d + 1)
    """
    things, classes = ([unit(some[~np.isnan(some[:, 0])]) for some in sets] for sets in (unwanted, classes))
    never = np.r_[np.zeros(unwanted[0].shape[1]), -np.inf]
    return np.array(
        [[separator(thing, own) if len(thing) and len(own) else never for own in classes] for thing in things]
    )


def probability_by_examples(separators: Floats, vectors: Floats) -> Floats:
    """Shape (n, classes), for vectors (n, d) of the kind that `fit_separators` had."""
    odds = np.tensordot(unit(vectors), separators[..., :-1], (1, 2)) + separators[..., -1]
    return np.asarray(np.nan_to_num(expit(odds.max(axis=1) + _PRIOR)))


def competing_texts(corpus: Corpus, matches: Sequence[Match]) -> Arrays:
    """Return the embeddings of the ruled-out texts and of their rivals. The result is empty if no text is ruled out.

    They compete with the keyword, its entry, the candidates that won results, and the senses that the user added.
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


def probability_by_words(words: Arrays, meanings: Floats) -> Floats:
    """Return the probability, of shape (n, 1), that an "unwanted" text fits each picture better than any "wanted".

    No more than "better_nouns" of the nouns may fit better either. A classifier of format 3 has no such limit.
    """
    unwanted, wanted = ((meanings @ words[name].T).max(axis=1, keepdims=True) for name in ("unwanted", "wanted"))
    if "better_nouns" in words:
        noun_scores = np.sort(meanings @ words["nouns"].T, axis=1)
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
