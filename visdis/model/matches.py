"""The types that matching returns: `Match`, and the `QueryStatus` that a candidate ends with."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from visdis.model.arrays import Rows

MIN_RESULTS_PER_SENSE = 3
MIN_PICTURES_PER_QUERY = 3  # that a source must return: with fewer, no SVM could be trained and tested


class QueryStatus(StrEnum):
    """What became of a candidate. These strings are published in the JSON."""

    SENSE = "sense"
    ALIAS = "alias"  # it lost to a similar query, whose sense takes in its pictures
    SYNONYM = "synonym"  # the same, but the pictures that the source returned for it are not used
    MIXED = "mixed"  # the source's pictures for it mostly show something other than the results that it matches
    RARE = "rare"  # it matches too small a share of the results
    UNSELECTED = "unselected"  # the objective is higher without it
    EMPTY = "empty"  # it was selected, but cleaning left it too few pictures
    DROPPED = "dropped"  # by the user
    REPLACED = "replaced"  # the senses that the user added took its results
    BEYOND_N = "beyond N"  # N other candidates have a higher θ
    UNRELATED = "unrelated"  # the results that it matches do not show the keyword
    UNMATCHED = "unmatched"  # it matches too few results to be compared
    FEW = "few pictures"  # the source has too few pictures for it


def no_rows() -> Rows:
    """Return an empty array of indices."""
    return np.zeros(0, np.intp)


@dataclass(frozen=True, eq=False)
class Match:
    """One candidate after matching: a text query, a group of results, or a sense that the user added.

    `matched` holds positions in the corpus's sample. `probes`, `won` and `found` hold rows.
    """

    query: int | None  # its index in `Corpus.queries`, or None for a group of results or an added sense
    theta: int
    probes: Rows  # its top I(tq) pictures
    matched: Rows = field(default_factory=no_rows)  # the results that θ counts
    won: Rows = field(default_factory=no_rows)  # those of them that no other candidate fits better
    found: Rows = field(default_factory=no_rows)  # what the source returned for it
    on_topic_probability: float = 1.0  # the mean probability that a matched result is not junk
    exclusion: QueryStatus | None = None  # why it cannot be compared with the others, whatever N is
    added: int | None = None  # its index in `Corpus.added`. Such a match can also win pictures that are no results
