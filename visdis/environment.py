"""The version, the app's folder, and the environment variables that flags set for the whole process."""

import os
import re
from pathlib import Path

VERSION = "0.1.0"  # not read from the package's metadata, because a checkout also runs without being installed
_PACKAGE = Path(__file__).resolve().parent
# An installed package holds the app in _app. In a checkout, the app lies beside the package.
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").exists() else _PACKAGE.parent


def offline() -> bool:
    """Return whether --offline forbids all use of the network."""
    return os.environ.get("VISDIS_OFFLINE") == "1"


def chosen_device() -> str:
    """Return the torch device that --device names, or "" if visdis is to choose one."""
    return os.environ.get("VISDIS_DEVICE", "")


def wants_float() -> bool:
    """Return whether the user has turned int8 inference off."""
    return os.environ.get("VISDIS_PRECISION") == "float"


def paths_in(variable: str) -> tuple[Path, ...]:
    """Return the paths in an environment variable, which separates them as PATH does."""
    return tuple(Path(part) for part in os.environ.get(variable, "").split(os.pathsep) if part)


def typed_path(text: str | os.PathLike[str]) -> Path:
    """Return a path that the user typed, without the quotes that Windows adds to a copied path."""
    return Path(re.sub(r"^\s*([\"'])(.+)\1\s*$", r"\2", os.fspath(text)))
