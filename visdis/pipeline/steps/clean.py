"""Clean: train DMIL, the deep multiple-instance learner, and keep each picture of a bag or drop it with a reason."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from visdis.corpus.copies import best_of_copies
from visdis.corpus.features import FeatureStore
from visdis.corpus.loader import PictureLoader
from visdis.corpus.text import spread
from visdis.model import dmil, localise, unwanted
from visdis.model.arrays import Arrays, Floats
from visdis.model.clean import describe
from visdis.model.localise import WHOLE
from visdis.model.matches import MIN_RESULTS_PER_SENSE
from visdis.model.nouns import plain_nouns
from visdis.params import Params
from visdis.pipeline.steps.localise import read_stored
from visdis.pipeline.steps.training_set import TrainingSet
from visdis.store.memo import remembered, step_key
from visdis.types import Bag, Classifier, Index, Member, Picture, Prediction, QueryAnalysis, Result, Sense

KEPT_BY_USER = "you kept it"
DROPPED_BY_USER = "you dropped it"
_CHUNK = 1000  # pictures whose feature maps are in memory at once
_DECODED = 32  # pictures whose pixels are


def train_dmil(features: FeatureStore, examples: TrainingSet, sgn: Floats, params: Params) -> Arrays:
    """DMIL's weights and loss curve, learned from the instances that SGN finds."""
    settings, analysis = params.pick("pooling", "rate", "epochs", "seed"), examples.analysis

    def fit() -> Arrays:
        features.progress("Cleaning: training DMIL", 0, 1)
        patches = features.with_maps(examples.ids)[1]
        instances = localise.instances(examples.vectors, patches, patches.maps(sgn), params.instance)
        return dict(zip(("dmil", "curve"), dmil.fit(instances, examples.senses, **settings), strict=True))

    key = examples.key("clean", analysis.common, sgn, params.instance, settings)
    return remembered(features.store, analysis.snapshot.id, key, fit)


def predict(
    features: FeatureStore,
    analysis: QueryAnalysis,
    classifier: Classifier | None,
    pictures: Iterable[Picture],
    *,
    new: bool = False,
) -> dict[str, Prediction]:
    """By picture id. The measurements are stored and the decisions are not, so strictness costs nothing to move.

    The image-text model sees every `new` picture, as an exported classifier would have it do, and all pictures
    if anything is ruled out.
    """
    distinct = list({picture.id: picture for picture in pictures}.values())
    if classifier is None or not distinct:
        return {picture.id: Prediction(picture, None, None, 0.0, None) for picture in distinct}

    def measure() -> Arrays:
        parts, chunk = [], _DECODED if classifier.networks else _CHUNK
        for start in range(0, len(distinct), chunk):
            features.progress("Cleaning: sorting the pictures", start, len(distinct))
            parts.append(classifier.measure(read_stored(features, classifier, distinct[start : start + chunk])[1]))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    heads = {name: array for name, array in classifier.weights.items() if name in ("common", "sgn", "dmil")}
    weights = [*sorted(heads.items()), classifier.networks and classifier.networks.name]
    key = step_key(
        "predict", analysis.model, weights, classifier.params.instance, classifier.cut, [p.id for p in distinct]
    )
    measured = remembered(features.store, analysis.snapshot.id, key, measure)
    ids, meanings = [picture.id for picture in distinct], analysis.siglip
    vectors = features.vectors(ids)
    whole = np.array([vectors[id][0] for id in ids])
    if not (meanings and classifier.uses_meaning):
        return dict(zip(ids, classifier.decide(distinct, whole, measured), strict=True))
    seen = (
        replace(meanings, pictures=features.siglip_embeddings(ids))
        if new or analysis.unwanted or meanings.words
        else meanings
    )
    predictions = dict(zip(ids, classifier.decide(distinct, whole, measured, seen.of(ids)), strict=True))
    refused = [id for id in ids if id in seen.pictures and not predictions[id].sense]
    nouns = zip(refused, plain_nouns(seen.phrases, seen.of(refused)), strict=True)
    return predictions | {id: replace(predictions[id], shows=noun) for id, noun in nouns}


def in_order(predictions: Mapping[str, Prediction], pictures: Iterable[Picture]) -> list[Prediction]:
    """Return each picture's prediction. Files with the same bytes share an id, and each keeps its own hit."""
    return [replace(predictions[picture.id], picture=picture) for picture in pictures]


