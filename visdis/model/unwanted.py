"""What the user ruled out, by words or by pictures, and the chance that a picture is that and not its sense."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from visdis.model.arrays import Arrays, Floats
from visdis.model.similarity import unit
from visdis.model.svm import separator

_PRIOR = -0.3  # log odds. A picture that fits a sense is more often that sense than its unwanted neighbour


def learn(unwanted: Sequence[Floats], classes: Sequence[Floats]) -> Floats:
    """An SVM for each pair, which finds a leopard's small difference from a jaguar, where mere likeness does not.

    Parameters
    ----------
    unwanted, classes : sequences of arrays of shape (pictures, d)
        The examples of each thing that is ruled out, and of each class. Their meanings if there are any, else their
        looks. A row of NaN is left out.

    Returns
    -------
    array of shape (unwanted, classes, d + 1)
    """
    things, classes = ([unit(some[~np.isnan(some[:, 0])]) for some in sets] for sets in (unwanted, classes))
    never = np.r_[np.zeros(unwanted[0].shape[1]), -np.inf]
    return np.array(
        [[separator(thing, own) if len(thing) and len(own) else never for own in classes] for thing in things]
    )


def by_pictures(separators: Floats, vectors: Floats) -> Floats:
    """Shape (n, classes), for vectors (n, d) of the kind that `learn` had."""
    odds = np.tensordot(unit(vectors), separators[..., :-1], (1, 2)) + separators[..., -1]
    return np.asarray(np.nan_to_num(expit(odds.max(axis=1) + _PRIOR)))


def by_words(words: Arrays, meanings: Floats) -> Floats:
    """Shape (n, 1): whether the best of the "unwanted" phrases fits a picture, or the best of the "wanted"."""
    unwanted, wanted = ((meanings @ words[name].T).max(axis=1, keepdims=True) for name in ("unwanted", "wanted"))
    return np.asarray(np.nan_to_num(expit(unwanted - wanted + _PRIOR)))
