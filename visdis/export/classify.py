"""Sorts the user's pictures with a saved classifier, without the cache."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from visdis.encoders.pictures import backbone_encoder
from visdis.encoders.siglip import SiglipText
from visdis.errors import BadPicture
from visdis.images.decode import compact, decode
from visdis.pipeline.steps.crops import retry_on_crops
from visdis.pipeline.steps.localise import read_images
from visdis.progress import Progress, silent
from visdis.sources.locations import Locations
from visdis.types import Classifier, Hit, Picture, Prediction, Skipped, picture_id


def classify_files(
    classifier: Classifier, hits: Sequence[Hit], progress: Progress = silent
) -> tuple[list[Prediction], list[Skipped]]:
    """Return a prediction for each local picture that can be read, and the reason for each other one."""
    predictions, skipped = [], []
    batch_size = backbone_encoder(classifier.params.backbone).batch_size
    for start in range(0, len(hits), batch_size):
        progress("Sorting the pictures", start, len(hits))
        pictures = []
        data_by_id = {}
        for hit in hits[start : start + batch_size]:
            try:
                data = _read_as_stored(hit)
            except BadPicture as fault:
                skipped.append(Skipped(hit.file, str(fault)))
                continue
            picture = Picture(picture_id(data), hit)
            pictures.append(picture)
            data_by_id[picture.id] = data
        if pictures:
            predictions += _classify_batch(classifier, pictures, data_by_id)
    return predictions, skipped


def _read_as_stored(hit: Hit) -> bytes:
    """Return the copy that the store would keep of a file, so that the answers are those of a run."""
    [(_, data)] = Locations().read([hit])
    if isinstance(data, BadPicture):
        raise data
    return compact(data)


def _classify_batch(
    classifier: Classifier, pictures: Sequence[Picture], data_by_id: Mapping[str, bytes]
) -> list[Prediction]:
    """Classify some pictures, and then a crop of each one that was refused."""

    def predict(encoded_images: Sequence[bytes]) -> list[Prediction]:
        images = [decode(data) for data in encoded_images]
        siglip = None
        if classifier.uses_siglip:
            siglip = backbone_encoder(SiglipText.pictures).encode(images).whole.astype(np.float32)
        backbone = backbone_encoder(classifier.params.backbone)
        embeddings, head_output = read_images(backbone, classifier, images)
        # For a batch of crops these are only placeholders, as `retry_on_crops` puts each crop's own picture back.
        subjects = pictures[: len(images)]
        return classifier.decide(subjects, embeddings, classifier.measure(head_output), siglip)

    def image_of(picture: Picture) -> Image.Image:
        return decode(data_by_id[picture.id])

    first_try = predict([data_by_id[picture.id] for picture in pictures])
    return retry_on_crops(classifier, first_try, image_of, predict)
