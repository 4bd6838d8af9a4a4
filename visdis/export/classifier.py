"""The classifier as a folder of safetensors and JSON, and its use on new pictures without the cache."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from visdis.encoders.backbones import Backbone, find_backbone
from visdis.encoders.hub import MODELS
from visdis.encoders.pictures import PREPROCESSING, backbone_encoder
from visdis.encoders.siglip import SiglipText
from visdis.environment import VERSION
from visdis.errors import BadPicture, VisdisError
from visdis.images.decode import compact, decode
from visdis.model.weights import BY_LOOK, Weights, fitted
from visdis.params import Params
from visdis.pipeline.steps.crops import with_second_look
from visdis.pipeline.steps.localise import read_images
from visdis.progress import Progress, silent
from visdis.sources.locations import Locations
from visdis.types import Classifier, Hit, Picture, Prediction, Skipped, picture_id
from visdis.types.classifier import NO_SENSE

FORMAT = 4
CARD, WEIGHTS, NETWORKS = "classifier.json", "weights.safetensors", "networks.safetensors"
_REGRESSIONS = ("member", "member" + BY_LOOK)


def save_classifier(classifier: Classifier, folder: Path) -> None:
    """The backbone is named, not copied."""
    folder.mkdir(parents=True, exist_ok=True)
    fit = classifier.fit
    terms = {f"{title}/{name}": weight for title in _REGRESSIONS for name, weight in fit.regressions[title].items()}
    arrays = {**classifier.weights, **terms, "mean_picture": fit.mean_picture}
    # The nouns are most of the file.
    weights = {name: np.ascontiguousarray(a, np.float16 if name == "nouns" else None) for name, a in arrays.items()}
    (folder / WEIGHTS).write_bytes(save(weights))
    if classifier.networks:
        if not classifier.networks.exists():
            raise VisdisError("The cache was cleaned while this keyword was in use. Run it again.")
        shutil.copyfile(classifier.networks, folder / NETWORKS)
    backbone = find_backbone(classifier.params.backbone)
    revision, identity = (classifier.own_encoder or name for name in (backbone.revision, _identity(backbone)))
    card = {
        "format": FORMAT,
        "visdis": VERSION,
        "keyword": classifier.keyword,
        "senses": list(classifier.senses),
        "params": asdict(classifier.params),
        "backbone": {"revision": revision, "identity": identity},
        "models": [revision, *([SiglipText.revision] if classifier.uses_meaning else [])],
        "preprocessing": PREPROCESSING,
        "sha256": {name: _sha256(folder / name) for name in (WEIGHTS, *([NETWORKS] if classifier.networks else []))},
    }
    (folder / CARD).write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")


def load_classifier(folder: Path, backbone: str | None = None) -> Classifier:
    """From a classifier's folder, or the export that holds it. `backbone` says where the same weights are now."""
    if (folder / "classifier" / CARD).exists():
        folder /= "classifier"
    if not (folder / CARD).exists():
        raise VisdisError(f"{folder} holds no classifier. Name a folder that `visdis export` wrote.")
    try:
        card = json.loads((folder / CARD).read_bytes())
        _check_format(card, folder)
        classifier = _read(card, folder, backbone)
        revision, identity = card["backbone"]["revision"], card["backbone"]["identity"]
    except OSError as error:
        raise VisdisError(f"{error.filename} cannot be read ({error.strerror}). Copy the folder again.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise _damaged(folder / CARD) from error
    at_hand = find_backbone(classifier.params.backbone)
    # Until format 3, torchvision's name stood for the weights that now come from the hub.
    if identity not in (_identity(at_hand), at_hand.repository and f"{at_hand.architecture} IMAGENET1K_V1"):
        raise VisdisError(
            f"This classifier was trained on the backbone {revision}, but the one here is {at_hand.revision}, "
            "whose weights differ. Name a copy of the first with --backbone, or export again."
        )
    return classifier


def classify_files(
    classifier: Classifier, hits: Sequence[Hit], progress: Progress = silent
) -> tuple[list[Prediction], list[Skipped]]:
    """Sort local pictures as a run would, which sees a large one as the store's small copy."""
    predictions, skipped = [], []
    size = backbone_encoder(classifier.params.backbone).batch_size
    for start in range(0, len(hits), size):
        progress("Sorting the pictures", start, len(hits))
        pictures, files = [], {}
        for hit in hits[start : start + size]:
            [(_, data)] = Locations().read([hit])
            try:
                if isinstance(data, BadPicture):
                    raise data
                data = compact(data)
            except BadPicture as fault:
                skipped.append(Skipped(hit.file, str(fault)))
            else:
                pictures.append(Picture(picture_id(data), hit))
                files[pictures[-1].id] = data
        if pictures:
            predictions += _sort_twice(classifier, pictures, files)
    return predictions, skipped


def _sort_twice(classifier: Classifier, pictures: Sequence[Picture], files: Mapping[str, bytes]) -> list[Prediction]:
    def sort(some: Sequence[bytes]) -> list[Prediction]:
        images = list(map(decode, some))
        meanings = (
            backbone_encoder(SiglipText.pictures).encode(images).whole.astype(np.float32)
            if classifier.uses_meaning
            else None
        )
        whole, output = read_images(backbone_encoder(classifier.params.backbone), classifier, images)
        return classifier.decide(pictures[: len(some)], whole, classifier.measure(output), meanings)

    first = sort([files[picture.id] for picture in pictures])
    return with_second_look(classifier, first, lambda picture: decode(files[picture.id]), sort)


def _check_format(card: dict[str, Any], folder: Path) -> None:
    if card["format"] > FORMAT:
        raise VisdisError(
            f"{folder} was written by a newer visdis (format {card['format']}; this one reads up to {FORMAT}). "
            "Upgrade visdis."
        )
    if card["preprocessing"] != PREPROCESSING:
        raise VisdisError(
            f"{folder} was written by visdis {card['visdis']}, which prepared pictures in another way. "
            "Use that version, or export again."
        )


def _read(card: dict[str, Any], folder: Path, backbone: str | None) -> Classifier:
    params = Params.of(**{"meaning": "off", **card["params"], **({"backbone": backbone} if backbone else {})})
    networks = folder.resolve() / NETWORKS if NETWORKS in card["sha256"] else None
    for file in filter(None, (folder / WEIGHTS, networks)):
        if _sha256(file) != card["sha256"][file.name]:
            raise _damaged(file)
    weights, senses = load((folder / WEIGHTS).read_bytes()), tuple(map(str, card["senses"]))
    if len(senses) != len(set(weights.get("owners", range(len(weights["centres"])))) - {NO_SENSE}) or (
        params.training == "finetune"
    ) != bool(networks):
        raise _damaged(folder / CARD)
    terms = {tuple(name.split("/")): weights.pop(name).item() for name in list(weights) if "/" in name}
    regressions = {title: {name: w for (of, name), w in terms.items() if of == title} for title in _REGRESSIONS}
    fit = Weights(regressions, weights.pop("mean_picture")) if terms else fitted()
    return Classifier(str(card["keyword"]), senses, params, weights, networks, fit=fit)


def _damaged(file: Path) -> VisdisError:
    return VisdisError(f"{file} is damaged. Copy the folder again, or export anew.")


def _identity(backbone: Backbone) -> str:
    """The same wherever the weights lie, which a revision is not."""
    if backbone.repository:  # so that a pack's classifier can be saved without the model
        return MODELS[backbone.repository].sha256
    if backbone.weights is None:
        return f"{backbone.architecture} {backbone.revision}"
    return _sha256(backbone.weights / "model.safetensors" if backbone.weights.is_dir() else backbone.weights)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
