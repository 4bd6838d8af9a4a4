"""The Python API: `run`, `audit` and `load_classifier`, whose results hold DataFrames."""

from visdis.api.audits import Audit, audit
from visdis.api.classifier import SenseClassifier, load_classifier
from visdis.api.disambiguation import Disambiguation
from visdis.api.senses import run

__all__ = ["Audit", "Disambiguation", "SenseClassifier", "audit", "load_classifier", "run"]
