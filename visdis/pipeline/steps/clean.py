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
_PICTURES_PER_CHUNK = 1000  # bounds the feature maps that are in memory at once
_DECODED_PICTURES_PER_CHUNK = 32  # bounds the pixels, which fine-tuned networks read


def train_dmil(features: FeatureStore, examples: TrainingSet, sgn: Floats, params: Params) -> Arrays:
    """Return DMIL's weights and loss curve, learned from the instances that SGN finds."""
    settings = params.pick("pooling", "rate", "epochs", "seed")

    def fit() -> Arrays:
        features.progress("Cleaning: training DMIL", 0, 1)
        _, patches = features.with_maps(examples.ids)
        instances = localise.instances(examples.vectors, patches, patches.maps(sgn), params.instance)
        weights, curve = dmil.fit(instances, examples.senses, **settings)
        return {"dmil": weights, "curve": curve}

    key = examples.key("clean", examples.analysis.common, sgn, params.instance, settings)
    return remembered(features.store, examples.analysis.snapshot.id, key, fit)


def predict(
    features: FeatureStore,
    analysis: QueryAnalysis,
    classifier: Classifier | None,
    pictures: Iterable[Picture],
    *,
    new: bool = False,
) -> dict[str, Prediction]:
    """Return the classifier's prediction for each stored picture, by its id.

    SigLIP embeds all the pictures if they are `new`, as it would for an exported classifier, or if anything is ruled
    out. Otherwise only the embeddings that the analysis has are used.
    """
    pictures_by_id = {picture.id: picture for picture in pictures}
    ids, distinct = list(pictures_by_id), list(pictures_by_id.values())
    if classifier is None or not distinct:
        return {picture.id: Prediction(picture, None, None, 0.0, None) for picture in distinct}

    outputs = _head_outputs(features, analysis, classifier, distinct)
    vectors = features.vectors(ids)
    embeddings = np.array([vectors[id][0] for id in ids])
    siglip = analysis.siglip
    if not (siglip and classifier.uses_siglip):
        return dict(zip(ids, classifier.decide(distinct, embeddings, outputs), strict=True))

    if new or analysis.unwanted or siglip.words:
        siglip = replace(siglip, pictures=features.siglip_embeddings(ids))
    predictions = dict(zip(ids, classifier.decide(distinct, embeddings, outputs, siglip.of(ids)), strict=True))
    refused = [id for id in ids if id in siglip.pictures and not predictions[id].sense]
    for id, noun in zip(refused, plain_nouns(siglip.phrases, siglip.of(refused)), strict=True):
        predictions[id] = replace(predictions[id], shows=noun)
    return predictions


def _head_outputs(
    features: FeatureStore, analysis: QueryAnalysis, classifier: Classifier, pictures: Sequence[Picture]
) -> Arrays:
    """Return DMIL's logits and SGN's boxes. They are stored and the decisions are not, so strictness moves freely."""

    def compute() -> Arrays:
        size = _DECODED_PICTURES_PER_CHUNK if classifier.networks else _PICTURES_PER_CHUNK
        chunks = []
        for start in range(0, len(pictures), size):
            features.progress("Cleaning: sorting the pictures", start, len(pictures))
            _, output = read_stored(features, classifier, pictures[start : start + size])
            chunks.append(classifier.measure(output))
        outputs = {}
        for name in chunks[0]:
            outputs[name] = np.concatenate([chunk[name] for chunk in chunks])
        return outputs

    heads = {name: array for name, array in classifier.weights.items() if name in ("common", "sgn", "dmil")}
    weights = [*sorted(heads.items()), classifier.networks and classifier.networks.name]
    ids = [picture.id for picture in pictures]
    key = step_key("predict", analysis.model, weights, classifier.params.instance, classifier.cut, ids)
    return remembered(features.store, analysis.snapshot.id, key, compute)


def in_order(predictions: Mapping[str, Prediction], pictures: Iterable[Picture]) -> list[Prediction]:
    """Return each picture's prediction. Files with the same bytes share an id, and each keeps its own hit."""
    return [replace(predictions[picture.id], picture=picture) for picture in pictures]


