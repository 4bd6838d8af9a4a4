"""The filters that a training set may need: a least size, and photos only."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np

from visdis.corpus.features import FeatureStore
from visdis.corpus.loader import PictureLoader
from visdis.errors import BadPicture
from visdis.images.decode import shorter_side
from visdis.model.nouns import other_media
from visdis.types import Hit, Picture, Prediction, Request

LEAST_SIZE = "least size"
PHOTOS_ONLY = "photos only"
_SIDES_KEY = "shorter side"  # under which the sides are stored, among the features
_MAX_STORED_SIDE = 2048  # the largest up to which float16 holds every whole number


def filtered(
    request: Request, loader: PictureLoader, features: FeatureStore, predictions: Mapping[str, Prediction]
) -> dict[str, Prediction]:
    """Return the predictions, of which each that a filter bars says why. Only pictures with a sense are checked."""
    params = request.params
    pictures = [prediction.picture for prediction in predictions.values() if prediction.sense]
    faults: dict[str, str] = {}
    if params.min_size:
        faults.update(_too_small(loader, pictures, params.min_size))
    if params.photos_only == "on":
        ids = [picture.id for picture in pictures if picture.id not in faults]
        faults.update(_not_photos(features, request.keyword, ids))
    checked = dict(predictions)
    for id, fault in faults.items():
        checked[id] = replace(predictions[id], barred=fault)
    return checked


def sides(loader: PictureLoader, pictures: Sequence[Picture]) -> dict[str, int]:
    """Return the shorter side of each full-size picture, by id.

    The store shrinks pictures, so one whose source does not state its size is read once more.
    """
    computed = loader.store.computed
    known = {}
    for picture in pictures:
        if picture.hit.side.isdecimal():
            known[picture.id] = int(picture.hit.side)
    stored = computed.vectors(_SIDES_KEY, {picture.id for picture in pictures})
    for id, (side, _) in stored.items():
        known[id] = int(side[0])
    ids_by_location = {_full_size_location(picture.hit): picture.id for picture in pictures if picture.id not in known}
    hits = [Hit(location, location) for location in ids_by_location]
    read: dict[str, int] = {}
    with closing(loader.reader.read(hits)) as files:
        for done, (hit, data) in enumerate(files):
            loader.progress("Measuring the pictures", done, len(hits))
            if isinstance(data, bytes):
                with suppress(BadPicture):
                    read[ids_by_location[hit.location]] = min(shorter_side(data), _MAX_STORED_SIDE)
    if read:
        computed.add_vectors(_SIDES_KEY, {id: np.array([side]) for id, side in read.items()})
    return known | read


def _full_size_location(hit: Hit) -> str:
    return hit.original if hit.remote and hit.original else hit.location


def _too_small(loader: PictureLoader, pictures: Sequence[Picture], min_side: int) -> Iterator[tuple[str, str]]:
    """Yield the id of each picture that is too small or cannot be measured, with the reason."""
    known = sides(loader, pictures)
    for picture in pictures:
        if picture.id not in known:
            yield picture.id, f"{LEAST_SIZE}: the full-size picture could not be read"
        elif known[picture.id] < min_side:
            yield picture.id, f"{LEAST_SIZE}: its shorter side has {known[picture.id]} pixels"


def _not_photos(features: FeatureStore, keyword: str, ids: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield the id of each picture that SigLIP takes for a drawing or the like, with the reason."""
    if not ids:
        return
    embeddings = features.siglip_embeddings(ids)
    media = other_media(features.vocabulary(keyword), np.array([embeddings[id] for id in ids]))
    for id, medium in zip(ids, media, strict=True):
        if medium:
            yield id, f"{PHOTOS_ONLY}: it looks like {medium}"
