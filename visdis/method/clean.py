"""Outliers and "none of these". A softmax must pick a sense, so distance has to say when none fits."""

from collections.abc import Sequence

import numpy as np

from visdis.method.arrays import Floats, Rows
from visdis.method.localise import peaks
from visdis.method.meaning import Phrases
from visdis.method.similarity import TYPICAL, centre

_LOOSEST = 0.25  # the least cosine to count as typical, for bags too small or too scattered to tell
# These four were chosen on the recorded and COCO sets. There, nineteen in twenty true members have a misfit under 2 and
# under 7, and half of the unrelated pictures one over 8.
_NAMES = 5  # phrases that stand for a sense
_BEST_FIT = 1.1  # so that a perfect fit keeps a picture however unusual it looks
_MISFIT_SCALE = 12.0  # log odds that cost a whole unit of fit
_WEIGHT = 0.25  # of a misfit against DMIL's logits
DRAWN_GAIN = 2.0  # on misfits, which are half as large among drawings. Chosen on the sample


def fit_centres(vectors: Floats, bags: Sequence[Rows]) -> Floats:
    """Each sense's robust centre, scaled so that a typical member scores 1 against it.

    Parameters
    ----------
    vectors : array of shape (pictures, d), of unit length
    bags : sequence of arrays of rows

    Returns
    -------
    array of shape (senses, d)
    """
    centres = (centre(vectors[bag]) for bag in bags)
    return np.stack([middle / np.quantile(cosines, TYPICAL).clip(_LOOSEST) for middle, cosines in centres])


def closeness(vectors: Floats, centres: Floats) -> Floats:
    """0 for an unrelated picture and 1 for a typical member, in tight and loose senses alike.

    Parameters
    ----------
    vectors : array of shape (n, d), of unit length
    centres : array of shape (senses, d)

    Returns
    -------
    array of shape (n, senses)
    """
    return vectors @ centres.T


def score(closeness: Floats, maps: Floats) -> Floats:
    """Closeness and SGN's peak in equal parts.

    Closeness alone is swayed by the scene and the style. The peak asks whether the object itself is there.

    Parameters
    ----------
    closeness : array of shape (n, senses)
    maps : array of shape (n, senses, side, side)
        On which a typical member peaks at 1.

    Returns
    -------
    array of shape (n, senses)
    """
    return (closeness + peaks(maps.reshape(*closeness.shape, -1))) / 2


def telling_phrases(phrases: Phrases, profile: Floats) -> Rows:
    """The phrases that stand for a sense: those that fit its pictures best.

    "Icon" and "symbol" would fit any drawing, so there only what the keyword can name counts.

    Parameters
    ----------
    phrases : Phrases
    profile : array of shape (phrases,)

    Returns
    -------
    array of 5 places in `phrases.texts`
    """
    allowed = np.setdiff1d(np.arange(1, len(phrases.texts)), phrases.colours)
    if phrases.drawn:
        allowed = np.intersect1d(allowed, phrases.related) if len(phrases.related) > 1 else phrases.related
    return np.resize(allowed[np.argsort(-profile[allowed], kind="stable")[:_NAMES]], _NAMES)


def misfits(pictures: Floats, names: Floats, nouns: Floats) -> Floats:
    """By how many log odds the best of all nouns fits a picture better than the best of a sense's phrases.

    Parameters
    ----------
    pictures : array of shape (n, d)
    names : array of shape (senses, phrases, d)
    nouns : array of shape (nouns, d)

    Returns
    -------
    array of shape (n, senses)
    """
    own = np.tensordot(pictures, names.astype(np.float32), (1, 2)).max(axis=2)
    return np.maximum(own.max(axis=1), (pictures @ nouns.astype(np.float32).T).max(axis=1))[:, None] - own


def with_meaning(logits: Floats, scores: Floats, misfits: Floats) -> tuple[Floats, Floats]:
    """A picture that looks unusual but shows the sense gains, and one that shows something else loses.

    Parameters
    ----------
    logits, scores, misfits : arrays of shape (n, senses)
        A misfit is NaN where the picture's meaning is not known.

    Returns
    -------
    logits, scores : arrays of shape (n, senses)
    """
    fit = (_BEST_FIT - misfits / _MISFIT_SCALE).clip(min=0)
    return logits - _WEIGHT * np.nan_to_num(misfits), np.where(np.isnan(misfits), scores, (scores + fit) / 2)
