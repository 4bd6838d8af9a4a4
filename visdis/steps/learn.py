"""Localise and learn: train SGN and DMIL on the selected bags, and have them judge pictures."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from visdis.classifier import Arrays, Classifier
from visdis.method import heads, outliers
from visdis.method.heads import Reading
from visdis.method.similarity import Floats
from visdis.model import Bag, Picture, Progress, Verdict
from visdis.params import Params
from visdis.request import Request
from visdis.steps.corrections import placements
from visdis.steps.memo import remembered, step_key
from visdis.store import Store
from visdis.survey import Survey
from visdis.vision.decode import decode

TRAINING = ("saliency", "instance", "training", "pooling", "rate", "epochs", "seed")
_FINETUNING = ("instance", "pooling", "rate", "epochs", "seed")
_CHUNK = 1000  # pictures whose feature maps are in memory at once
_DECODED = 32  # pictures whose pixels are


def train(store: Store, survey: Survey, bags: Sequence[Bag], request: Request, progress: Progress) -> Classifier:
    params, index, names = request.params, survey.index, tuple(bag.name for bag in bags)
    dropped = {id for id, home in placements(bags, request.corrections).items() if home is None}
    rows = [index.rows([p for p in bag.pictures if p.id not in dropped] or bag.pictures) for bag in bags]
    ids = [[index.pictures[row].id for row in bag] for bag in rows]
    vectors = survey.evidence.vectors[np.concatenate(rows)]
    members = np.split(np.arange(len(vectors)), np.cumsum([len(bag) for bag in rows])[:-1])

    def distances() -> Arrays:
        return {"common": survey.common, "centres": outliers.fit(vectors, members)}

    def fit() -> Arrays:
        progress("Training SGN and DMIL", 0, 1)
        patches = store.computed.patches(survey.model, [id for bag in ids for id in bag])
        return {**heads.fit(vectors, patches, members, params), **distances()}

    if params.training == "finetune":
        key = step_key("finetune", survey.model, ids, params.pick(*_FINETUNING))
        file = store.networks / f"{survey.snapshot.id}-{key[:32]}.safetensors"
        curve = _finetuned(store, ids, params, file, progress)
        return Classifier(request.keyword, names, params, {"curve": curve, **distances()}, file)
    key = step_key("train", survey.model, survey.common, ids, params.pick(*TRAINING))
    return Classifier(request.keyword, names, params, remembered(store, survey.snapshot.id, key, fit))


def _finetuned(store: Store, bags: Sequence[Sequence[str]], params: Params, file: Path, progress: Progress) -> Floats:
    """The loss curve of the networks in `file`, which are trained unless they are there and whole."""
    with suppress(OSError, SafetensorError), safe_open(file, "numpy") as tensors:
        return tensors.get_tensor("curve")
    from visdis.vision.finetune import finetune

    ids = [id for bag in bags for id in bag]
    senses = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
    return finetune(lambda number: decode(store.pictures.get(ids[number])), senses, params, file, progress)


def read(store: Store, model: str, classifier: Classifier, pictures: Sequence[Picture]) -> tuple[Floats, Reading]:
    """Stored pictures' whole vectors, and what SGN and DMIL see in them. A frozen backbone does not run again."""
    ids = [picture.id for picture in pictures]
    patches, vectors = store.computed.patches(model, ids), store.computed.vectors(model, ids)
    whole = np.stack([vectors[id][0] for id in ids])
    if classifier.networks:
        return whole, classifier.read_pixels([decode(store.pictures.get(id)) for id in ids])
    return whole, classifier.read_features(whole, patches)


def judge(
    store: Store, survey: Survey, classifier: Classifier, pictures: Sequence[Picture], progress: Progress
) -> list[Verdict]:
    """The measurements are stored. The verdicts are not, so strictness costs nothing to move."""
    if not pictures:
        return []

    def measure() -> Arrays:
        parts, chunk = [], _DECODED if classifier.networks else _CHUNK
        for start in range(0, len(pictures), chunk):
            progress("Sorting the pictures", start, len(pictures))
            parts.append(classifier.measure(*read(store, survey.model, classifier, pictures[start : start + chunk])))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    weights = [*sorted(classifier.weights.items()), classifier.networks and classifier.networks.name]
    key = step_key("judge", survey.model, weights, classifier.params.pick(*TRAINING), [p.id for p in pictures])
    return classifier.decide(pictures, remembered(store, survey.snapshot.id, key, measure))
