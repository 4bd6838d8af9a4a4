"""Finds the senses that corrections of store format 1 name, as those have no anchors."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from visdis.model.distinguish import DIFFERENT
from visdis.model.similarity import affinity
from visdis.sources.queries.english import singular, words
from visdis.types import Anchor, Correction, Edit, Query, QueryAnalysis

_MIN_SHARE_OF_CAPTIONS = 0.4  # that had to hold the word which named a group


def senses_named(correction: Correction) -> list[str]:
    target, value = correction.target, correction.value
    return {
        Edit.RENAME: [target],
        Edit.DROP_SENSE: [target],
        Edit.SPLIT: [target],
        Edit.MERGE: [target, value],
        Edit.PLACE: [value],
    }.get(correction.edit, [])


def recalled(analysis: QueryAnalysis, name: str) -> Anchor:
    """The anchor of a correction of store format 1, which names a sense by a query or as a group was named then.

    A group was "bike (bicycle)" after a word of its captions, or else "jaguar", "jaguar 2" and so on, the group that
    stood out most from the other pictures first.
    """
    parsed = re.fullmatch(rf"{re.escape(analysis.snapshot.keyword)}(?: \((.+)\))?(?: (\d+))?", name)
    if not parsed or any(query.text == name and query.found for query in analysis.top):
        return Anchor((name,))
    caption_word, number = parsed[1], max(int(parsed[2] or 1), 1)
    count, labels = connected_components(analysis.evidence.rho < DIFFERENT, directed=False)
    strengths = {}
    for label in range(count):
        queries = [analysis.top[index] for index in np.flatnonzero(labels == label)]
        if strength := _strength(analysis, queries, caption_word):
            strengths[tuple(query.text for query in queries)] = strength
    ranked = sorted(strengths, key=strengths.__getitem__, reverse=True)
    return Anchor(ranked[number - 1] if number <= len(ranked) else ())


def _strength(analysis: QueryAnalysis, queries: Sequence[Query], caption_word: str | None) -> float:
    """Return how well some queries' results fit the name of a group of store format 1, or 0 if they were no group."""
    pictures = [picture for query in queries for picture in query.results]
    if not pictures:
        return 0
    if caption_word:
        share = np.mean([caption_word in map(singular, words(picture.hit.title)) for picture in pictures])
        return float(share) if share >= _MIN_SHARE_OF_CAPTIONS else 0
    rows, corpus = analysis.index.rows(pictures), analysis.corpus
    if any(not query.in_entry and 2 * len(query.found) > len(rows) for query in queries):
        return 0  # that release would have named the sense by this query
    return float((affinity(corpus.visual, rows)[rows] - corpus.threshold).clip(min=0).sum())
