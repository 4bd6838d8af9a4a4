"""Localise: train SGN, the saliency-guided network, and have it show where in a picture each sense is."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from visdis.encoders.base import PictureEncoder
from visdis.images.decode import decode
from visdis.method import localise
from visdis.method.arrays import Arrays, Floats
from visdis.pipeline.context import RunContext
from visdis.pipeline.examples import Examples
from visdis.pipeline.finetune import read_pixels
from visdis.pipeline.memo import remembered
from visdis.types import Classifier, HeadOutput, Picture

_HINTED = 60  # pictures of a class, which is enough to average a word map's noise away


def train_sgn(context: RunContext, examples: Examples) -> Floats:
    literal, analysis = context.request.params.saliency == "literal", examples.analysis
    pointers = {} if literal else _pointers(context, examples)

    def fit() -> Arrays:
        context.progress("Localising: training SGN", 0, 1)
        hints = {number: _hint(context, ids) for number, ids in pointers.items()}
        return {"sgn": localise.fit(context.features(examples.ids)[1], examples.senses, literal=literal, hints=hints)}

    return remembered(context.store, analysis.snapshot.id, examples.key("localise", literal, pointers), fit)["sgn"]


def _pointers(context: RunContext, examples: Examples) -> dict[int, list[str]]:
    """For each class, results that the image-text model saw. An icon has nothing beside its object, so needs none."""
    meanings = examples.analysis.meanings
    if not meanings or meanings.phrases.drawn or context.request.params.meaning == "off":
        return {}
    ids = examples.analysis.index.ids
    return {number: ids(meanings.results[shown[:_HINTED]]) for number, shown in enumerate(examples.shown())}


def _hint(context: RunContext, ids: list[str]) -> Floats:
    maps = context.meaning.word_maps(ids)
    side = math.isqrt(len(maps[ids[0]]))
    return localise.hint(context.features(ids)[1], np.array([maps[id].reshape(side, side) for id in ids]))


def read_stored(context: RunContext, classifier: Classifier, pictures: Sequence[Picture]) -> tuple[Floats, HeadOutput]:
    """Stored pictures' whole vectors, and what SGN and DMIL see in them. A frozen backbone does not run again."""
    ids = [picture.id for picture in pictures]
    whole, patches = context.features(ids)
    if classifier.networks:
        return whole, read_pixels(classifier, [decode(context.store.pictures.get(id)) for id in ids])
    return whole, classifier.read_features(whole, patches)


def read_images(
    encoder: PictureEncoder, classifier: Classifier, images: Sequence[Image.Image]
) -> tuple[Floats, HeadOutput]:
    """The same for one batch of pictures, with no store."""
    features = encoder.encode(images)
    if classifier.networks:
        return features.whole, read_pixels(classifier, images)
    return features.whole, classifier.read_features(features.whole, features.patches)
