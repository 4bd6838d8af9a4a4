"""Localise and learn: train SGN and DMIL on the selected bags, and have them judge pictures."""

from collections.abc import Sequence

import numpy as np

from visdis.classifier import Arrays, Classifier
from visdis.method import heads, outliers
from visdis.method.heads import Reading
from visdis.method.similarity import Floats
from visdis.model import Bag, Picture, Progress, Verdict
from visdis.request import Request
from visdis.steps.corrections import placements
from visdis.steps.memo import remembered, step_key
from visdis.store import Store
from visdis.survey import Survey

TRAINING = ("saliency", "instance", "training", "pooling", "rate", "epochs", "seed")
_CHUNK = 1000  # pictures whose feature maps are in memory at once


def train(store: Store, survey: Survey, bags: Sequence[Bag], request: Request, progress: Progress) -> Classifier:
    params, index = request.params, survey.index
    dropped = {id for id, home in placements(bags, request.corrections).items() if home is None}
    rows = [index.rows([p for p in bag.pictures if p.id not in dropped] or bag.pictures) for bag in bags]
    ids = [[index.pictures[row].id for row in bag] for bag in rows]
    key = step_key("train", survey.model, survey.common, ids, params.pick(*TRAINING))

    def fit() -> Arrays:
        progress("Training SGN and DMIL", 0, 1)
        vectors = survey.evidence.vectors[np.concatenate(rows)]
        members = np.split(np.arange(len(vectors)), np.cumsum([len(bag) for bag in rows])[:-1])
        patches = store.computed.patches(survey.model, [id for bag in ids for id in bag])
        weights = heads.fit(vectors, patches, members, params)
        return {**weights, "common": survey.common, "centres": outliers.fit(vectors, members)}

    weights = remembered(store, survey.snapshot.id, key, fit)
    return Classifier(request.keyword, tuple(bag.name for bag in bags), params, weights)


def read(store: Store, model: str, classifier: Classifier, pictures: Sequence[Picture]) -> tuple[Floats, Reading]:
    """Stored pictures' whole vectors, and what SGN and DMIL see in them. The backbone does not run again."""
    ids = [picture.id for picture in pictures]
    patches, vectors = store.computed.patches(model, ids), store.computed.vectors(model, ids)
    whole = np.stack([vectors[id][0] for id in ids])
    return whole, classifier.read_features(whole, patches)


def judge(
    store: Store, survey: Survey, classifier: Classifier, pictures: Sequence[Picture], progress: Progress
) -> list[Verdict]:
    """The measurements are stored. The verdicts are not, so strictness costs nothing to move."""
    if not pictures:
        return []

    def measure() -> Arrays:
        parts = []
        for start in range(0, len(pictures), _CHUNK):
            progress("Sorting the pictures", start, len(pictures))
            parts.append(classifier.measure(*read(store, survey.model, classifier, pictures[start : start + _CHUNK])))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    weights = sorted(classifier.weights.items())
    key = step_key("judge", survey.model, weights, classifier.params.pick(*TRAINING), [p.id for p in pictures])
    return classifier.decide(pictures, remembered(store, survey.snapshot.id, key, measure))
