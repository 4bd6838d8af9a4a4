"""Classify: sort new pictures into the senses of a result."""

from collections.abc import Sequence

from PIL import Image

from visdis.corpus.opening import OpenSource
from visdis.images.decode import decode
from visdis.pipeline.steps import clean
from visdis.pipeline.steps.crops import retry_on_crops
from visdis.types import Hit, Picture, Prediction, Result


def classify_files(opened: OpenSource, result: Result, hits: Sequence[Hit]) -> list[Prediction]:
    """Return a prediction for each of the user's files that can be read. A refused one is tried again, cropped."""
    pictures = opened.loader.load(hits, "Reading the pictures to classify", files=True)
    imported = opened.features.imported.picture_ids

    def predict(some: Sequence[Picture]) -> list[Prediction]:
        predictions = clean.predict(opened.features, result.analysis, result.classifier, some, new=True)
        return clean.in_order(predictions, some)

    def predict_crops(crops: list[bytes]) -> list[Prediction]:
        return predict([Picture(opened.store.pictures.put(crop), Hit("", "")) for crop in crops])

    def image_to_crop(picture: Picture) -> Image.Image | None:
        # A picture that came with its embeddings must need no model, which a crop would.
        return None if picture.id in imported else decode(opened.store.pictures.get(picture.id))

    predictions = predict(pictures)
    if result.classifier:
        predictions = retry_on_crops(result.classifier, predictions, image_to_crop, predict_crops)
    return predictions