def describe_classes(examples: TrainingSet, params: Params) -> Arrays:
    """Return the arrays by which the classifier says whether a picture belongs to a class, or is ruled out."""
    analysis, index = examples.analysis, examples.analysis.index
    siglip = analysis.siglip if params.meaning == "on" else None
    ruled_out_rows = [spread(index.rows(pictures)) for pictures in analysis.unwanted]
    if siglip:
        embeddings = siglip.of(examples.ids)
        arrays = describe(examples.vectors, embeddings, examples.classes, examples.exemplars, siglip.phrases)
        arrays |= siglip.words
        unwanted_embeddings = [siglip.of(index.ids(rows)) for rows in ruled_out_rows]
    else:
        embeddings = examples.vectors
        arrays = describe(examples.vectors, None, examples.classes, examples.exemplars, None)
        unwanted_embeddings = [analysis.corpus.visual[rows] for rows in ruled_out_rows]
    if analysis.unwanted:
        wanted_embeddings = [embeddings[positions] for positions in examples.exemplars]
        arrays["separators"] = unwanted.fit_separators(unwanted_embeddings, wanted_embeddings)
    return arrays


def clean(
    loader: PictureLoader,
    bags: Sequence[Bag],
    predictions: Mapping[str, Prediction],
    index: Index,
    placed: Mapping[str, str | None],
) -> tuple[Sense, ...]:
    """Keep or drop each picture of each bag. Of a picture's copies, only the best is kept, and only in one sense.

    `predictions` and `placed`, which is where the user put a picture, are by picture id.
    """
    allowed = []
    for bag in bags:
        allowed += [picture for picture in bag.pictures if not predictions[picture.id].barred]
    best_copies = best_of_copies(loader, allowed, index)
    # Where the user put a picture holds for its copies too, unless they chose for those as well.
    placed_by_row = {index.row[id]: sense for id, sense in placed.items() if id in index.row}
    kept_by_row: dict[int, Picture] = {}
    senses = []
    for number, bag in enumerate(bags):
        members, own_rows = [], set()
        for picture in bag.pictures:
            prediction, row = predictions[picture.id], index.row[picture.id]
            is_placed = row in placed_by_row
            if is_placed:
                fault = _users_fault(placed.get(picture.id, placed_by_row[row]), bag)
            else:
                fault = _fault(prediction, bag)
            has_own_choice = picture.id in placed and (fault or row not in own_rows)
            if row in kept_by_row and (is_placed or not fault) and not has_own_choice:
                fault = _duplicate_of(kept_by_row[row])
            member = Member(
                picture,
                kept=not fault,
                reason=fault or (KEPT_BY_USER if is_placed else ""),
                score=prediction.scores[number],
                box=prediction.box or WHOLE,
                is_set_aside=prediction.sense == bag.name and bool(prediction.barred or is_placed),
            )
            if member.kept:
                best = best_copies.get(row, picture)
                if placed.get(best.id, bag.name) != bag.name:
                    best = picture
                kept_by_row[row] = best
                own_rows.add(row)
                if best.id != picture.id:
                    members.append(replace(member, picture=best, box=predictions[best.id].box or WHOLE))
                    member = replace(member, kept=False, reason=_duplicate_of(best))
            members.append(member)
        # A better copy may also be in this bag in its own right, and is listed once.
        kept_locations = {member.picture.hit.location for member in members if member.kept}
        members = [member for member in members if member.kept or member.picture.hit.location not in kept_locations]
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


def _users_fault(chosen_sense: str | None, bag: Bag) -> str:
    """Return why the user's choice keeps a picture out of a bag, or an empty string."""
    if chosen_sense is None:
        return DROPPED_BY_USER
    if chosen_sense != bag.name:
        return f"you moved it to {chosen_sense}"
    return ""


def _fault(prediction: Prediction, bag: Bag) -> str:
    """Return why its prediction keeps a picture out of a bag, or an empty string."""
    if prediction.barred:
        return prediction.barred
    if prediction.sense == bag.name:
        return ""
    if prediction.sense is not None:
        return f"looks like {prediction.sense}"
    if prediction.shows and prediction.shows not in re.findall(r"\w+", bag.name):
        return f"seems to show something else: {prediction.shows}"
    return "unlike every sense"
