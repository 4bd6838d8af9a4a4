"""Finds the phrase or everyday noun that fits some pictures best, for those that no text query describes."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from visdis.model.arrays import Arrays, Floats, Mask
from visdis.model.matches import MIN_RESULTS_PER_SENSE
from visdis.model.phrases import Kind, Phrases
from visdis.model.weights import Weights

_PLAINLY = 3.0  # log odds by which a word must lead to leave no doubt
_EVERYDAY = 4.6  # Zipf frequency. A word that is commoner still is no better a name, as "thing" and "place" show
_MEDIA = (
    *("a drawing", "a cartoon", "an illustration", "a painting", "an artwork", "a logo", "an icon"),
    *("a pattern", "wallpaper", "a collage", "a poster", "a diagram", "a map", "text"),
)
_NO_PHOTO = 5.5  # log odds over the mean noun. One photo in twenty among search results has more
_PEOPLE = 0.3  # lean. Sets of people have 0.3 to 1.4, and things photographed near people have up to 0.3


def ranked_names(
    phrases: Phrases, scores: Floats, others: Floats, weights: Weights, most: int, searched: Collection[str] = ()
) -> list[str]:
    """The best first.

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
    features["frequency"][: len(phrases.own)][np.isin(phrases.texts[: len(phrases.own)], list(searched))] = _EVERYDAY
    allowed = np.flatnonzero(may_name(phrases, scores))
    odds = weights.log_odds("name", features)
    best = allowed[np.argsort(-odds[allowed], kind="stable")[: 2 * most]]
    names = [as_name(phrases, at, features["score"]) for at in best]
    if odds[best[0]] > 0:
        first = _several_kinds(phrases, scores, best[0]) or names[:1]
    else:  # the best of a bad lot would pass for an answer. These are the plain thing, or else leftovers
        is_plain = features["score"][0] > features["score"].max() - _PLAINLY
        first = [phrases.texts[0]] * bool(is_plain) + [other(phrases)]
    return list(dict.fromkeys([*first, *names]))[:most]


def _several_kinds(phrases: Phrases, scores: Floats, at: int) -> list[str]:
    """One kind cannot name pictures that are shared out among several. They are "bear (brown, polar, black)"."""
    keyword, texts = phrases.texts[0], phrases.texts
    kinds = np.flatnonzero(phrases.below & phrases.telling & np.char.endswith(texts, f" {keyword}"))
    if at not in kinds:
        return []
    best = scores[:, kinds].argmax(axis=1)
    is_plainly_other = scores[:, kinds].max(axis=1) > scores[:, at] + _PLAINLY
    shown = dict(Counter(kinds[best[is_plainly_other]]).most_common(2))
    if len(shown) < 2 or min(shown.values()) < MIN_RESULTS_PER_SENSE or 2 * sum(shown.values()) < len(scores):
        return []
    return [f"{keyword} ({', '.join(texts[kind].removesuffix(f' {keyword}') for kind in (*shown, at))})"]


def other(phrases: Phrases) -> str:
    return f"{phrases.texts[0]} (other)"


def name_features(phrases: Phrases, scores: Floats, others: Floats, mean_picture: Floats) -> Arrays:
    """A good name fits all these pictures, and not others or just any. It is common, general and near the keyword."""
    profile, (lengths, cosines) = scores.mean(axis=0), phrases.bearings
    return {
        "score": profile,
        "spread": scores.std(axis=0),
        "lead": (profile - np.max(others, axis=0, initial=-np.inf)).clip(max=2 * _PLAINLY),
        "any picture": phrases.scores(mean_picture),
        "frequency": phrases.zipf.clip(max=_EVERYDAY),
        "specific": lengths,
        "keyword": cosines,
        "related": phrases.related.astype(np.float32),
        "in glosses": phrases.in_glosses.astype(np.float32),
    }


def may_name(phrases: Phrases, scores: Floats) -> Mask:
    """By text. People are named only by what they do.

    An artefact that fits better than all such words names no one, but is what the pictures are of, as "wheelchair" is.

    Parameters
    ----------
    phrases : Phrases
    scores : array of shape (pictures, texts)
    """
    if lean_to_people(phrases, scores).mean() < _PEOPLE:
        return np.asarray(phrases.telling & (phrases.kinds != Kind.SENSE))
    doing, profile = phrases.telling & np.isin(phrases.kinds, [Kind.PEOPLE, Kind.ACTIVITY]), scores.mean(axis=0)
    return np.asarray(doing | ((phrases.kinds == Kind.ARTEFACT) & phrases.telling & (profile > profile[doing].max())))


def lean_to_people(phrases: Phrases, scores: Floats) -> Floats:
    """For each picture, by how many standard deviations the nouns for people fit it better than those for things."""
    nouns, kinds = scores[:, len(phrases.own) :], phrases.kinds[len(phrases.own) :]
    people, things = (nouns[:, kinds == kind].mean(axis=1) for kind in (Kind.PEOPLE, Kind.THING))
    return np.asarray((people - things) / nouns.std(axis=1))


def plain_nouns(phrases: Phrases, pictures: Floats) -> list[str]:
    """What each picture plainly shows in place of the keyword, or "" where that would be a guess.

    Parameters
    ----------
    phrases : Phrases
    pictures : array of shape (n, d)
    """
    scores, own = phrases.scores(pictures), len(phrases.own)
    best = np.where(phrases.kinds[own:] == Kind.THING, scores[:, own:], -np.inf).argmax(axis=1) + own
    plainly = scores[np.arange(len(best)), best] - scores[:, :own].max(axis=1, initial=-np.inf) > _PLAINLY
    sure = plainly & (lean_to_people(phrases, scores) < 0)
    return [phrases.texts[at] if is_sure else "" for at, is_sure in zip(best, sure, strict=True)]


def other_media(phrases: Phrases, pictures: Floats) -> list[str]:
    """What each picture plainly is in place of a photo, or "".

    Parameters
    ----------
    phrases : Phrases
    pictures : array of shape (n, d)
    """
    nouns = [medium.split()[-1] for medium in _MEDIA]
    leads = pictures @ (np.array(list(map(phrases.noun, nouns))) - phrases.mean_noun).T
    return [_MEDIA[lead.argmax()] if lead.max() > _NO_PHOTO else "" for lead in leads]


def as_name(phrases: Phrases, at: int, profile: Floats) -> str:
    """A phrase or a compound as it is, and any other noun after the keyword: "surfboard", but "board (plank)".

    Where the two words are a phrase that fits about as well, that is the name: "palm tree", and not "tree (palm)".
    """
    keyword, text, own = phrases.texts[0], phrases.texts[at], phrases.texts[: len(phrases.own)]
    if at < len(own) or (phrases.below[at] and text.endswith(keyword)):
        return text
    joined = (own.index(phrase) for phrase in (f"{text} {keyword}", f"{keyword} {text}") if phrase in own)
    joined = (index for index in joined if phrases.kinds[index] != Kind.SENSE)
    best = max(joined, key=profile.__getitem__, default=at)
    return own[best] if best != at and profile[best] > profile[at] - _PLAINLY / 2 else f"{keyword} ({text})"
