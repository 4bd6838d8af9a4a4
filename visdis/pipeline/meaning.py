"""Shows the image-text model a bounded number of pictures, and groups the keyword's results by what they mean."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from visdis.method import discover, match
from visdis.method.arrays import Floats, Rows
from visdis.method.meaning import for_drawings, mostly_drawn, with_queries
from visdis.method.names import look_names, sense_names
from visdis.method.select import is_coherent
from visdis.method.similarity import affinity, membership
from visdis.pipeline.context import RunContext
from visdis.pipeline.match import Matching
from visdis.pipeline.memo import remembered_json, step_key
from visdis.sources.queries.vocabulary import phrases_for, reads_as_a_name
from visdis.types import Index, Meanings, Picture, Query, QueryAnalysis

GROUPS = "the results' meaning"  # the origin of such a candidate
# The model costs three times the default backbone a picture, so these keep it under a fifth of a run at full scale.
_MOST_RESULTS, _MOST_PICTURES = 200, 260


# The words' vectors take 10 MB, so the analyses of one keyword share them.
_shared: WeakValueDictionary[Hashable, Floats] = WeakValueDictionary()


def read_meanings(context: RunContext, index: Index, results: Sequence[Picture], queries: Sequence[Query]) -> Meanings:
    """Scores results from all over the ranking. Which ones does not depend on any slider."""
    rows = index.rows(results)
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_RESULTS)).round().astype(int)]
    phrases, pictures = phrases_for(context.request.keyword), context.meaning.pictures(index.ids(rows))
    names = {query.text for query in queries if not query.scarce and reads_as_a_name(query.text)}
    phrases = with_queries(phrases, sorted(names | {query.text for query in queries if query.pictures}), names)
    words = context.meaning.phrases(phrases.texts)
    scores = np.stack([pictures[id] for id in index.ids(rows)]) @ words.T
    phrases = for_drawings(phrases) if mostly_drawn(phrases, scores) else phrases
    return Meanings(phrases, _shared.setdefault((context.encoder().key, phrases.texts), words), pictures, rows, scores)


class Group(NamedTuple):
    """One look of one meaning among the results."""

    query: Query
    evidence: Rows  # the rows of `Meanings.scores` of the whole meaning
    named: bool  # whether the keyword names it


def find_groups(
    context: RunContext,
    meanings: Meanings,
    index: Index,
    vectors: Floats,
    results: Sequence[Picture],
    matching: Matching,
) -> list[Group]:
    """Candidates that no text offers: each is answered by the keyword's own results. The N largest go on."""
    phrases, scores, seen, params = meanings.phrases, meanings.scores, meanings.results, context.request.params
    # A result that the model did not see goes with the nearest that it did.
    cosines = vectors[[index.row[picture.id] for picture in results]] @ vectors[seen].T
    nearest = np.where(cosines.max(axis=1) >= matching.threshold, cosines.argmax(axis=1), -1)
    taken = {query.text for query in matching.queries}
    found = []
    offered = [sorted(phrases.texts[at] for at in some) for some in (phrases.specific, phrases.related)]
    key = step_key("discover", vectors[seen], np.stack([meanings.pictures[id] for id in index.ids(seen)]), offered)
    stored = remembered_json(
        context.store,
        context.snapshot.id,
        key,
        lambda: [rows.tolist() for rows in discover.group_by_meaning(phrases, scores, vectors[seen])],
    )
    groups = [np.array(rows) for rows in stored]
    profiles = np.array([scores[rows].mean(axis=0) for rows in groups])
    for number, (rows, profile) in enumerate(zip(groups, profiles, strict=True)):
        looks = discover.split_into_looks(vectors[seen], rows)
        for look in looks:
            names = look_names(
                phrases, scores[look].mean(axis=0), scores[looks[0]].mean(axis=0)[None] * (look is not looks[0])
            )
            names = chain(
                sense_names(phrases, profile, np.delete(profiles, number, 0), {}) if look is looks[0] else (), names
            )
            taken.add(name := next(name for name in names if name not in taken))
            pictures = tuple(
                replace(p, query=phrases.texts[0]) for p, at in zip(results, nearest, strict=True) if at in look
            )
            own = index.rows(pictures)
            probes = own[np.argsort(-affinity(vectors, own)[own], kind="stable")[: params.probes]]
            theta = int(match.matches(vectors, probes, index.rows(results), matching.threshold).sum())
            query = Query(name, (GROUPS,), theta, tuple(index.pictures[row] for row in probes), pictures, group=number)
            found.append(Group(query, rows, discover.can_name(phrases, scores[rows], len(rows) / len(seen))))
    # Every meaning's main look comes before any second look, so that a small N costs looks before it costs senses.
    mains = {group.query.group: group for group in reversed(found)}
    return sorted(found, key=lambda group: group is not mains[group.query.group])[: params.top_n]


def results_like(meanings: Meanings, vectors: Floats, bag: Rows, threshold: float) -> Rows:
    """The rows of `meanings.scores` that stand for a bag: its own, or else those that could be."""
    if len(own := np.flatnonzero(np.isin(meanings.results, bag))) >= max(
        match.FEWEST, min(len(bag), len(meanings.results)) / 4
    ):
        return own
    closeness = affinity(vectors, bag)
    close = closeness[meanings.results] >= membership(closeness[bag], threshold)
    return np.argsort(-closeness[meanings.results], kind="stable")[: max(match.FEWEST, close.sum())]


def see_the_doubtful(context: RunContext, analysis: QueryAnalysis) -> QueryAnalysis:
    """Spends what is left on the pictures that cleaning is likeliest to drop. Labelled ones are all seen."""
    meanings, index, evidence, labels = analysis.meanings, analysis.index, analysis.evidence, analysis.labels
    if not meanings:
        return analysis
    usable = [
        place for place, bag in enumerate(evidence.bags) if evidence.theta[place] and is_coherent(evidence, place)
    ]
    rows = np.setdiff1d(
        np.concatenate([evidence.results, *(evidence.bags[place] for place in usable)]), meanings.results
    )
    closeness = evidence.affinities[usable].max(axis=0, initial=0)[rows]
    rows = rows[np.argsort(closeness, kind="stable")[: min(_MOST_PICTURES - len(meanings.results), len(rows) // 2)]]
    seen = context.meaning.pictures([*index.ids(rows), *(picture.id for picture, _ in labels)], optional=True)
    return replace(analysis, meanings=replace(meanings, pictures=meanings.pictures | seen))
