"""Clean: train DMIL, the deep multiple-instance learner, and keep each picture of a bag or drop it with a reason."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from visdis.method import dmil, localise
from visdis.method.arrays import Arrays, Floats
from visdis.method.clean import DRAWN_GAIN, telling_phrases
from visdis.method.localise import WHOLE
from visdis.method.meaning import OWN_NAME
from visdis.method.similarity import unit
from visdis.params import Params
from visdis.pipeline.context import RunContext
from visdis.pipeline.examples import Examples
from visdis.pipeline.localise import read_stored
from visdis.pipeline.memo import remembered, step_key
from visdis.types import Bag, Classifier, Member, Picture, Prediction, QueryAnalysis, Sense

KEPT_BY_USER = "you kept it"
DROPPED_BY_USER = "you dropped it"
_CHUNK = 1000  # pictures whose feature maps are in memory at once
_DECODED = 32  # pictures whose pixels are


def train_dmil(context: RunContext, examples: Examples, sgn: Floats) -> Arrays:
    """DMIL's weights and loss curve, learned from the instances that SGN finds."""
    params, analysis = context.request.params, examples.analysis
    settings = params.pick("pooling", "rate", "epochs", "seed")

    def fit() -> Arrays:
        context.progress("Cleaning: training DMIL", 0, 1)
        patches = context.features(examples.ids)[1]
        instances = localise.instances(examples.vectors, patches, patches.maps(sgn), params.instance)
        return dict(zip(("dmil", "curve"), dmil.fit(instances, examples.senses, **settings), strict=True))

    key = examples.key("clean", analysis.common, sgn, params.instance, settings)
    return remembered(context.store, analysis.snapshot.id, key, fit)


def predict(
    context: RunContext,
    analysis: QueryAnalysis,
    classifier: Classifier | None,
    pictures: Iterable[Picture],
    *,
    new: bool = False,
) -> dict[str, Prediction]:
    """By picture id. The measurements are stored and the decisions are not, so strictness costs nothing to move.

    The image-text model sees every `new` picture, as an exported classifier would have it do.
    """
    distinct = list({picture.id: picture for picture in pictures}.values())
    if classifier is None or not distinct:
        return {picture.id: Prediction(picture, None, None, 0.0, None) for picture in distinct}

    def measure() -> Arrays:
        parts, chunk = [], _DECODED if classifier.networks else _CHUNK
        for start in range(0, len(distinct), chunk):
            context.progress("Cleaning: sorting the pictures", start, len(distinct))
            seen = read_stored(context, classifier, distinct[start : start + chunk])
            parts.append(classifier.measure(*seen))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    heads = {name: array for name, array in classifier.weights.items() if name not in ("owners", "names", "nouns")}
    weights = [*sorted(heads.items()), classifier.networks and classifier.networks.name]
    key = step_key(
        "predict", analysis.model, weights, classifier.params.instance, classifier.cut, [p.id for p in distinct]
    )
    measured = remembered(context.store, analysis.snapshot.id, key, measure)
    if not (analysis.meanings and classifier.uses_meaning):
        return {prediction.picture.id: prediction for prediction in classifier.decide(distinct, measured)}
    misfits, shows = _meaning_of(context, analysis, classifier, [picture.id for picture in distinct], new=new)
    predictions = classifier.decide(distinct, measured, misfits)
    return {each.picture.id: replace(each, shows=shows.get(each.picture.id, "")) for each in predictions}


def name_vectors(examples: Examples, params: Params) -> Arrays:
    """What the classifier needs to judge by meaning: each class's phrases, and the nouns that compete with them."""
    meanings = examples.analysis.meanings
    if not meanings or params.meaning == "off":
        return {}
    phrases = meanings.phrases
    words = meanings.words * (DRAWN_GAIN if phrases.drawn else 1)
    names = [words[telling_phrases(phrases, meanings.scores[rows].mean(axis=0))] for rows in examples.shown()]
    return {"names": np.array(names, np.float16), "nouns": words[phrases.nouns].astype(np.float16)}


def _meaning_of(
    context: RunContext, analysis: QueryAnalysis, classifier: Classifier, ids: Sequence[str], *, new: bool
) -> tuple[Floats, dict[str, str]]:
    """The pictures' misfits, and by id the noun for each that the model saw. The others borrow from a close result."""
    meanings, evidence = analysis.meanings, analysis.evidence
    assert meanings
    seen = (
        context.meaning.pictures(ids) if new else {id: meanings.pictures[id] for id in ids if id in meanings.pictures}
    )
    vectors = np.full((len(ids), meanings.words.shape[1]), np.nan, np.float32)
    whole = context.vectors([id for id in ids if id not in seen])
    for at, id in enumerate(ids):
        if id in seen:
            vectors[at] = seen[id]
        elif (
            cosines := evidence.vectors[meanings.results]
            @ unit(unit(whole[id][0].astype(np.float32)) - analysis.common)
        ).max() >= evidence.threshold:
            vectors[at] = meanings.pictures[analysis.index.pictures[meanings.results[cosines.argmax()]].id]
    nouns, shows = meanings.phrases.nouns, {}
    words = meanings.words[nouns] - meanings.words[0]
    for id, vector in seen.items():
        if (leads := words @ vector).max() >= OWN_NAME:  # a noun that barely beats the keyword is a guess
            shows[id] = meanings.phrases.texts[nouns[leads.argmax()]]
    return classifier.misfits(vectors), shows


def clean(
    bags: Sequence[Bag], predictions: Mapping[str, Prediction], row: Mapping[str, int], placed: Mapping[str, str | None]
) -> tuple[Sense, ...]:
    """`predictions`, `row` (shared by near duplicates) and `placed` (the user's word) are all by picture id."""
    # A picture that the user placed speaks for its near duplicates too.
    chosen = {row[id]: id for id in placed if id in row}
    kept: dict[int, Picture] = {}
    senses = []
    for place, bag in enumerate(bags):
        members = []
        for picture in bag.pictures:
            prediction, at = predictions[picture.id], row[picture.id]
            if at in kept and (prediction.sense == bag.name or at in chosen):
                fault = f"duplicate of {kept[at].hit.file}"
            elif at in chosen:
                fault = _users_fault(placed[chosen[at]], bag)
            else:
                fault = _fault(prediction, bag)
            if not fault:
                kept[at] = picture
            reason = fault or (KEPT_BY_USER if at in chosen else "")
            members.append(Member(picture, not fault, reason, prediction.scores[place], prediction.box or WHOLE))
        members.sort(key=lambda member: -member.score)
        senses.append(Sense(bag.id, bag.name, bag.aliases, tuple(members)))
    return tuple(senses)


def _users_fault(home: str | None, bag: Bag) -> str:
    if home is None:
        return DROPPED_BY_USER
    return "" if home == bag.name else f"you moved it to {home}"


def _fault(prediction: Prediction, bag: Bag) -> str:
    if prediction.sense is None:
        other = prediction.shows and prediction.shows not in re.findall(r"\w+", bag.name)
        return f"seems to show something else: {prediction.shows}" if other else "unlike every sense"
    return "" if prediction.sense == bag.name else f"looks like {prediction.sense}"
