"""Senses without a query: coherent groups of the keyword's results that no selected query explains."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from visdis.method.arrays import Floats, Rows
from visdis.method.similarity import affinity, centre, claims

FEWEST = 8  # results: a smaller group is as likely to be chance
CAUTION = 3  # no query vouches for a group, so it must hold this many times a sense's least share
_APART = 0.9  # a group's centre must be less like any sense's than this share of how like its own members it is
_FEWEST_JUNK_QUERIES = 3  # junk queries: one or two may be a real sense with poor results
_SEEDS = 12
_NEIGHBOURS = 10


def find_groups(
    vectors: Floats, results: Rows, bags: Sequence[Rows], threshold: float, least: float, junk: Sequence[Rows] = ()
) -> list[Rows]:
    """Bags of results, the best first.

    `least` is how many results a sense with a query must hold. `junk` holds the bags of the scattered queries.
    """
    groups: list[Rows] = []
    least = max(CAUTION * least, FEWEST)
    while True:
        known = [*bags, *groups]
        rivals = np.array([affinity(vectors, bag) for bag in known]).reshape(len(known), len(vectors))
        bar = rivals.max(axis=0, initial=threshold)  # what a new centre must beat to claim a picture
        free = np.setdiff1d(results, np.concatenate([results[:0], *known]))
        grown = (_grow(vectors, free, bar, seed) for seed in _seeds(vectors, free, bar))
        found = [g for g in grown if len(g) >= least and _is_new(vectors, results, known, rivals, g, threshold)]
        found = [g for g in found if not _is_generic(affinity(vectors, g) > bar, results, junk)]
        if not found:
            return groups
        groups.append(max(found, key=lambda group: (affinity(vectors, group) - bar)[group].sum()))


def _seeds(vectors: Floats, free: Rows, bar: Floats) -> list[Rows]:
    """Neighbourhoods that would gain most from a centre of their own, none overlapping an earlier one's middle."""
    if len(free) < FEWEST:
        return []
    cosines = vectors[free] @ vectors[free].T
    near = np.argsort(-cosines, axis=1)[:, :_NEIGHBOURS]
    gains = (np.take_along_axis(cosines, near, axis=1) - bar[free][near]).sum(axis=1)
    seeds: list[Rows] = []
    taken: set[int] = set()
    for middle in np.argsort(-gains):
        if middle not in taken and len(seeds) < _SEEDS:
            seeds.append(free[near[middle]])
            taken.update(near[middle])
    return seeds


def _grow(vectors: Floats, free: Rows, bar: Floats, group: Rows) -> Rows:
    """k-means with every other centre held still."""
    for _ in range(5):
        if len(group):
            group = free[(affinity(vectors, group, core=1) > bar)[free]]
    return group


def _is_generic(claimed: NDArray[np.bool_], results: Rows, junk: Sequence[Rows]) -> bool:
    """What most junk queries return more often than the keyword does is no sense, however coherent."""
    samples = [rows for bag in junk if len(rows := np.setdiff1d(bag, results)) >= FEWEST]
    shares = [claimed[rows].mean() for rows in samples]
    return len(shares) >= _FEWEST_JUNK_QUERIES and bool(np.median(shares) > claimed[results].mean())


def _is_new(
    vectors: Floats, results: Rows, known: Sequence[Rows], rivals: Floats, group: Rows, threshold: float
) -> bool:
    """A mere part of a sense draws as much from that sense's bag as from its results. A new sense spares the bag."""
    middle, members = centre(vectors[group])
    if any(middle @ centre(vectors[bag])[0] >= _APART * np.median(members) for bag in known):
        return False
    before = claims(rivals, threshold)
    moved = claims(np.vstack([rivals, affinity(vectors, group)]), threshold) == len(known)
    expected = 0.0
    for sense, bag in enumerate(known):
        if len(own := bag[before[bag] == sense]):
            expected += moved[own].mean() * (before[results] == sense).sum()
    return bool(expected < moved[results].sum() / 3)
