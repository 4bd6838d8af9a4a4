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
    """The coefficients of each regression, by its name and then by feature. scripts/fit_weights.py fits them."""

    regressions: Mapping[str, Mapping[str, float]]
    mean_picture: Floats  # the mean of SigLIP's embeddings of many photos, which centres any other

    def log_odds(self, regression: str, features: Features) -> Floats:
        """Return a regression's log odds. Where SigLIP's features are missing, its visual-only version answers."""
        inputs: Mapping[str, Floats | int] = {**features, "bias": 1}
        coefficients = self.regressions[regression]
        if coefficients.keys() - inputs.keys():
            coefficients = self.regressions[regression + VISUAL_ONLY]
        return np.asarray(sum(coefficient * inputs[name] for name, coefficient in coefficients.items()))


@cache
def fitted() -> Weights:
    """Return the shipped weights."""
    stored = json.loads(files(__package__).joinpath("weights.json").read_bytes())
    return Weights(stored["regressions"], np.array(stored["mean_picture"], np.float32))
