"""The phrases that pictures are scored against: the keyword's own, and the everyday nouns.

A score is SigLIP's log odds that a picture shows a phrase. Only differences between one picture's scores
count.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from visdis.model.arrays import Arrays, Floats, Mask

CAPTION_LOG_ODDS = 7.0  # for a phrase that stands in the picture's own caption


class Kind(StrEnum):
    """What a noun names, which decides whether it may name people. These strings are shipped."""

    THING = "thing"
    IDEA = "idea"
    ACTIVITY = "activity"
    PEOPLE = "people"
    ARTEFACT = "artefact"  # only a phrase is marked so
    SENSE = "sense"  # a name in the keyword's lexicon entry, which can name nothing but that sense


@dataclass(frozen=True, eq=False)
class Phrases:
    """What a keyword's pictures are scored against: the keyword, its own phrases, and then the everyday nouns."""

    texts: tuple[str, ...]
    own: Floats  # the vectors of the keyword and its phrases
    nouns: Floats  # and of the nouns, which all keywords share
    zipf: Floats  # how common each text is, where the keyword is spoken of: 3 is once in a million words
    kinds: NDArray[np.str_]  # the Kind of each text
    below: Mask  # by text, whether it is a kind of the keyword, as "hot dog" and "beagle" are of "dog"
    related: Mask  # and whether it is a compound that ends in the keyword, or a category of it: "hot dog" and "animal"
    in_glosses: Mask  # and whether a gloss in the keyword's lexicon entry uses it

    @cached_property
    def mean_noun(self) -> Floats:
        return np.asarray(self.nouns.mean(axis=0))

    @cached_property
    def bearings(self) -> tuple[Floats, Floats]:
        """By text, how far it lies from the mean noun, and its cosine with the keyword as seen from there."""
        # By products alone, as a shifted copy of the nouns takes 23 MB in each of a server's threads.
        middle = self.mean_noun
        keyword = self.own[0] - middle
        squares = np.concatenate([np.einsum("ij,ij->i", part, part) for part in (self.own, self.nouns)])
        lengths = np.sqrt(squares - 2 * self.scores(middle) + middle @ middle)
        cosines = (self.scores(keyword) - middle @ keyword) / (lengths * lengths[0])
        return lengths, cosines

    @cached_property
    def telling(self) -> Mask:
        """By text, whether it says more than the keyword or its plural does."""
        keyword = self.texts[0].removesuffix("s")
        return np.array([text.removesuffix("s") != keyword for text in self.texts])

    @cached_property
    def concrete(self) -> Mask:
        """By text, whether it is one of the keyword's own or can be seen. Ideas such as "icon" fit every sense."""
        return np.asarray((np.arange(len(self.texts)) < len(self.own)) | (self.kinds != Kind.IDEA))

    def descriptions(self, pictures: Floats) -> Floats:
        """Return what each picture shows, as the mean embedding of the concrete texts that fit it best."""
        concrete_scores = np.where(self.concrete, self.scores(pictures), -np.inf)
        return self.weighted_sum(softmax(concrete_scores, axis=1))

    def weighted_sum(self, shares: Floats) -> Floats:
        """Return the weighted sum of the texts' embeddings, for each row of `shares`."""
        own, nouns = np.hsplit(shares, [len(self.own)])
        return np.asarray(own @ self.own + nouns @ self.nouns)

    @property
    def text(self) -> Floats:
        """The vector of the noun "text", which fits word art and screenshots, whatever they say."""
        return self.noun("text")

    def noun(self, text: str) -> Floats:
        """Return the embedding of one of the everyday nouns."""
        index = self.texts.index(text, len(self.own)) - len(self.own)
        return np.asarray(self.nouns[index])

    def scores(self, pictures: Floats, mentions: Mask | None = None) -> Floats:
        """Return each picture's score for each text. `mentions` says which texts each picture's own caption holds."""
        scores = np.concatenate([pictures @ self.own.T, pictures @ self.nouns.T], axis=-1)
        return scores if mentions is None else scores + np.float32(CAPTION_LOG_ODDS) * mentions


def fit_of(wanted: Floats, nouns: Floats, text: Floats) -> Arrays:
    """Return the log of each phrase's rank among all nouns for each picture, and how far a picture is mere text.

    Parameters
    ----------
    wanted : array of shape (n, phrases)
    nouns : array of shape (n, nouns)
    text : array of shape (n, 1)
        The scores of the phrases, of all nouns, and of the noun "text".
    """
    better_nouns = np.column_stack([(nouns > scores[:, None]).sum(axis=1) for scores in wanted.T])
    log_total = np.log(np.exp(nouns, dtype=float).sum(axis=1, keepdims=True))
    return {"rank": np.log1p(better_nouns), "text": text - log_total}
