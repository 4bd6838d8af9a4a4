"""Outliers and "none of these". A softmax must pick a sense, so distance has to say when none fits."""

from collections.abc import Sequence

import numpy as np

from visdis.method.arrays import Floats, Rows
from visdis.method.localise import peaks
from visdis.method.similarity import TYPICAL, centre

_LOOSEST = 0.25  # the least cosine to count as typical, for bags too small or too scattered to tell


def fit_centres(vectors: Floats, bags: Sequence[Rows]) -> Floats:
    """Each sense's robust centre (senses, d), scaled so that a typical member scores 1 against it."""
    centres = (centre(vectors[bag]) for bag in bags)
    return np.stack([middle / np.quantile(cosines, TYPICAL).clip(_LOOSEST) for middle, cosines in centres])


def closeness(vectors: Floats, centres: Floats) -> Floats:
    """(n, senses): 0 for an unrelated picture and 1 for a typical member, in tight and loose senses alike."""
    return vectors @ centres.T


def score(closeness: Floats, maps: Floats) -> Floats:
    """Closeness and SGN's peak in equal parts, for maps (n, senses, side, side) on which a typical member peaks at 1.

    Closeness alone is swayed by the scene and the style. The peak asks whether the object itself is there.
    """
    return (closeness + peaks(maps.reshape(*closeness.shape, -1))) / 2
