"""Converts corrections of format 1, of a store or a pack, which name a sense by its name of that time.

Finding that sense takes an analysis. So the anchors are stored after the first run in which they find their senses,
and are read with the corrections from then on.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components

from visdis.model.distinguish import PAPER_ALPHA
from visdis.model.similarity import affinity
from visdis.pipeline.corrections.replay import anchor_of
from visdis.sources.base import PictureSource
from visdis.sources.queries.english import singular, words
from visdis.store import Store
from visdis.store.memo import recalled_json, remembered_json, step_key
from visdis.types import Anchor, Correction, Picture, Query, QueryAnalysis, Result

_MIN_SHARE_OF_CAPTIONS = 0.4  # that had to hold the word which named a group


def with_anchors(analysis: QueryAnalysis, correction: Correction) -> Correction:
    """Return a correction in today's form. One that has anchors, or that needs none, stays as it is."""
    if not _lacks_anchors(correction):
        return correction
    return replace(correction, anchors=tuple(_anchor_for(analysis, name) for name in correction.senses))


def source_corrections(store: Store, source: PictureSource, keyword: str) -> list[Correction]:
    """Return the corrections that come with a source, with the anchors that have been stored for them."""
    corrections = source.starting_request(keyword).corrections
    anchors = {}
    for name in _sense_names(filter(_lacks_anchors, corrections)):
        fields = recalled_json(store, _anchor_key(source, keyword, name))
        if fields:
            anchors[name] = Anchor(*map(tuple, fields))

    converted = []
    for correction in corrections:
        if _lacks_anchors(correction) and anchors.keys() >= set(correction.senses):
            correction = replace(correction, anchors=tuple(anchors[name] for name in correction.senses))
        converted.append(correction)
    return converted


def store_anchors(store: Store, source: PictureSource, result: Result) -> None:
    """Store the anchors of the old corrections that applied in this result, so that no later run converts them."""
    request, analysis = result.request, result.analysis
    if request.snapshot is not None:  # an earlier search may have other groups than the one that was corrected
        return
    applied = [request.corrections[position] for position in result.selection.applied]
    old = list(filter(_lacks_anchors, applied))
    users_own = [with_anchors(analysis, correction) for correction in old if correction.id]
    if users_own:
        store.history.set_anchors(users_own)

    # A source's file never changes, so the anchors of its corrections are stored apart from them, by the sense's name.
    sources_own = [correction for correction in old if not correction.id]
    for name in _sense_names(sources_own):
        key = _anchor_key(source, request.keyword, name)
        remembered_json(store, analysis.snapshot.id, key, partial(astuple, _anchor_for(analysis, name)))


def _sense_names(corrections: Iterable[Correction]) -> set[str]:
    names: set[str] = set()
    for correction in corrections:
        names.update(correction.senses)
    return names


def _lacks_anchors(correction: Correction) -> bool:
    return bool(correction.senses) and not correction.anchors


def _anchor_key(source: PictureSource, keyword: str, name: str) -> str:
    return step_key("anchor", source.name, source.version(), keyword, name)


def _anchor_for(analysis: QueryAnalysis, name: str) -> Anchor:
    """Return the anchor of a sense that format 1 named by a query, or as it named a group.

    A group was "bike (bicycle)" after a word of its captions, or else "jaguar", "jaguar 2" and so on, the group that
    stood out most from the other pictures first.
    """
    parsed = re.fullmatch(rf"{re.escape(analysis.snapshot.keyword)}(?: \((.+)\))?(?: (\d+))?", name)
    if not parsed or any(query.text == name and query.found for query in analysis.top):
        return Anchor((name,))
    caption_word = parsed[1]
    number = max(int(parsed[2] or 1), 1)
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
    pictures: list[Picture] = []
    for query in queries:
        pictures += query.results
    if not pictures:
        return 0
    if caption_word:
        captions = [map(singular, words(picture.hit.title)) for picture in pictures]
        share = float(np.mean([caption_word in caption for caption in captions]))
        return share if share >= _MIN_SHARE_OF_CAPTIONS else 0
    rows, corpus = analysis.index.rows(pictures), analysis.corpus
    if any(not query.in_entry and 2 * len(query.found) > len(rows) for query in queries):
        return 0  # that release would have named the sense by this query
    margins = affinity(corpus.visual, rows)[rows] - corpus.threshold
    return float(margins.clip(min=0).sum())
