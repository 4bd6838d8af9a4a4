"""What pictures mean, from how well phrases fit them.

A score is the image-text model's log odds that a picture shows a phrase. Only differences between one picture's scores
count.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from visdis.method.arrays import Arrays, Floats, Mask
from visdis.method.similarity import neighbour_similarity, unit

_PRIOR = 1.5  # log odds for a word that is ten times as common
_OWN_ZIPF = 6.5  # the keyword's own phrases are as likely as the commonest nouns
_MENTIONED = 7.0  # log odds for a phrase that stands in the picture's own caption
_TEMPERATURE = 2.0  # spreads a picture over its few best words, so that near synonyms overlap


class Kind(StrEnum):
    """What a noun names, which decides whether it may name people. These strings are shipped."""

    THING = "thing"
    IDEA = "idea"
    ACTIVITY = "activity"
    PEOPLE = "people"


@dataclass(frozen=True, eq=False)
class Phrases:
    """What a keyword's pictures are scored against: the keyword, its own phrases, and then the everyday nouns."""

    texts: tuple[str, ...]
    own: Floats  # the vectors of the keyword and its phrases
    nouns: Floats  # and of the nouns, which all keywords share
    zipf: Floats  # how common each noun is: 3 is once in a million words
    kinds: NDArray[np.str_]  # the Kind of each text
    below: Mask  # by text, whether it is a kind of the keyword, as "hot dog" and "beagle" are of "dog"

    @property
    def vectors(self) -> Floats:
        return np.r_[self.own, self.nouns]

    @cached_property
    def bearings(self) -> tuple[Floats, Floats]:
        """By text, how far it lies from the mean noun, and its cosine with the keyword as seen from there."""
        directions = self.vectors - self.nouns.mean(axis=0)
        lengths = np.linalg.norm(directions, axis=1)
        return lengths, directions @ directions[0] / (lengths * lengths[0])

    @property
    def text(self) -> Floats:
        """The vector of the noun "text", which fits word art and screenshots, whatever they say."""
        return self.noun("text")

    def noun(self, text: str) -> Floats:
        return np.asarray(self.nouns[self.texts.index(text, len(self.own)) - len(self.own)])

    def scores(self, pictures: Floats, mentions: Mask | None = None) -> Floats:
        """Shape (pictures, texts), which is also that of `mentions`: what each picture's own caption holds."""
        scores = np.concatenate([pictures @ self.own.T, pictures @ self.nouns.T], axis=-1)
        return scores if mentions is None else scores + np.float32(_MENTIONED) * mentions


def likeness(looks: Floats) -> Arrays:
    """The cosines of n pictures' unit vectors, on a scale that suits any backbone: 1 is a nearest neighbour."""
    return {"look": looks @ looks.T / neighbour_similarity(looks)}


def likeness_in_meaning(pictures: Floats, scores: Floats, phrases: Phrases, mean_picture: Floats) -> Arrays:
    """Four more ways in which two results can be alike.

    Parameters
    ----------
    pictures : array of shape (n, d)
        The image-text model's vectors.
    scores : array of shape (n, texts)
    phrases : Phrases
    mean_picture : array of shape (d,)

    Returns
    -------
    dict of arrays of shape (n, n)
        The cosines of their "meaning"; of their "contrast" with the other results; of the "words" that fit them; and
        of the "kind" of the keyword that they show.
    """
    # Some words fit any picture, so half of that goes.
    evidence = (scores - phrases.scores(mean_picture) / 2) / _TEMPERATURE
    prior = _PRIOR * np.r_[np.full(len(phrases.own), _OWN_ZIPF), phrases.zipf].astype(np.float32) / _TEMPERATURE
    spaces = {
        "meaning": unit(pictures - mean_picture),
        "contrast": unit(pictures - pictures.mean(axis=0)),
        "words": unit(softmax(evidence + prior, axis=1) @ unit(phrases.vectors - phrases.nouns.mean(axis=0))),
        "kind": np.sqrt(softmax(evidence[:, phrases.below], axis=1)),
    }
    return {name: vectors @ vectors.T for name, vectors in spaces.items()}


def keyword_fit(own: Floats, nouns: Floats, text: Floats) -> Arrays:
    """How far down all nouns the best of some phrases ranks for each picture, and how much the picture is mere text.

    Parameters
    ----------
    own : array of shape (n, phrases)
    nouns : array of shape (n, nouns)
    text : array of shape (n,)
        The scores of the phrases, of all nouns, and of the noun "text".
    """
    return {
        "rank": np.log1p((nouns > own.max(axis=1, keepdims=True)).sum(axis=1)),
        "text": text - np.log(np.exp(nouns, dtype=float).sum(axis=1)),
    }


def least_rank(ranks: Floats) -> Floats:
    """That of the best-fitting twentieth of a keyword's pictures. It is 0 unless the model hardly knows the word."""
    return np.asarray(np.quantile(ranks, 0.05), np.float32)


def trusted(ranks: Floats, least: Floats) -> Floats:
    """Ranks count from the least, and for less the higher that is. So an unknown word's results are not all junk."""
    return (ranks - least) / (1 + least)
