"""Saves a classifier as a folder of safetensors and JSON, and reads every released format back."""

import hashlib
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors.numpy import load, save

from visdis.encoders.backbones import Backbone, find_backbone
from visdis.encoders.hub import MODELS
from visdis.encoders.pictures import PREPROCESSING
from visdis.encoders.siglip import SiglipText
from visdis.environment import VERSION
from visdis.errors import VisdisError
from visdis.model.arrays import Arrays
from visdis.model.weights import VISUAL_ONLY, Weights, fitted
from visdis.params import TUNABLES, Params
from visdis.types import Classifier
from visdis.types.classifier import NO_SENSE
from visdis.types.released import CentreClassifier

FORMAT = 4
CONFIG = "classifier.json"
WEIGHTS = "weights.safetensors"
NETWORKS = "networks.safetensors"  # only a fine-tuned classifier has this file
_REGRESSIONS = ("member", "member" + VISUAL_ONLY)
_FIRST_FORMAT_WITH_EXEMPLARS = 3


class _Versioned(BaseModel):
    """What classifier.json holds in every format, later ones included."""

    format: int


class _BackboneConfig(BaseModel):
    """The backbone that the classifier was trained on."""

    revision: str  # where its weights came from
    identity: str  # their checksum, or else a name that does not depend on their path


class _Config(_Versioned):
    """The contents of classifier.json."""

    visdis: str  # the version that wrote it
    keyword: str
    senses: list[str]
    params: dict[str, Any]
    backbone: _BackboneConfig
    models: list[str] = []  # the backbone, and SigLIP if it is used. Format 1 has no such list
    preprocessing: str
    sha256: dict[str, str]  # by file name


def save_classifier(classifier: Classifier, folder: Path) -> None:
    """Write the classifier's weights and classifier.json. The pretrained models are named, not copied."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / WEIGHTS).write_bytes(save(_tensors(classifier)))
    files = [WEIGHTS]
    if classifier.networks:
        if not classifier.networks.exists():
            raise VisdisError("The cache was cleaned while this keyword was in use. Run it again.")
        shutil.copyfile(classifier.networks, folder / NETWORKS)
        files.append(NETWORKS)
    backbone = find_backbone(classifier.params.backbone)
    revision = classifier.own_encoder or backbone.revision
    identity = classifier.own_encoder or _identity(backbone)
    models = [revision]
    if classifier.uses_siglip:
        models.append(SiglipText.revision)
    config = _Config(
        format=FORMAT,
        visdis=VERSION,
        keyword=classifier.keyword,
        senses=list(classifier.senses),
        params=asdict(classifier.params),
        backbone=_BackboneConfig(revision=revision, identity=identity),
        models=models,
        preprocessing=PREPROCESSING,
        sha256={name: _sha256(folder / name) for name in files},
    )
    (folder / CONFIG).write_text(config.model_dump_json(indent=2, ensure_ascii=True) + "\n", encoding="utf-8")


def load_classifier(folder: Path, backbone: str | None = None) -> Classifier:
    """Read a classifier's folder, or the export that holds it. `backbone` says where the same weights are now."""
    if (folder / "classifier" / CONFIG).exists():
        folder /= "classifier"
    if not (folder / CONFIG).exists():
        raise VisdisError(f"{folder} holds no classifier. Name a folder that `visdis export` wrote.")
    try:
        config = _read_config(folder)
        classifier = _read_classifier(config, folder, backbone)
    except OSError as error:
        raise VisdisError(f"{error.filename} cannot be read ({error.strerror}). Copy the folder again.") from error
    except (ValidationError, KeyError, TypeError) as error:
        raise _damaged(folder / CONFIG) from error
    _check_backbone(config.backbone, find_backbone(classifier.params.backbone))
    return classifier


def _tensors(classifier: Classifier) -> Arrays:
    """Return the classifier's arrays, with each weight of its regressions as "regression/feature"."""
    tensors = {**classifier.weights, "mean_picture": classifier.fitted_weights.mean_picture}
    for regression in _REGRESSIONS:
        for feature, weight in classifier.fitted_weights.regressions[regression].items():
            tensors[f"{regression}/{feature}"] = np.array([weight])
    if "nouns" in tensors:  # they are most of the file, so they are stored at half precision
        tensors["nouns"] = tensors["nouns"].astype(np.float16)
    return {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}