def describe_classes(examples: TrainingSet, ruled_out: Sequence[Sequence[Picture]], params: Params) -> Arrays:
    """What the classifier needs to say whether a picture belongs."""
    analysis = examples.analysis
    meanings = analysis.siglip if params.meaning == "on" else None
    vectors, phrases = (meanings.of(examples.ids), meanings.phrases) if meanings else (None, None)
    described = describe(examples.vectors, vectors, examples.classes, examples.exemplars, phrases)
    if ruled_out:
        given = [spread(analysis.index.rows(some)) for some in ruled_out]
        things = [meanings.of(analysis.index.ids(rows)) if meanings else analysis.corpus.visual[rows] for rows in given]
        own = examples.vectors if vectors is None else vectors
        described["separators"] = unwanted.learn(things, [own[places] for places in examples.exemplars])
    return described | (meanings.words if meanings else {})


def clean(
    loader: PictureLoader,
    bags: Sequence[Bag],
    predictions: Mapping[str, Prediction],
    index: Index,
    placed: Mapping[str, str | None],
) -> tuple[Sense, ...]:
    """Keep or drop each picture of each bag. `predictions` and `placed` (the user's word) are by picture id."""
    row = index.row
    allowed = [picture for bag in bags for picture in bag.pictures if not predictions[picture.id].barred]
    best = best_of_copies(loader, allowed, index)
    # A picture that the user placed speaks for its near duplicates too.
    chosen = {row[id]: id for id in placed if id in row}
    kept: dict[int, Picture] = {}
    senses = []
    for place, bag in enumerate(bags):
        members = []
        for picture in bag.pictures:
            prediction, at = predictions[picture.id], row[picture.id]
            if at in kept and (not _fault(prediction, bag) or at in chosen):
                fault = _duplicate_of(kept[at])
            elif at in chosen:
                fault = _users_fault(placed[chosen[at]], bag)
            else:
                fault = _fault(prediction, bag)
            if not fault:
                kept[at] = best.get(at, picture)
            reason = fault or (KEPT_BY_USER if at in chosen else "")
            is_set_aside = prediction.sense == bag.name and bool(prediction.barred or at in chosen)
            member = Member(picture, not fault, reason, prediction.scores[place], prediction.box or WHOLE, is_set_aside)
            if member.kept and kept[at].id != picture.id:  # a better copy takes its place
                better = kept[at]
                members.append(replace(member, picture=better, box=predictions[better.id].box or WHOLE))
                member = replace(member, kept=False, reason=_duplicate_of(better))
            members.append(member)
        # Such a copy may have a place of its own in this bag, and is listed once.
        staying = {member.picture.hit.location for member in members if member.kept}
        members = [member for member in members if member.kept or member.picture.hit.location not in staying]
        members.sort(key=lambda member: -member.score)
        senses.append(Sense(bag.id, bag.name, bag.aliases, tuple(members)))
    return tuple(senses)


def weakest_bags(result: Result) -> frozenset[str]:
    """Return the ids of the smaller half of the bags that keep too few pictures to be a sense.

    Synonyms share one sense's pictures out, so the larger half may have enough once the others have gone. Pictures
    that the user or a filter took out still count, as they do show the sense.
    """
    sizes = {}
    for bag, sense in zip(result.selection.bags, result.senses, strict=True):
        kept = sum(member.shows_sense for member in sense.members)
        if kept < MIN_RESULTS_PER_SENSE and not bag.is_users:
            sizes[bag.id] = kept, len(bag.pictures)
    smallest_first = sorted(sizes, key=sizes.__getitem__)
    return frozenset(smallest_first[: (len(sizes) + 1) // 2])


def _duplicate_of(picture: Picture) -> str:
    return f"duplicate of {picture.hit.file}"


def _users_fault(home: str | None, bag: Bag) -> str:
    if home is None:
        return DROPPED_BY_USER
    return "" if home == bag.name else f"you moved it to {home}"


def _fault(prediction: Prediction, bag: Bag) -> str:
    if prediction.barred:
        return prediction.barred
    if prediction.sense is None:
        other = prediction.shows and prediction.shows not in re.findall(r"\w+", bag.name)
        return f"seems to show something else: {prediction.shows}" if other else "unlike every sense"
    return "" if prediction.sense == bag.name else f"looks like {prediction.sense}"
