"""Shows the image-text model a bounded number of a keyword's pictures."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from weakref import WeakValueDictionary

import numpy as np

from visdis.model import clean
from visdis.model.arrays import Floats, Rows
from visdis.model.similarity import affinity, unit
from visdis.model.weights import fitted
from visdis.pipeline.support.features import FeatureStore
from visdis.sources.queries.vocabulary import mentions
from visdis.types import Index, Meanings, Picture, Query, QueryAnalysis

# The model costs three times the default backbone a picture, so these keep it under a fifth of a run at full scale.
_MOST_RESULTS, _MOST_PICTURES = 200, 260
_SURELY = 2.0  # log odds, or about nine in ten. A borrowed phrase counts as much as a caption's
# The app holds an analysis for each N and I(tq). They have the same scores, which are most of their size.
_scores: WeakValueDictionary[Hashable, Floats] = WeakValueDictionary()


def spread(rows: Rows, most: int = _MOST_RESULTS) -> Rows:
    """From all over the ranking. Which ones does not depend on any slider."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).round().astype(int)]


def read_meanings(
    features: FeatureStore,
    keyword: str,
    index: Index,
    vectors: Floats,
    results: Sequence[Picture],
    queries: Sequence[Query],
) -> Meanings:
    """A result whose caption says nothing borrows the text of the query whose top pictures it surely belongs with."""
    rows = spread(index.rows(results))
    pictures = features.meanings(index.ids(rows))
    phrases = features.vocabulary(keyword, (query.text for query in queries if not query.scarce))
    captions, own = [index.pictures[row].hit.title for row in rows], phrases.texts[: len(phrases.own)]
    said = mentions(captions, phrases)
    captioned = unit(said[:, said.any(axis=0)].astype(np.float32))
    if searched := [query for query in queries if query.theta and query.text in own]:
        probes = [index.rows(query.probes) for query in searched]
        odds = clean.log_odds(clean.describe(vectors, None, probes, probes, None), vectors[rows], None, fitted())
        silent = np.array([own[0] not in caption.lower() for caption in captions]) | (len(set(captions)) == 1)
        borrowed = (odds > _SURELY) & (odds == odds.max(axis=1, keepdims=True)) & silent[:, None]
        said[:, [own.index(query.text) for query in searched]] |= borrowed
    seen = np.stack([pictures[id] for id in index.ids(rows)])
    if (scores := _scores.get(key := (seen.tobytes(), phrases.own.tobytes(), np.packbits(said).tobytes()))) is None:
        scores = _scores[key] = phrases.scores(seen, said)
    return Meanings(phrases, pictures, rows, scores, captioned)


def see_the_doubtful(features: FeatureStore, analysis: QueryAnalysis) -> QueryAnalysis:
    """Spends what is left on the pictures that cleaning is likeliest to drop. Labelled ones are all seen."""
    meanings, index, evidence, labels = analysis.meanings, analysis.index, analysis.evidence, analysis.labels
    if not meanings:
        return analysis
    bags = [evidence.bags[place] for place in evidence.homes if evidence.coherent[place]]
    rows = np.setdiff1d(np.concatenate([evidence.results, *bags]), meanings.results)
    closeness = np.max([np.zeros(len(rows)), *(affinity(evidence.vectors, bag)[rows] for bag in bags)], axis=0)
    rows = rows[np.argsort(closeness, kind="stable")[: min(_MOST_PICTURES - len(meanings.results), len(rows) // 2)]]
    seen = features.meanings([*index.ids(rows), *(picture.id for picture, _ in labels)], optional=True)
    return replace(analysis, meanings=replace(meanings, pictures=meanings.pictures | seen))
