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
    """Return SGN's weights, learned from the feature maps of the training set."""
    against_senses = params.saliency == "literal"

    def fit() -> Arrays:
        features.progress("Localising: training SGN", 0, 1)
        _, patches = features.with_maps(examples.ids)
        return {"sgn": localise.fit(patches, examples.senses, against_senses=against_senses)}

    key = examples.key("localise", against_senses)
    return remembered(features.store, examples.analysis.snapshot.id, key, fit)["sgn"]


def read_stored(
    features: FeatureStore, classifier: Classifier, pictures: Sequence[Picture]
) -> tuple[Floats, HeadOutput]:
    """Return stored pictures' embeddings, and SGN's and DMIL's outputs. A frozen backbone does not run again."""
    ids = [picture.id for picture in pictures]
    whole, patches = features.with_maps(ids)
    if classifier.networks:
        return whole, read_pixels(classifier, [decode(features.store.pictures.get(id)) for id in ids])
    return whole, classifier.read_features(whole, patches)


def read_images(
    encoder: PictureEncoder, classifier: Classifier, images: Sequence[Image.Image]
) -> tuple[Floats, HeadOutput]:
    """Return the same as `read_stored` for one batch of pictures that are not in the store."""
    features = encoder.encode(images)
    if classifier.networks:
        return features.whole, read_pixels(classifier, images)
    return features.whole, classifier.read_features(features.whole, features.patches)
