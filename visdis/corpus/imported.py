"""Imports the embeddings that a pack or the sample brings into the store, where a run finds them like any others.

They are stored under keys that hold the file's digest. So they are never mistaken for this machine's embeddings, or
for another pack's.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from PIL import Image

from visdis.encoders import Encoders, owlvit
from visdis.encoders.base import PictureEncoder
from visdis.model.arrays import Arrays
from visdis.model.features import Features
from visdis.packs.measurements import Kind, Measurements
from visdis.progress import Progress
from visdis.sources.base import PictureSource
from visdis.sources.files.pack import Pack
from visdis.sources.files.sample import SAMPLE, sample_measurements
from visdis.store import Store

PICTURES_PER_CHUNK = 500  # bounds the feature maps that are in memory at once


@dataclass(frozen=True)
class Imported:
    """Where the store holds a source's own embeddings. Where a key is lacking, the encoder's own key is used."""

    backbone_keys: Mapping[str, str] = field(default_factory=dict)  # by the backbone's name
    siglip_key: str = ""
    phrases_key: str = ""
    picture_ids: frozenset[str] = frozenset()  # the pictures that came with embeddings, and so must need no model
    may_embed_optional: bool = True  # if not, an embedding that a run can do without is left out unless it is stored


@dataclass(frozen=True)
class ImportedEncoder:
    """Embeds new pictures with this machine's encoder, and stores them under the key of the imported ones."""

    key: str
    own: PictureEncoder
    warning: str = ""

    @property
    def batch_size(self) -> int:
        return self.own.batch_size

    def encode(self, images: Sequence[Image.Image]) -> Features:
        return self.own.encode(images)


def import_embeddings(
    store: Store, source: PictureSource, keyword: str, encoders: Encoders, progress: Progress
) -> Imported:
    """Store the embeddings that a source brings for a keyword, if any, and return where they are."""
    measurements = _measurements_of(source)
    if measurements is None:
        return Imported()
    imported = _imported(measurements)
    if isinstance(source, Pack):
        _store(store, measurements, source.run(keyword).picture_ids, progress)
        imported = replace(imported, may_embed_optional=False)  # a pack must open on a machine that has no model
    else:
        _store(store, measurements, measurements.picture_ids, progress)
    if measurements.models.phrases != encoders.text.key:
        # SigLIP's embeddings are of no use unless this machine has the same text model.
        imported = replace(imported, siglip_key="", phrases_key="")
    return imported


def detector_key(source: PictureSource) -> str:
    """Return the key under which the detector's boxes in a source's pictures are stored."""
    measurements = _measurements_of(source)
    return _boxes_key(measurements) if measurements else owlvit.KEY


def original_siglip_key(source: PictureSource) -> str:
    """Return the key of the encoder that made a source's own SigLIP embeddings, or an empty string if it has none."""
    measurements = _measurements_of(source)
    return measurements.models.meanings if measurements else ""


def chunks(ids: list[str]) -> list[list[str]]:
    """Split pictures' ids into lists whose feature maps fit in memory."""
    return [ids[start : start + PICTURES_PER_CHUNK] for start in range(0, len(ids), PICTURES_PER_CHUNK)]


def _measurements_of(source: PictureSource) -> Measurements | None:
    if isinstance(source, Pack):
        return source.measurements
    if source.name == SAMPLE:  # by its name, as a cluster's worker has a proxy in its place
        return sample_measurements()
    return None


def _store(store: Store, measurements: Measurements, ids: Iterable[str], progress: Progress) -> None:
    """Store all that was measured about these pictures, unless the store has it already."""
    imported = _imported(measurements)
    features_key = imported.backbone_keys[measurements.models.backbone]
    wanted = set(ids) & measurements.picture_ids
    lacking = wanted - store.computed.embedded(features_key)
    if not lacking:
        return
    store.computed.add_vectors(imported.phrases_key, dict(measurements.table(Kind.PHRASE)))
    siglip = measurements.vectors(Kind.SIGLIP, lacking)
    if siglip:
        store.computed.add_vectors(imported.siglip_key, siglip)
    for name, boxes in _boxes_by_name(measurements, lacking).items():
        store.computed.add_vectors(f"{_boxes_key(measurements)}|{name}", boxes)
    # The features come last, as they mark a picture as imported.
    done = 0
    for chunk in chunks(sorted(lacking)):
        progress("Importing the embeddings", done, len(lacking))
        store.computed.add_features(features_key, chunk, measurements.features(chunk))
        done += len(chunk)


def _imported(measurements: Measurements) -> Imported:
    models, digest = measurements.models, measurements.digest
    return Imported(
        backbone_keys={models.backbone: f"{models.features}|{digest}"},
        siglip_key=f"{models.meanings}|{digest}|vector",
        phrases_key=f"{models.phrases}|{digest}|phrase",
        picture_ids=measurements.picture_ids,
    )


def _boxes_key(measurements: Measurements) -> str:
    return f"{owlvit.KEY}|{measurements.digest}" if measurements.table(Kind.BOXES) else owlvit.KEY


def _boxes_by_name(measurements: Measurements, ids: set[str]) -> dict[str, Arrays]:
    """Return the detector's boxes in these pictures, by the name that was sought and then by picture."""
    boxes: dict[str, Arrays] = {}
    for row_name, rows in measurements.table(Kind.BOXES).items():
        id, _, name = row_name.partition(" ")
        if id in ids:
            boxes.setdefault(name, {})[id] = rows
    return boxes
