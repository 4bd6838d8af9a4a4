"""What each class of a labelled set means, whether it hides a second sense, and what else has gathered in it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from visdis.corpus.features import FeatureStore
from visdis.corpus.text import spread
from visdis.model import audit, clean
from visdis.model.arrays import Floats, Rows
from visdis.model.corpus import Corpus
from visdis.model.naming import first_free
from visdis.model.nouns import may_name, ranked_names
from visdis.model.phrases import Phrases
from visdis.model.similarity import common_part, unit
from visdis.model.text_search import MIN_SCORE
from visdis.model.weights import fitted
from visdis.sources.queries.english import words

# The image-text model is the slower one. It sees about this many pictures of a set, and at least and at most these of
# a class. Besides, it sees every picture that looks doubtful.
SEEN, _FEWEST_SEEN, _MOST_SEEN = 6000, 40, 200


@dataclass(frozen=True)
class Group:
    """Pictures of a class that show one thing: a sense of its name, or else a stray."""

    label: str
    name: str
    rows: Rows
    stray: bool = False
    phrases: Phrases | None = None  # of its class


def find_groups(
    features: FeatureStore, classes: Mapping[str, Rows], whole: Floats, looks: Floats, ids: Sequence[str]
) -> Iterator[Group]:
    """Class by class, and none for a class of all sorts. `looks` are `whole` less what the whole set shares."""
    most = int(np.clip(SEEN // len(classes), _FEWEST_SEEN, _MOST_SEEN))
    seen = {label: spread(rows, most) for label, rows in classes.items()}
    by_id = features.siglip_embeddings([ids[row] for rows in seen.values() for row in rows])
    keywords = list(map(_as_keyword, classes))
    names = features.phrases(keywords)
    centres = clean.fit_centres(looks, list(classes.values()))
    for number, (label, rows) in enumerate(seen.items()):
        features.progress("Looking for hidden senses", number, len(classes))
        own, meanings = unit(whole[rows] - common_part(whole[rows])), np.array([by_id[ids[row]] for row in rows])
        given = features.vocabulary(keywords[number])
        if (phrases := audit.with_known_name(given, given.scores(meanings))) is None:
            continue
        scores = phrases.scores(meanings)
        every = np.arange(len(rows))
        corpus = Corpus(own, every, every, semantic=meanings, phrases=phrases, phrase_scores=scores)
        leads = np.delete(meanings @ (names - names[number]).T, number, 1)
        senses, strays = audit.senses_and_strays(corpus, leads, np.delete(looks[rows] @ centres.T, number, 1), fitted())
        named = _names(phrases, [scores[sense] for sense in senses]) if senses[1:] else [label]
        yield from (Group(label, name, rows[sense], False, phrases) for name, sense in zip(named, senses, strict=True))
        yield from (Group(label, shown(phrases, scores[stray]), rows[stray], True, phrases) for stray in strays)


def _as_keyword(label: str) -> str:
    """Less the number that a class is often given: "001.Touring_Bicycle" is "touring bicycle"."""
    return " ".join(words(re.sub(r"^\W*\d+[._-]|_", " ", label)))[:100] or "class"


def _names(phrases: Phrases, scores: Sequence[Floats]) -> list[str]:
    profiles, taken = np.array([some.mean(axis=0) for some in scores]), list[str]()
    for number, some in enumerate(scores):
        best = ranked_names(phrases, some, np.delete(profiles, number, 0), fitted(), len(scores))
        taken.append(first_free(best, taken))
    return taken


def shown(phrases: Phrases, scores: Floats) -> str:
    """The phrase that fits some pictures best. A rare noun is seldom meant."""
    allowed = may_name(phrases, scores) & ~phrases.below & (scores.mean(axis=0) >= MIN_SCORE)
    best = np.where(allowed, scores.mean(axis=0) + phrases.zipf, -np.inf).argmax()
    return phrases.texts[best] if allowed.any() else "something else"
