"""What comes from the user's surroundings: the switches that flags set for the whole process, and paths."""

import os
import re
from pathlib import Path

VERSION = "0.1.0"  # here, as a checkout also runs without being installed
_PACKAGE = Path(__file__).resolve().parent
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").exists() else _PACKAGE.parent


def offline() -> bool:
    return os.environ.get("VISDIS_OFFLINE") == "1"


def chosen_device() -> str:
    return os.environ.get("VISDIS_DEVICE", "")


def wants_float() -> bool:
    return os.environ.get("VISDIS_PRECISION") == "float"


def typed_path(text: str | os.PathLike[str]) -> Path:
    """Without the quotes in which Windows copies a path."""
    return Path(re.sub(r"^\s*([\"'])(.+)\1\s*$", r"\2", os.fspath(text)))
