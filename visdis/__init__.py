"""visdis finds the visual senses of a keyword. The names in `__all__` are its whole public API."""

from typing import TYPE_CHECKING, Any

from visdis.errors import VisdisError

if TYPE_CHECKING:
    from visdis.api import Audit, Disambiguation, SenseClassifier, audit, load_classifier, run

__all__ = ["Audit", "Disambiguation", "SenseClassifier", "VisdisError", "audit", "load_classifier", "run"]


def __getattr__(name: str) -> Any:
    """Imports the pipeline on first use, so that `visdis --help` does not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module 'visdis' has no attribute {name!r}")
    from visdis import api

    return getattr(api, name)
