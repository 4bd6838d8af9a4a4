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

_SIDES = "shorter side"  # the key under which they are stored, among the features


def filtered(
    request: Request, loader: PictureLoader, features: FeatureStore, predictions: Mapping[str, Prediction]
) -> dict[str, Prediction]:
    """Each says which filter took it. Only a picture that some sense would keep is looked at."""
    params, pictures = request.params, [each.picture for each in predictions.values() if each.sense]
    faults = dict(_too_small(loader, pictures, params.min_size)) if params.min_size else {}
    if params.photos_only == "on" and (ids := [picture.id for picture in pictures if picture.id not in faults]):
        seen, phrases = features.siglip_embeddings(ids), features.vocabulary(request.keyword)
        media = other_media(phrases, np.array([seen[id] for id in ids]))
        faults |= {id: f"photos only: it looks like {medium}" for id, medium in zip(ids, media, strict=True) if medium}
    return {id: replace(each, barred=faults[id]) if id in faults else each for id, each in predictions.items()}


def sides(loader: PictureLoader, pictures: Sequence[Picture]) -> dict[str, int]:
    """By id, of the full-size picture. Where the source does not say, it is read once more, as the store shrinks it."""
    computed, known = loader.store.computed, {p.id: int(p.hit.side) for p in pictures if p.hit.side.isdecimal()}
    known |= {id: int(side[0]) for id, (side, _) in computed.vectors(_SIDES, {p.id for p in pictures}).items()}
    locations = {(p.hit.remote and p.hit.original) or p.hit.location: p.id for p in pictures if p.id not in known}
    found: dict[str, int] = {}
    with closing(loader.reader.read([Hit(location, location) for location in locations])) as arrivals:
        for done, (hit, data) in enumerate(arrivals):
            loader.progress("Measuring the pictures", done, len(locations))
            with suppress(BadPicture):
                if not isinstance(data, BadPicture):
                    found[locations[hit.location]] = min(shorter_side(data), 2048)  # which is exact in float16
    if found:
        computed.add_vectors(_SIDES, {id: np.array([side]) for id, side in found.items()})
    return known | found


def _too_small(loader: PictureLoader, pictures: Sequence[Picture], least: int) -> Iterator[tuple[str, str]]:
    known = sides(loader, pictures)
    for picture in pictures:
        if picture.id not in known:
            yield picture.id, "least size: the full-size picture could not be read"
        elif known[picture.id] < least:
            yield picture.id, f"least size: its shorter side has {known[picture.id]} pixels"
