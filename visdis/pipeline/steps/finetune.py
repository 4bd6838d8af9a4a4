"""Trains SGN and DMIL as whole networks, in place of the heads that localise and clean train on frozen features."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image
from safetensors import SafetensorError, safe_open

from visdis.corpus.features import FeatureStore
from visdis.images.decode import decode
from visdis.model.arrays import Arrays
from visdis.params import Params
from visdis.pipeline.steps.training_set import TrainingSet
from visdis.types import Classifier, HeadOutput

_PARAMETERS = ("instance", "pooling", "rate", "epochs", "seed")


def train_networks(features: FeatureStore, examples: TrainingSet, params: Params) -> tuple[Arrays, Path]:
    """Return the loss curve, and the file with both networks. They are trained unless that file is there and whole."""
    store, ids = features.store, examples.ids
    key = examples.key("finetune", params.pick(*_PARAMETERS))
    file = store.networks / f"{examples.analysis.snapshot.id}-{key[:32]}.safetensors"
    with suppress(OSError, SafetensorError), safe_open(file, "numpy") as tensors:
        return {"curve": tensors.get_tensor("curve")}, file
    from visdis.finetune.train import finetune

    curve = finetune(
        lambda number: decode(store.pictures.get(ids[number])), examples.senses, params, file, features.progress
    )
    return {"curve": curve}, file


def read_pixels(classifier: Classifier, images: Sequence[Image.Image]) -> HeadOutput:
    """Return the fine-tuned networks' saliency maps and logits for some pictures."""
    from visdis.encoders.device import best_device, one_at_a_time
    from visdis.finetune.streams import load_streams

    params = classifier.params
    with one_at_a_time(best_device()):
        return load_streams(classifier.networks, params.backbone, len(classifier.owners), params.instance).read(images)
