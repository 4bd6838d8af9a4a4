"""Which pictures of a labelled set belong to another class, or to none. A class is one or more senses."""

from dataclasses import dataclass

from visdis.method import clean
from visdis.method.arrays import Floats, Mask, Rows

FEWEST = 5  # pictures of a class, to say what it looks like
_TRUST = 1.0  # log odds for a picture's label, which is right more often than a search result is


@dataclass(frozen=True)
class Verdicts:
    """Each has shape (n,)."""

    own: Rows  # the best sense of its class
    other: Rows  # and of any other
    score: Floats  # the chance that it belongs to its class
    mislabelled: Mask
    outlier: Mask
    sureness: Floats


def judge(odds: Floats, labels: Rows, owners: Rows) -> Verdicts:
    """A picture that is likelier not to be of its class is mislabelled, or an outlier if no class is likelier still.

    Parameters
    ----------
    odds : array of shape (n, senses)
        From `clean.log_odds`.
    labels : integer array of shape (n,)
    owners : integer array of shape (senses,)
        Each sense's label.
    """
    own = labels[:, None] == owners
    chances = clean.probabilities(odds + _TRUST * own)
    mine, others = chances * own, chances * ~own
    score, wrong = mine.sum(axis=1), mine.sum(axis=1) < 0.5
    mislabelled = wrong & (others.max(axis=1) > 1 - chances.sum(axis=1))
    return Verdicts(mine.argmax(axis=1), others.argmax(axis=1), score, mislabelled, wrong & ~mislabelled, 1 - score)