def _read_config(folder: Path) -> _Config:
    """Read classifier.json. Raise VisdisError if this version cannot classify with it."""
    text = (folder / CONFIG).read_bytes()
    stored_format = _Versioned.model_validate_json(text).format
    if stored_format > FORMAT:
        raise VisdisError(
            f"{folder} was written by a newer visdis (format {stored_format}; this one reads up to {FORMAT}). "
            "Upgrade visdis."
        )
    config = _Config.model_validate_json(text)
    if config.preprocessing != PREPROCESSING:
        raise VisdisError(
            f"{folder} was written by visdis {config.visdis}, which prepared pictures in another way. "
            "Use that version, or export again."
        )
    return config


def _read_classifier(config: _Config, folder: Path, backbone: str | None) -> Classifier:
    """Build the classifier. What an older format lacks is filled in here, so that no other code needs to know."""
    # A parameter that visdis no longer has shaped the training, and is not needed to classify.
    values = {name: value for name, value in config.params.items() if name in TUNABLES}
    if backbone:
        values["backbone"] = backbone
    weights = load(_verified(folder / WEIGHTS, config).read_bytes())
    networks = None
    if NETWORKS in config.sha256:
        networks = _verified(folder.resolve() / NETWORKS, config)
    if config.format == 1:  # which had neither SigLIP nor merged senses
        values["meaning"] = "off"
        weights.setdefault("owners", np.arange(len(weights["centres"])))
    params = Params.of(**values)

    senses = tuple(config.senses)
    senses_with_a_class = set(weights["owners"]) - {NO_SENSE}
    is_fine_tuned = params.training == "finetune"
    if len(senses) != len(senses_with_a_class) or is_fine_tuned != bool(networks):
        raise _damaged(folder / CONFIG)
    if config.format < _FIRST_FORMAT_WITH_EXEMPLARS:
        return CentreClassifier(config.keyword, senses, params, weights, networks)
    fitted_weights = fitted()
    if "mean_picture" in weights:  # the first files of format 3 hold no regressions
        fitted_weights = _pop_regressions(weights)
    return Classifier(config.keyword, senses, params, weights, networks, fitted_weights=fitted_weights)


def _pop_regressions(weights: Arrays) -> Weights:
    """Remove the regressions that `_tensors` added to the arrays, and return them."""
    regressions: dict[str, dict[str, float]] = {regression: {} for regression in _REGRESSIONS}
    for name in list(weights):
        regression, _, feature = name.partition("/")
        if feature:
            regressions[regression][feature] = weights.pop(name).item()
    return Weights(regressions, weights.pop("mean_picture"))


def _check_backbone(trained_on: _BackboneConfig, available: Backbone) -> None:
    """Raise VisdisError unless a backbone has the weights that the classifier was trained on."""
    identities = [_identity(available)]
    if available.repository:  # until format 3, torchvision's name stood for the weights that now come from the hub
        identities.append(f"{available.architecture} IMAGENET1K_V1")
    if trained_on.identity not in identities:
        raise VisdisError(
            f"This classifier was trained on the backbone {trained_on.revision}, but the one here is "
            f"{available.revision}, whose weights differ. Name a copy of the first with --backbone, or export again."
        )


def _verified(file: Path, config: _Config) -> Path:
    """Return the file, after checking it against the checksum in classifier.json."""
    if _sha256(file) != config.sha256[file.name]:
        raise _damaged(file)
    return file


def _damaged(file: Path) -> VisdisError:
    return VisdisError(f"{file} is damaged. Copy the folder again, or export anew.")


def _identity(backbone: Backbone) -> str:
    """Return a name for a backbone's weights that stays the same when they are moved, as a revision does not."""
    if backbone.repository:  # so that a pack's classifier can be saved without the model
        return MODELS[backbone.repository].sha256
    if backbone.weights is None:
        return f"{backbone.architecture} {backbone.revision}"
    if backbone.weights.is_dir():
        return _sha256(backbone.weights / "model.safetensors")
    return _sha256(backbone.weights)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
