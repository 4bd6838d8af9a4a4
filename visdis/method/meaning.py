"""What pictures mean, from how well phrases fit them. Discover, distinguish and clean all draw on it.

A score is the image-text model's log odds that a picture shows a phrase. Only differences between one picture's
scores are used. A set of pictures is described by its mean scores, which are called its profile. The constants were
chosen on the scraped, recorded and COCO sets of docs/benchmarks.md.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from visdis.method.arrays import Floats, Rows
from visdis.method.similarity import separation

OWN_NAME = 4.0  # log odds by which a noun must beat the keyword to be a thing's own name: "cougar" does beat "cat"
_DICTIONARY = 1.0  # head start of the keyword's dictionary senses over other categories, which may be mere settings
_DRAWN = 3.5  # log odds from the best noun to the best medium: under 2.1 for most icons, and over 4.7 for most photos
_DRAWN_DISTANCE = 1.3  # among drawings, where compounds lie further apart than categories. Chosen on the sample
_PRIOR = 3  # pictures: a set of this size is taken at half its word


@dataclass(frozen=True, eq=False)
class Phrases:
    """The phrases that pictures are scored against. The keyword is the first. Other fields hold places in `texts`."""

    texts: tuple[str, ...]
    nouns: Rows  # the common nouns
    senses: tuple[Rows, ...]  # for each of the keyword's dictionary senses, the words that describe it
    everyday: Rows  # the commonest kinds of thing
    categories: Rows  # those of them that belong to no such sense, for the senses that no dictionary has
    specific: Rows  # the nouns and compounds that may be a thing's own name, so no breeds
    related: Rows  # what the keyword can name: itself, its senses spelled out, its compounds and its kinds
    compounds: Rows
    colours: Rows  # the keyword in each colour, for naming looks
    media: Rows  # cartoon, logo, symbol and their kinds
    settings: Rows  # streets, rooms and landscapes, which are no categories
    drawn: bool = False  # whether the pictures are mostly icons or the like


def meaning_scores(phrases: Phrases, profiles: Floats) -> Floats:
    """How well each possible meaning fits.

    Parameters
    ----------
    phrases : Phrases
    profiles : array of shape (n, phrases)

    Returns
    -------
    array of shape (n, senses + categories + specific)
        A specific noun beats the general meanings only by as much as it is a better name than the keyword.
        Every icon fits "circle" or "device" about as well as any other, so among drawings the compounds lead.
    """
    senses = [profiles[:, words].max(axis=1) + _DICTIONARY for words in phrases.senses]
    general = np.column_stack([*senses, profiles[:, phrases.categories]])
    bar = (profiles[:, :1] + OWN_NAME - general.max(axis=1, keepdims=True)).clip(min=_DICTIONARY)
    if phrases.drawn:
        general, bar = general - OWN_NAME, np.where(np.isin(phrases.specific, phrases.compounds), 0, OWN_NAME / 2)
        general[:, : len(senses)] += OWN_NAME / 2
    return np.c_[general, profiles[:, phrases.specific] - bar]


def distances(phrases: Phrases, profiles: Floats, vectors: Floats, sets: Sequence[Rows]) -> Floats:
    """How different sets of pictures are in meaning.

    Each set loses some log odds when it is given the other's best meaning. The distance is the geometric mean of the
    two losses, discounted for sets that look alike and for small ones.

    Parameters
    ----------
    phrases : Phrases
    profiles : array of shape (n, phrases)
    vectors : array of shape (pictures, d), of unit length
    sets : sequence of n arrays of rows

    Returns
    -------
    array of shape (n, n)
        0 for two looks of one thing. From 1 on, they are different things.
    """
    meanings, sizes = meaning_scores(phrases, profiles), np.array(list(map(len, sets)))
    losses = meanings.max(axis=1, keepdims=True) - meanings[:, meanings.argmax(axis=1)]
    trust = sizes / (sizes + _PRIOR)
    distance = np.sqrt(losses * losses.T) * separation(vectors, sets) * np.minimum.outer(trust, trust)
    return distance / _DRAWN_DISTANCE if phrases.drawn else distance


def mostly_drawn(phrases: Phrases, scores: Floats) -> bool:
    """Whether a cartoon, a logo or a symbol rivals the best noun for most of the pictures.

    Parameters
    ----------
    phrases : Phrases
    scores : array of shape (pictures, phrases)
    """
    drawn = scores[:, phrases.media].max(axis=1) > scores[:, phrases.nouns].max(axis=1) - _DRAWN
    return bool(drawn.mean() > 0.5)


def for_drawings(phrases: Phrases) -> Phrases:
    """Among photos a cartoon is another sense, but among icons being a symbol is none."""
    categories, specific = (np.setdiff1d(some, phrases.media) for some in (phrases.categories, phrases.specific))
    return replace(phrases, categories=categories, specific=specific, drawn=True)


def with_queries(phrases: Phrases, queries: Sequence[str], names: Collection[str]) -> Phrases:
    """With the queries among the texts. Those that read as `names` count as compounds, as "sim card" does."""
    texts = tuple(dict.fromkeys((*phrases.texts, *queries)))
    new = np.array([texts.index(query) for query in queries if query in names], dtype=np.intp)
    specific, related, compounds = (
        np.union1d(some, new) for some in (phrases.specific, phrases.related, phrases.compounds)
    )
    return replace(phrases, texts=texts, specific=specific, related=related, compounds=compounds)
