"""Names for senses and looks: the plainest phrase that fits the pictures, and not those of the other senses.

The constants were chosen on the scraped, recorded and COCO sets of docs/benchmarks.md.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from visdis.method.arrays import Floats
from visdis.method.meaning import Phrases, meaning_scores

_TELLING = 2.0  # log odds by which a compound must beat the bare keyword to be worth its words
_PLAINER = 3.0  # log odds that an everyday category may lie below the best word: "animal" rather than "panther"
_SHORTLIST = 30  # words, from which the one that sets a look apart is taken


def sense_names(phrases: Phrases, profile: Floats, others: Floats, queries: Mapping[int, bool]) -> Iterator[str]:
    """Names for a sense, the best first: a query of its own, a compound, and the keyword with a category.

    Parameters
    ----------
    phrases : Phrases
    profile : array of shape (phrases,)
    others : array of shape (n, phrases)
        The profiles of the other senses.
    queries : mapping
        The places in `phrases.texts` of the sense's searched queries, and whether each reads as a name.
    """
    lead, ahead = profile - profile[0], profile - others.max(axis=0, initial=-np.inf)
    for at in _best_first(profile, queries):
        if lead[at] >= (-_TELLING / 2 if queries[at] else _TELLING):
            yield phrases.texts[at]
    # A dictionary is full of compounds that nobody says, so one must beat every other way to say it.
    rivals = np.r_[phrases.categories, np.setdiff1d(phrases.related, phrases.nouns), phrases.compounds]
    at = rivals[profile[rivals].argmax()]
    if at in phrases.compounds and min(lead[at], ahead[at]) >= (0 if phrases.drawn else _TELLING):
        yield phrases.texts[at]
    described, plain = np.concatenate([phrases.categories, *phrases.senses]), phrases.everyday
    things = np.setdiff1d(phrases.specific, phrases.compounds)
    if phrases.drawn:  # to the model, any icon is also a "device" or a "solution", so the dictionary comes first
        plain = np.concatenate([things[:0], *phrases.senses])
        described = np.union1d(things, plain)
    elif meaning_scores(phrases, profile[None]).argmax() >= len(phrases.senses) + len(phrases.categories):
        described = things
    bonus = _PLAINER * np.isin(described, plain)
    yield f"{phrases.texts[0]} ({phrases.texts[described[(profile[described] + bonus).argmax()]]})"


def look_names(phrases: Phrases, profile: Floats, others: Floats) -> Iterator[str]:
    """Names that set pictures apart from others of the same meaning, the best first.

    Parameters
    ----------
    phrases : Phrases
    profile : array of shape (phrases,)
    others : array of shape (n, phrases)
    """
    words = _best_first(
        profile, np.union1d(np.r_[phrases.colours, phrases.compounds], phrases.nouns[phrases.nouns > 0])
    )
    telling = 2 * profile - (others.max(axis=0) if len(others) else 0)
    for at in (*_best_first(telling, words[:_SHORTLIST]), *words[_SHORTLIST:]):
        yield (
            phrases.texts[at]
            if at in phrases.colours or at in phrases.compounds
            else f"{phrases.texts[0]} ({phrases.texts[at]})"
        )


def _best_first(scores: Floats, places: Iterable[int]) -> list[int]:
    return sorted(places, key=lambda at: -scores[at])
