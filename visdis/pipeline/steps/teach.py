"""Teach: the pictures that the user kept, moved or dropped correct the classifier for their like."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from visdis.corpus.features import FeatureStore
from visdis.corpus.text import spread
from visdis.model import teach
from visdis.model.matches import QueryStatus
from visdis.pipeline.steps.clean import predict
from visdis.types import Classifier, Edit, Picture, QueryAnalysis, Request, Selection


def answers_of(request: Request, placed: Mapping[str, str | None]) -> dict[str, str | None]:
    """Return, by picture id, the sense that a correction puts it in, or None if one drops it."""
    answers = {}
    for correction in request.edits(Edit.PLACE, Edit.DROP_PICTURE, Edit.GATHER):
        for id in correction.pictures:
            if id in placed:
                answers[id] = placed[id]
    return answers


def taught(
    features: FeatureStore,
    analysis: QueryAnalysis,
    classifier: Classifier,
    selection: Selection,
    request: Request,
    tests: Sequence[Picture] = (),
) -> Classifier:
    """Return the classifier with a head that has learned from the answers, but for those on copies of `tests`."""
    index = analysis.index
    test_rows = {index.row.get(picture.id) for picture in tests}
    choices = (*classifier.senses, None)
    answer_by_row = {}
    for id, sense in answers_of(request, selection.placed).items():
        if id in index.row and index.row[id] not in test_rows and sense in choices:
            answer_by_row[index.row[id]] = choices.index(sense)
    if not answer_by_row:
        return classifier
    answered_ids = index.ids(np.array(list(answer_by_row)))
    # Dropping a sense answers for all its results, so moving one of them does not bring the others back.
    for outcome in selection.outcomes:
        if outcome.status == QueryStatus.DROPPED:
            for row in set(spread(index.rows(outcome.query.results))) - test_rows:
                answer_by_row.setdefault(row, choices.index(None))

    at_hand = chain(analysis.results, *(query.pictures for query in analysis.top))
    rows = np.union1d(list(answer_by_row), spread(index.rows(at_hand)))
    ids, siglip = index.ids(rows), None
    if analysis.siglip and classifier.uses_siglip:
        answered = features.siglip_embeddings(answered_ids, optional=True)
        analysis = replace(analysis, siglip=replace(analysis.siglip, pictures=analysis.siglip.pictures | answered))
        assert analysis.siglip
        siglip = analysis.siglip.of(ids)
    vectors = classifier.vectors_to_teach(analysis.corpus.visual[rows], siglip)
    predictions = predict(features, analysis, classifier, (index.pictures[row] for row in rows))
    probabilities = np.array([predictions[id].scores for id in ids])
    targets = np.array([answer_by_row.get(row, teach.UNANSWERED) for row in rows])
    is_embedded = ~np.isnan(vectors[:, 0])
    choice_by_row = {row: choices[answer] for row, answer in answer_by_row.items()}
    moves = _moves(analysis, selection, choice_by_row)
    moves_by_sense = np.array([moves[sense] for sense in classifier.senses])
    head = teach.fit_head(vectors[is_embedded], probabilities[is_embedded], targets[is_embedded], moves_by_sense)
    by_class = np.vstack([head, np.zeros_like(head[:1])])[classifier.owners]  # a class with no sense gains nothing
    return replace(classifier, weights={**classifier.weights, "taught": by_class})


def _moves(analysis: QueryAnalysis, selection: Selection, choices: Mapping[int, str | None]) -> Counter[str]:
    """Return, by sense, how many of its results the user moved to another sense that they did not make themselves."""
    found = {bag.name for bag in selection.bags if not bag.is_users}
    moves: Counter[str] = Counter()
    for outcome in selection.outcomes:
        if outcome.sense:
            others = found - {outcome.sense}
            rows = analysis.index.rows(outcome.query.results)
            moves[outcome.sense] += sum(choices.get(row) in others for row in rows)
    return moves
