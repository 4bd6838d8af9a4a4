"""Converts corrections of store format 1, which name a sense by its name of that time and have no anchors.

Finding that sense takes an analysis. So the anchors are stored after the first run in which they find their senses.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from visdis.model.distinguish import PAPER_ALPHA
from visdis.model.similarity import affinity
from visdis.pipeline.corrections.replay import anchor_of
from visdis.sources.queries.english import singular, words
from visdis.store.history import History
from visdis.types import Anchor, Correction, Query, QueryAnalysis, Result

_MIN_SHARE_OF_CAPTIONS = 0.4  # that had to hold the word which named a group


def with_anchors(analysis: QueryAnalysis, correction: Correction) -> Correction:
    """Return a correction in today's form. One that has anchors, or that needs none, stays as it is."""
    if correction.anchors or not correction.senses:
        return correction
    return replace(correction, anchors=tuple(_anchor_for(analysis, name) for name in correction.senses))


def store_anchors(history: History, result: Result) -> None:
    """Store the anchors of the old corrections that applied in this result, so that no later run converts them."""
    if result.request.snapshot is not None:  # an earlier search may have other groups than the one that was corrected
        return
    converted = []
    for position, correction in enumerate(result.request.corrections):
        is_stored = correction.id != 0  # a pack's are not, and its file never changes
        if is_stored and correction.senses and not correction.anchors and position in result.selection.applied:
            converted.append(with_anchors(result.analysis, correction))
    if converted:
        history.set_anchors(converted)


def _anchor_for(analysis: QueryAnalysis, name: str) -> Anchor:
    """Return the anchor of a sense that format 1 named by a query, or as it named a group.

    A group was "bike (bicycle)" after a word of its captions, or else "jaguar", "jaguar 2" and so on, the group that
    stood out most from the other pictures first.
    """
    parsed = re.fullmatch(rf"{re.escape(analysis.snapshot.keyword)}(?: \((.+)\))?(?: (\d+))?", name)
    if not parsed or any(query.text == name and query.found for query in analysis.top):
        return Anchor((name,))
    caption_word, number = parsed[1], max(int(parsed[2] or 1), 1)
    count, labels = connected_components(analysis.evidence.rho < PAPER_ALPHA, directed=False)
    strengths = {}
    for label in range(count):
        queries = [analysis.top[index] for index in np.flatnonzero(labels == label)]
        strength = _strength(analysis, queries, caption_word)
        if strength:
            strengths[tuple(query.text for query in queries)] = strength
    ranked = sorted(strengths, key=strengths.__getitem__, reverse=True)
    if number > len(ranked):
        return Anchor(())
    return anchor_of(analysis, ranked[number - 1], ())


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
