"""Keeps outside services out of a measurement, so that its figures depend on the folders alone."""

import os

from visdis.encoders.backbones import find_backbone
from visdis.encoders.siglip import SiglipText
from visdis.params import Params


def go_offline(*more_backbones: str) -> None:
    """Download the models, and then forbid all further use of the network."""
    SiglipText().encode(["picture"])
    for name in (Params().backbone, *more_backbones):
        _ = find_backbone(name).weights
    os.environ["VISDIS_OFFLINE"] = "1"
