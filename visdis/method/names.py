"""Names for senses and looks: the phrase or everyday noun that fits their pictures best, and not the others'."""

import numpy as np

from visdis.method.arrays import Floats, Mask
from visdis.method.match import LEAST_SCORE
from visdis.method.meaning import Kind, Phrases
from visdis.method.weights import Features, Weights

_PLAINLY = 3.0  # log odds by which a word must lead to leave no doubt
_MEDIA = (
    *("a drawing", "a cartoon", "an illustration", "a painting", "an artwork", "a logo", "an icon"),
    *("a pattern", "wallpaper", "a collage", "a poster", "a diagram", "a map", "text"),
)
_NO_PHOTO = 5.5  # log odds over the mean noun. One photo in twenty among search results has more
_PEOPLE = 0.3  # lean. Sets of people have 0.3 to 1.4, and things photographed near people have up to 0.3


def ranked_names(phrases: Phrases, scores: Floats, others: Floats, weights: Weights, most: int) -> list[str]:
    """The best first.

    Parameters
    ----------
    phrases : Phrases
    scores : array of shape (its pictures, texts)
    others : array of shape (n, texts)
        The mean scores of each set that it is to be told from.
    weights : Weights
    most : int
    """
    odds = weights.log_odds("name", features := name_features(phrases, scores, others, weights.mean_picture))
    allowed = np.flatnonzero(may_name(phrases, scores))
    best = allowed[np.argsort(-odds[allowed], kind="stable")[: 2 * most]]
    # No word sets leftovers apart, and the best of a bad lot would pass for an answer.
    unsure = not len(best) or (len(others) and features["lead"][best[0]] < _PLAINLY / 2)
    names = [as_name(phrases, at) for at in best]
    return list(dict.fromkeys([other(phrases), *names] if unsure else names))[:most]


def other(phrases: Phrases) -> str:
    return f"{phrases.texts[0]} (other)"


def name_features(phrases: Phrases, scores: Floats, others: Floats, mean_picture: Floats) -> Features:
    """A good name fits these pictures and not the others, or just any. It is common, general, and near the keyword."""
    profile, (lengths, cosines) = scores.mean(axis=0), phrases.bearings
    return {
        "score": profile,
        "lead": (profile - others.max(axis=0)).clip(max=_PLAINLY) if len(others) else np.zeros_like(profile),
        "any picture": phrases.scores(mean_picture),
        "frequency": np.r_[np.full(len(phrases.own), phrases.zipf.mean()), phrases.zipf],
        "specific": lengths,
        "keyword": cosines,
    }


def may_name(phrases: Phrases, scores: Floats) -> Mask:
    """By text. A name must fit, the keyword or its plural says nothing, and people are named only by what they do.

    Parameters
    ----------
    phrases : Phrases
    scores : array of shape (pictures, texts)
    """
    keyword = phrases.texts[0].removesuffix("s")
    allowed = np.array([text.removesuffix("s") != keyword for text in phrases.texts])
    allowed &= scores.mean(axis=0) >= LEAST_SCORE
    if lean_to_people(phrases, scores).mean() >= _PEOPLE:
        allowed &= np.isin(phrases.kinds, [Kind.PEOPLE, Kind.ACTIVITY])
    return allowed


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
    leads = pictures @ (np.array(list(map(phrases.noun, nouns))) - phrases.nouns.mean(axis=0)).T
    return [_MEDIA[lead.argmax()] if lead.max() > _NO_PHOTO else "" for lead in leads]


def as_name(phrases: Phrases, at: int) -> str:
    """A phrase or a compound as it is, and any other noun after the keyword: "surfboard", but "board (plank)"."""
    keyword, text = phrases.texts[0], phrases.texts[at]
    return text if at < len(phrases.own) or (phrases.below[at] and text.endswith(keyword)) else f"{keyword} ({text})"
