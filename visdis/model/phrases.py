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
    ARTEFACT = "artefact"  # a made object. Only the keyword's own phrases have this kind
    SENSE = "sense"  # a name in the keyword's lexicon entry, which can name nothing but that sense


@dataclass(frozen=True, eq=False)
class Phrases:
    """What a keyword's pictures are scored against: the keyword, its own phrases, and then the everyday nouns.

    Every array from `zipf` on has one value for each of the `texts`.
    """

    texts: tuple[str, ...]
    own: Floats  # (1 + phrases, e): SigLIP's embeddings of the keyword and its phrases
    nouns: Floats  # (nouns, e): those of the everyday nouns, which all keywords share
    zipf: Floats  # how common the text is where the keyword is spoken of, on the Zipf scale: 3 is once in a million
    kinds: NDArray[np.str_]  # its Kind
    is_hyponym: Mask  # whether it names a kind of the keyword, as "hot dog" and "beagle" do for "dog"
    is_compound_or_hypernym: Mask  # whether it ends in the keyword, as "hot dog" does, or is its category, as "animal"
    is_in_glosses: Mask  # whether a gloss in the keyword's lexicon entry uses it

    @property
    def keyword(self) -> str:
        return self.texts[0]

    @property
    def own_texts(self) -> tuple[str, ...]:
        """The keyword and its own phrases."""
        return self.texts[: len(self.own)]

    @cached_property
    def mean_noun(self) -> Floats:
        return np.asarray(self.nouns.mean(axis=0))

    @cached_property
    def distances_from_mean(self) -> Floats:
        """The distance of each text's embedding from the mean noun. A specific word lies farther than a general one."""
        # This expands |a - b|², as a centred copy of the nouns would take 23 MB in each of a server's threads.
        squared_norms = np.concatenate([np.einsum("ij,ij->i", part, part) for part in (self.own, self.nouns)])
        return np.sqrt(squared_norms - 2 * self.scores(self.mean_noun) + self.mean_noun @ self.mean_noun)

    @cached_property
    def cosines_with_keyword(self) -> Floats:
        """The cosine of each text with the keyword, after both are centred on the mean noun."""
        centred_keyword = self.own[0] - self.mean_noun
        products = self.scores(centred_keyword) - self.mean_noun @ centred_keyword
        return np.asarray(products / (self.distances_from_mean * self.distances_from_mean[0]))

    @cached_property
    def differs_from_keyword(self) -> Mask:
        """Whether each text is more than the keyword or its plural."""
        singular = self.keyword.removesuffix("s")
        return np.array([text.removesuffix("s") != singular for text in self.texts])

    @cached_property
    def is_concrete(self) -> Mask:
        """Whether each text is one of the keyword's own or can be seen. Ideas such as "icon" fit every sense."""
        is_own = np.arange(len(self.texts)) < len(self.own)
        return np.asarray(is_own | (self.kinds != Kind.IDEA))

    def descriptions(self, pictures: Floats) -> Floats:
        """Return what each picture shows, as the mean embedding of the concrete texts that fit it best."""
        concrete_scores = np.where(self.is_concrete, self.scores(pictures), -np.inf)
        return self.weighted_sum(softmax(concrete_scores, axis=1))

    def weighted_sum(self, shares: Floats) -> Floats:
        """Return the weighted sum of the texts' embeddings, for each row of `shares`."""
        own, nouns = np.hsplit(shares, [len(self.own)])
        return np.asarray(own @ self.own + nouns @ self.nouns)

    @property
    def text_noun(self) -> Floats:
        """The embedding of the noun "text", which fits word art and screenshots, whatever they say."""
        return self.noun("text")

    def noun_scores(self, scores: Floats) -> Floats:
        """Return the columns of the everyday nouns, out of some scores for all the texts."""
        return scores[..., len(self.own) :]

    def noun(self, text: str) -> Floats:
        """Return the embedding of one of the everyday nouns."""
        noun_texts = self.texts[len(self.own) :]
        return np.asarray(self.nouns[noun_texts.index(text)])

    def scores(self, pictures: Floats, mentions: Mask | None = None) -> Floats:
        """Return each picture's score for each text. `mentions` says which texts each picture's own caption holds."""
        scores = np.concatenate([pictures @ self.own.T, pictures @ self.nouns.T], axis=-1)
        return scores if mentions is None else scores + np.float32(CAPTION_LOG_ODDS) * mentions


def noun_rank_features(phrase_scores: Floats, noun_scores: Floats, text_scores: Floats) -> Arrays:
    """Return two features that compare a picture's scores with its scores for the everyday nouns.

    Parameters
    ----------
    phrase_scores : array of shape (n, phrases)
    noun_scores : array of shape (n, nouns)
    text_scores : array of shape (n, 1)
        The scores for the noun "text".

    Returns
    -------
    dict of arrays
        "rank" is the log of each phrase's rank among the nouns. "text" is the log probability, among the nouns, that
        the picture is mere text.
    """
    better_nouns = np.column_stack([(noun_scores > scores[:, None]).sum(axis=1) for scores in phrase_scores.T])
    log_total = np.log(np.exp(noun_scores, dtype=float).sum(axis=1, keepdims=True))
    return {"rank": np.log1p(better_nouns), "text": text_scores - log_total}
