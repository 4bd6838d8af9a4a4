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
    phrases: Phrases,
    scores: Floats,
    rival_scores: Floats,
    weights: Weights,
    max_names: int,
    searched: Collection[str] = (),
) -> list[str]:
    """Return up to `max_names` names for some pictures, the best first.

    Parameters
    ----------
    phrases : Phrases
    scores : array of shape (pictures, texts)
    rival_scores : array of shape (rivals, texts)
        The mean scores of each other set of pictures, which the name is to tell these from.
    weights : Weights
    max_names : int
    searched : collection of str
        The queries that the results show. What people search for is an everyday phrase, whatever books say.
    """
    features = name_features(phrases, scores, rival_scores, weights.mean_picture)
    is_searched = np.isin(phrases.own_texts, list(searched))
    features["frequency"][np.flatnonzero(is_searched)] = _MAX_USEFUL_ZIPF
    odds = weights.log_odds("name", features)
    allowed = np.flatnonzero(may_name(phrases, scores))
    best_first = allowed[np.argsort(-odds[allowed], kind="stable")]
    mean_scores = features["score"]
    # Two texts can give one name, so twice as many are taken.
    names = [as_name(phrases, index, mean_scores) for index in best_first[: 2 * max_names]]

    if odds[best_first[0]] > 0:
        names.insert(0, _name_of_mixture(phrases, scores, best_first[0]) or names[0])
    else:  # no text is likely, and the best of them must not pass for an answer
        names.insert(0, fallback_name(phrases))
        keyword_fits = mean_scores[0] > mean_scores.max() - _CLEAR_LEAD
        if keyword_fits:
            names.insert(0, phrases.keyword)
    return list(dict.fromkeys(names))[:max_names]


def _name_of_mixture(phrases: Phrases, scores: Floats, best_text: int) -> str:
    """Return a name such as "bear (brown, polar, black)" if the best text is one of several kinds shown, or else "".

    Two other kinds must each clearly beat it on a few pictures, and together on half of them.
    """
    suffix = f" {phrases.keyword}"
    is_kind = phrases.is_hyponym & phrases.differs_from_keyword & np.char.endswith(phrases.texts, suffix)
    if not is_kind[best_text]:
        return ""
    kinds = np.flatnonzero(is_kind)
    best_kinds = kinds[scores[:, kinds].argmax(axis=1)]
    shows_other_kind = scores[:, kinds].max(axis=1) > scores[:, best_text] + _CLEAR_LEAD
    count_by_kind = dict(Counter(best_kinds[shows_other_kind]).most_common(2))
    counts = count_by_kind.values()
    if len(counts) < 2 or min(counts) < MIN_RESULTS_PER_SENSE or sum(counts) < len(scores) / 2:
        return ""
    modifiers = [phrases.texts[kind].removesuffix(suffix) for kind in (*count_by_kind, best_text)]
    return f"{phrases.keyword} ({', '.join(modifiers)})"


def fallback_name(phrases: Phrases) -> str:
    """Return the name for pictures that no word describes."""
    return f"{phrases.keyword} (other)"


def name_features(phrases: Phrases, scores: Floats, rival_scores: Floats, mean_picture: Floats) -> Arrays:
    """Return the features of the "name" regression for every text.

    A good name fits all these pictures, and not others or just any. It is common, general and near the keyword.
    """
    mean_scores = scores.mean(axis=0)
    return {
        "score": mean_scores,
        "spread": scores.std(axis=0),
        "lead": (mean_scores - np.max(rival_scores, axis=0, initial=-np.inf)).clip(max=2 * _CLEAR_LEAD),
        "any picture": phrases.scores(mean_picture),
        "frequency": phrases.zipf.clip(max=_MAX_USEFUL_ZIPF),
        "specific": phrases.distances_from_mean,
        "keyword": phrases.cosines_with_keyword,
        "related": phrases.is_compound_or_hypernym.astype(np.float32),
        "in glosses": phrases.is_in_glosses.astype(np.float32),
    }


def may_name(phrases: Phrases, scores: Floats) -> Mask:
    """Return which texts may name some pictures. People are named only by what they do.

    A phrase for an object, such as "wheelchair", may name pictures of people if it fits better than all those words.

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
    noun_scores = phrases.noun_scores(scores)
    kinds = phrases.kinds[len(phrases.own) :]
    people = noun_scores[:, kinds == Kind.PEOPLE].mean(axis=1)
    things = noun_scores[:, kinds == Kind.THING].mean(axis=1)
    return np.asarray((people - things) / noun_scores.std(axis=1))


def plain_nouns(phrases: Phrases, pictures: Floats) -> list[str]:
    """Return what each picture plainly shows in place of the keyword, or "" where that would be a guess.

    Parameters
    ----------
    phrases : Phrases
    pictures : array of shape (n, d)
    """
    scores = phrases.scores(pictures)
    own_count = len(phrases.own)
    is_thing = phrases.kinds[own_count:] == Kind.THING
    thing_scores = np.where(is_thing, phrases.noun_scores(scores), -np.inf)
    leads = thing_scores.max(axis=1) - scores[:, :own_count].max(axis=1, initial=-np.inf)
    is_sure = (leads > _CLEAR_LEAD) & (lean_to_people(phrases, scores) < 0)
    names = [""] * len(pictures)
    for row in np.flatnonzero(is_sure):
        names[row] = phrases.texts[own_count + thing_scores[row].argmax()]
    return names


def other_media(phrases: Phrases, pictures: Floats) -> list[str]:
    """Return each picture's medium, such as "a drawing", if it is plainly no photo, and otherwise "".

    Parameters
    ----------
    phrases : Phrases
    pictures : array of shape (n, d)
    """
    media = np.array([phrases.noun(medium.split()[-1]) for medium in _MEDIA])
    scores = pictures @ media.T
    # An object on a white ground is much like an icon, but a photo of it is more like a "product".
    max_photo_scores = np.maximum(
        pictures @ phrases.mean_noun + _MAX_PHOTO_LEAD, pictures @ phrases.noun("product") + _CLEAR_LEAD
    )
    names = [""] * len(pictures)
    for row in np.flatnonzero(scores.max(axis=1) > max_photo_scores):
        names[row] = _MEDIA[scores[row].argmax()]
    return names


def as_name(phrases: Phrases, index: int, mean_scores: Floats) -> str:
    """Return a phrase or compound as it is, and any other noun after the keyword: "surfboard", but "board (plank)".

    Where the two words are a phrase that fits about as well, that is the name: "palm tree", and not "tree (palm)".
    """
    keyword = phrases.keyword
    text = phrases.texts[index]
    is_compound = phrases.is_hyponym[index] and text.endswith(keyword)
    if index < len(phrases.own) or is_compound:
        return text
    name = f"{keyword} ({text})"
    score_to_beat = mean_scores[index] - _CLEAR_LEAD / 2
    for phrase in (f"{text} {keyword}", f"{keyword} {text}"):
        if phrase not in phrases.own_texts:
            continue
        column = phrases.texts.index(phrase)
        if phrases.kinds[column] != Kind.SENSE and mean_scores[column] > score_to_beat:
            name, score_to_beat = phrase, mean_scores[column]
    return name
