"""Chooses the next pictures to ask about: the least sure, the most informative, and those like the dropped ones."""

from collections.abc import Collection
from itertools import chain, zip_longest

import numpy as np

from visdis.model.similarity import affinity
from visdis.model.teach import most_informative
from visdis.types import Member, Prediction, Result

_MAX_INFORMATIVE = 12  # more than are asked about at once


def held_out(result: Result) -> list[str]:
    """Return the ids of the labelled pictures that are in no sense's bag, and of their copies."""
    row_by_id = result.analysis.index.row
    rows = {row_by_id[picture.id] for picture, _ in result.analysis.held_out}
    return [id for id, row in row_by_id.items() if row in rows]


def least_sure(result: Result) -> list[Prediction]:
    """Return the results that the user has not decided, the nearest to the strictness first, without copies."""
    row_by_id = result.analysis.index.row
    decided = {row_by_id.get(id) for id in (*result.selection.placed, *held_out(result))}
    undecided = {}
    for prediction in reversed(result.results):  # so that the first of a picture's copies stays
        row = row_by_id[prediction.picture.id]
        if row not in decided:
            undecided[row] = prediction
    strictness = result.request.params.strictness
    return sorted(undecided.values(), key=lambda prediction: abs(prediction.score - strictness))


def next_questions(result: Result) -> list[Prediction]:
    """Return the results to ask about: by turns the least sure, and one that stands for many with no answer.

    The least sure are the likeliest mistakes. The others find a whole group that is confidently in the wrong sense.
    """
    unsure = least_sure(result)
    turns = [unsure, _most_informative(result, unsure)]
    if len(result.selection.placed) % 2:  # so that it is also by turns if only the first is answered each time
        turns.reverse()
    in_turns = chain.from_iterable(zip_longest(*turns))
    return list(dict.fromkeys(filter(None, in_turns)))


def _most_informative(result: Result, undecided: Collection[Prediction]) -> list[Prediction]:
    """Return the few undecided results whose answers would teach most."""
    analysis, classifier = result.analysis, result.classifier
    if not classifier or not undecided:
        return []
    sample, row_by_id = analysis.corpus.sample, analysis.index.row
    siglip = analysis.corpus.sample_semantic if classifier.uses_siglip else None
    vectors = classifier.vectors_to_teach(analysis.corpus.visual[sample], siglip)
    scores_by_row = {row_by_id[prediction.picture.id]: prediction.scores for prediction in result.results}
    undecided_by_row = {row_by_id[prediction.picture.id]: prediction for prediction in undecided}
    answered = np.flatnonzero([row not in undecided_by_row for row in sample])
    scores = np.array([scores_by_row[row] for row in sample])
    positions = most_informative(vectors, scores, answered, _MAX_INFORMATIVE)
    return [undecided_by_row[sample[position]] for position in positions]


def likes_of(result: Result, dropped: Collection[str]) -> list[Member]:
    """Return the kept pictures that are more similar to a dropped one than to their own sense, by that margin."""
    index, corpus = result.analysis.index, result.analysis.corpus
    dropped_rows = [index.row[id] for id in dropped if id in index.row]
    if not dropped_rows:
        return []
    to_dropped = (corpus.visual @ corpus.visual[dropped_rows].T).max(axis=1)
    margins: dict[Member, float] = {}
    for sense in result.senses:
        kept = [member for member in sense.kept if member.picture.id in index.row]
        if not kept:
            continue
        to_own_sense = affinity(corpus.visual, index.rows(member.picture for member in kept))
        margin_by_row = to_dropped - np.maximum(to_own_sense, corpus.threshold)
        for member in kept:
            margin = margin_by_row[index.row[member.picture.id]]
            if margin > 0 and member.picture.id not in result.selection.placed:
                margins[member] = margin
    return sorted(margins, key=margins.__getitem__, reverse=True)
