"""Localise: train SGN, the saliency-guided network, and have it show where in a picture each sense is."""

from collections.abc import Sequence

from PIL import Image

from visdis.corpus.features import FeatureStore
from visdis.encoders.base import PictureEncoder
from visdis.images.decode import decode
from visdis.model import localise
from visdis.model.arrays import Arrays, Floats
from visdis.params import Params
from visdis.pipeline.steps.finetune import read_pixels
from visdis.pipeline.steps.training_set import TrainingSet
from visdis.store.memo import remembered
from visdis.types import Classifier, HeadOutput, Picture


def train_sgn(features: FeatureStore, examples: TrainingSet, params: Params) -> Floats:
    literal, analysis = params.saliency == "literal", examples.analysis

    def fit() -> Arrays:
        features.progress("Localising: training SGN", 0, 1)
        return {"sgn": localise.fit(features.with_maps(examples.ids)[1], examples.senses, literal=literal)}

    return remembered(features.store, analysis.snapshot.id, examples.key("localise", literal), fit)["sgn"]


def read_stored(
    features: FeatureStore, classifier: Classifier, pictures: Sequence[Picture]
) -> tuple[Floats, HeadOutput]:
    """Stored pictures' whole vectors, and what SGN and DMIL see in them. A frozen backbone does not run again."""
    ids = [picture.id for picture in pictures]
    whole, patches = features.with_maps(ids)
    if classifier.networks:
        return whole, read_pixels(classifier, [decode(features.store.pictures.get(id)) for id in ids])
    return whole, classifier.read_features(whole, patches)


def read_images(
    encoder: PictureEncoder, classifier: Classifier, images: Sequence[Image.Image]
) -> tuple[Floats, HeadOutput]:
    """The same for one batch of pictures, with no store."""
    features = encoder.encode(images)
    if classifier.networks:
        return features.whole, read_pixels(classifier, images)
    return features.whole, classifier.read_features(features.whole, features.patches)
