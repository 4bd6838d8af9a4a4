"""Imports the embeddings that a pack or the sample brings into the store, where a run finds them like any others.

They are stored under keys that hold the file's digest. So they are never mistaken for this machine's embeddings, or
for another pack's.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from PIL import Image

from visdis.encoders import Encoders, owlvit
from visdis.encoders.base import PictureEncoder
from visdis.model.arrays import Arrays
from visdis.model.features import Features
from visdis.packs.measurements import Kind, Measurements
from visdis.progress import Progress
from visdis.store import Store

PICTURES_PER_CHUNK = 500  # bounds the feature maps that are in memory at once


@dataclass(frozen=True)
class ImportedKeys:
    """The store's keys for imported embeddings. Where one is lacking, the encoder's own key is used."""

    backbones: Mapping[str, str] = field(default_factory=dict)  # by the backbone's name
    siglip: str = ""
    phrases: str = ""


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


def imported_keys(measurements: Measurements, encoders: Encoders) -> ImportedKeys:
    """Return the keys of imported embeddings. SigLIP's are of no use unless this machine has the same text model."""
    keys = _keys(measurements)
    if measurements.models.phrases == encoders.text.key:
        return keys
    return ImportedKeys(keys.backbones)


def detector_key(measurements: Measurements | None) -> str:
    """Return the key under which the detector's boxes are stored, for a source with these measurements."""
    if measurements and measurements.table(Kind.BOXES):
        return f"{owlvit.KEY}|{measurements.digest}"
    return owlvit.KEY


def import_measurements(store: Store, measurements: Measurements, ids: Iterable[str], progress: Progress) -> None:
    """Store all that was measured about these pictures, unless the store has it already."""
    keys = _keys(measurements)
    features_key = keys.backbones[measurements.models.backbone]
    wanted = set(ids) & measurements.picture_ids
    lacking = wanted - store.computed.embedded(features_key)
    if not lacking:
        return
    store.computed.add_vectors(keys.phrases, dict(measurements.table(Kind.PHRASE)))
    siglip = measurements.vectors(Kind.SIGLIP, lacking)
    if siglip:
        store.computed.add_vectors(keys.siglip, siglip)
    for name, boxes in _boxes_by_name(measurements, lacking).items():
        store.computed.add_vectors(f"{detector_key(measurements)}|{name}", boxes)
    # The features come last, as they mark a picture as imported.
    done = 0
    for chunk in chunks(sorted(lacking)):
        progress("Importing the embeddings", done, len(lacking))
        store.computed.add_features(features_key, chunk, measurements.features(chunk))
        done += len(chunk)


def chunks(ids: list[str]) -> list[list[str]]:
    """Split pictures' ids into lists whose feature maps fit in memory."""
    return [ids[start : start + PICTURES_PER_CHUNK] for start in range(0, len(ids), PICTURES_PER_CHUNK)]


def _keys(measurements: Measurements) -> ImportedKeys:
    models, digest = measurements.models, measurements.digest
    return ImportedKeys(
        backbones={models.backbone: f"{models.features}|{digest}"},
        siglip=f"{models.meanings}|{digest}|vector",
        phrases=f"{models.phrases}|{digest}|phrase",
    )


def _boxes_by_name(measurements: Measurements, ids: set[str]) -> dict[str, Arrays]:
    """Return the detector's boxes in these pictures, by the name that was sought and then by picture."""
    boxes: dict[str, Arrays] = {}
    for row_name, rows in measurements.table(Kind.BOXES).items():
        id, _, name = row_name.partition(" ")
        if id in ids:
            boxes.setdefault(name, {})[id] = rows
    return boxes
