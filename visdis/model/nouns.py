"""Finds the phrase or everyday noun that fits some pictures best, for those that no text query describes."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from visdis.model.arrays import Arrays, Floats, Mask
from visdis.model.matches import MIN_RESULTS_PER_SENSE
from visdis.model.phrases import Kind, Phrases
from visdis.model.weights import Weights

_CLEAR_LEAD = 3.0  # log odds by which a word must lead to leave no doubt
_MAX_USEFUL_ZIPF = 4.6  # a word that is commoner still is no better a name, as "thing" and "place" show
_MEDIA = (
    *("a drawing", "a cartoon", "an illustration", "a painting", "an artwork", "a logo", "an icon"),
    *("a pattern", "wallpaper", "a collage", "a poster", "a diagram", "a map", "text"),
)
_MAX_PHOTO_LEAD = 5.5  # log odds over the mean noun. One photo in twenty among search results has more
_MIN_PEOPLE_LEAN = 0.3  # sets of people have 0.3 to 1.4, and things photographed near people have up to 0.3


def ranked_names(
    phrases: Phrases, scores: Floats, others: Floats, weights: Weights, most: int, searched: Collection[str] = ()
) -> list[str]:
    """Return up to `most` names for some pictures, the best first.

    Parameters
    ----------
    phrases : Phrases
    scores : array of shape (its pictures, texts)
    others : array of shape (n, texts)
        The mean scores of each set that it is to be told from.
    weights : Weights
    most : int
    searched : collection of str
        The queries that the results show. What people search for is an everyday phrase, whatever books say.
    """
    features = name_features(phrases, scores, others, weights.mean_picture)
    is_searched = np.isin(phrases.texts[: len(phrases.own)], list(searched))
    features["frequency"][np.flatnonzero(is_searched)] = _MAX_USEFUL_ZIPF
    allowed = np.flatnonzero(may_name(phrases, scores))
    odds = weights.log_odds("name", features)
    best = allowed[np.argsort(-odds[allowed], kind="stable")[: 2 * most]]
    names = [as_name(phrases, index, features["score"]) for index in best]
    if odds[best[0]] > 0:
        first = _several_kinds(phrases, scores, best[0]) or names[:1]
    else:  # the best of a bad lot would pass for an answer. These are the plain thing, or else leftovers
        is_plain = features["score"][0] > features["score"].max() - _CLEAR_LEAD
        first = [phrases.texts[0], fallback_name(phrases)] if is_plain else [fallback_name(phrases)]
    return list(dict.fromkeys([*first, *names]))[:most]


def _several_kinds(phrases: Phrases, scores: Floats, index: int) -> list[str]:
    """Return a name such as "bear (brown, polar, black)" if the pictures are shared out among kinds, or else none."""
    keyword, texts = phrases.texts[0], phrases.texts
    kinds = np.flatnonzero(phrases.is_hyponym & phrases.differs_from_keyword & np.char.endswith(texts, f" {keyword}"))
    if index not in kinds:
        return []
    best = scores[:, kinds].argmax(axis=1)
    is_plainly_other = scores[:, kinds].max(axis=1) > scores[:, index] + _CLEAR_LEAD
    shown = dict(Counter(kinds[best[is_plainly_other]]).most_common(2))
    if len(shown) < 2 or min(shown.values()) < MIN_RESULTS_PER_SENSE or 2 * sum(shown.values()) < len(scores):
        return []
    modifiers = [texts[kind].removesuffix(f" {keyword}") for kind in (*shown, index)]
    return [f"{keyword} ({', '.join(modifiers)})"]


def fallback_name(phrases: Phrases) -> str:
    """Return the name for pictures that no word describes."""
    return f"{phrases.texts[0]} (other)"


def name_features(phrases: Phrases, scores: Floats, others: Floats, mean_picture: Floats) -> Arrays:
    """Return the features of the "name" regression for every text.

    A good name fits all these pictures, and not others or just any. It is common, general and near the keyword.
    """
    mean_scores = scores.mean(axis=0)
    return {
        "score": mean_scores,
        "spread": scores.std(axis=0),
        "lead": (mean_scores - np.max(others, axis=0, initial=-np.inf)).clip(max=2 * _CLEAR_LEAD),
        "any picture": phrases.scores(mean_picture),
        "frequency": phrases.zipf.clip(max=_MAX_USEFUL_ZIPF),
        "specific": phrases.distances_from_mean,
        "keyword": phrases.cosines_with_keyword,
        "related": phrases.is_compound_or_hypernym.astype(np.float32),
        "in glosses": phrases.is_in_glosses.astype(np.float32),
    }


def may_name(phrases: Phrases, scores: Floats) -> Mask:
    """Return which texts may name some pictures. People are named only by what they do.

    An artefact that fits better than all such words names no one, but is what the pictures are of, as "wheelchair" is.

    Parameters
    ----------
    phrases : Phrases
    scores : array of shape (pictures, texts)
    """
    if lean_to_people(phrases, scores).mean() < _MIN_PEOPLE_LEAN:
        return np.asarray(phrases.differs_from_keyword & (phrases.kinds != Kind.SENSE))
    mean_scores = scores.mean(axis=0)
    says_what_they_do = phrases.differs_from_keyword & np.isin(phrases.kinds, [Kind.PEOPLE, Kind.ACTIVITY])
    is_artefact = phrases.differs_from_keyword & (phrases.kinds == Kind.ARTEFACT)
    fits_better = mean_scores > mean_scores[says_what_they_do].max()
    return np.asarray(says_what_they_do | (is_artefact & fits_better))


def lean_to_people(phrases: Phrases, scores: Floats) -> Floats:
    """Return by how many standard deviations the nouns for people fit each picture better than those for things."""
    nouns, kinds = scores[:, len(phrases.own) :], phrases.kinds[len(phrases.own) :]
    people, things = (nouns[:, kinds == kind].mean(axis=1) for kind in (Kind.PEOPLE, Kind.THING))
    return np.asarray((people - things) / nouns.std(axis=1))


def plain_nouns(phrases: Phrases, pictures: Floats) -> list[str]:
    """Return what each picture plainly shows in place of the keyword, or "" where that would be a guess.

    Parameters
    ----------
    phrases : Phrases
    pictures : array of shape (n, d)
    """
    scores, own = phrases.scores(pictures), len(phrases.own)
    best = np.where(phrases.kinds[own:] == Kind.THING, scores[:, own:], -np.inf).argmax(axis=1) + own
    plainly = scores[np.arange(len(best)), best] - scores[:, :own].max(axis=1, initial=-np.inf) > _CLEAR_LEAD
    sure = plainly & (lean_to_people(phrases, scores) < 0)
    return [phrases.texts[index] if is_sure else "" for index, is_sure in zip(best, sure, strict=True)]


def other_media(phrases: Phrases, pictures: Floats) -> list[str]:
    """Return what each picture plainly is in place of a photo, or "".

    Parameters
    ----------
    phrases : Phrases
    pictures : array of shape (n, d)
    """
    nouns = [medium.split()[-1] for medium in _MEDIA]
    scores = pictures @ np.array(list(map(phrases.noun, nouns))).T
    # An object on a white ground is much like an icon, but a photo of it is more like a "product".
    most_for_a_photo = np.maximum(
        pictures @ phrases.mean_noun + _MAX_PHOTO_LEAD, pictures @ phrases.noun("product") + _CLEAR_LEAD
    )
    is_other = scores.max(axis=1) > most_for_a_photo
    return [_MEDIA[best] if is_so else "" for best, is_so in zip(scores.argmax(axis=1), is_other, strict=True)]


def as_name(phrases: Phrases, index: int, mean_scores: Floats) -> str:
    """Return a phrase or compound as it is, and any other noun after the keyword: "surfboard", but "board (plank)".

    Where the two words are a phrase that fits about as well, that is the name: "palm tree", and not "tree (palm)".
    """
    keyword, text, own = phrases.texts[0], phrases.texts[index], phrases.texts[: len(phrases.own)]
    if index < len(own) or (phrases.is_hyponym[index] and text.endswith(keyword)):
        return text
    two_words = [own.index(phrase) for phrase in (f"{text} {keyword}", f"{keyword} {text}") if phrase in own]
    two_words = [phrase for phrase in two_words if phrases.kinds[phrase] != Kind.SENSE]
    best = max(two_words, key=mean_scores.__getitem__, default=None)
    if best is not None and mean_scores[best] > mean_scores[index] - _CLEAR_LEAD / 2:
        return own[best]
    return f"{keyword} ({text})"
