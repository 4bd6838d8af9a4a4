"""The fitted weights. Every judgement that the method makes is a logistic regression on a few named features."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from visdis.model.arrays import Floats

Features = Mapping[str, Floats]  # arrays that broadcast to one shape
# This ends the name of a regression that reads no SigLIP feature. Saved classifiers hold it, so it cannot change.
VISUAL_ONLY = " by look"


@dataclass(frozen=True, eq=False)
class Weights:
    """As scripts/fit_weights.py writes them."""

    regressions: Mapping[str, Mapping[str, float]]
    mean_picture: Floats  # SigLIP's embedding of no picture in particular

    def log_odds(self, question: str, features: Features) -> Floats:
        """Return a regression's log odds. Where SigLIP's features are missing, its version without them answers."""
        weights = self.regressions[question]
        if not weights.keys() - {"bias"} <= features.keys():
            weights = self.regressions[question + VISUAL_ONLY]
        return np.asarray(sum(weight * (features[name] if name != "bias" else 1) for name, weight in weights.items()))


@cache
def fitted() -> Weights:
    """Return the shipped weights."""
    stored = json.loads(files(__package__).joinpath("weights.json").read_bytes())
    return Weights(stored["regressions"], np.array(stored["mean_picture"], np.float32))
