"""Logistic regression for questions with several answers, of which any number may be right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from visdis.model.arrays import Floats, Mask
from visdis.model.weights import Features

_TOLERANCE = 1e-4  # of the gradient


@dataclass(frozen=True)
class Choices:
    """n questions with k answers each. A question of yes or no has a second answer whose features are all 0."""

    features: Floats  # (n, k, features)
    right: Mask  # (n, k)
    weights: Floats  # (n,)


def choices(features: Features, used: Sequence[str], right: Mask, weights: Floats | float = 1) -> Choices:
    """`right` has shape (n, k), and the answer "none of these" is added to them."""
    stacked = np.stack(
        [np.broadcast_to(features[name] if name != "bias" else 1, right.shape) for name in used], axis=-1
    )
    right = np.c_[right, ~right.any(axis=1)]
    return Choices(np.pad(stacked.astype(float), ((0, 0), (0, 1), (0, 0))), right, np.ones(len(right)) * weights)


def joined(some: Sequence[Choices]) -> Choices:
    """With a total weight of 1, so that every search counts alike. Answers are padded with impossible ones."""
    most = max(each.right.shape[1] for each in some)
    pads = [((0, 0), (0, most - each.right.shape[1])) for each in some]
    features = [np.pad(e.features, (*pad, (0, 0)), constant_values=np.nan) for e, pad in zip(some, pads, strict=True)]
    weights = np.concatenate([each.weights for each in some])
    right = np.concatenate([np.pad(each.right, pad) for each, pad in zip(some, pads, strict=True)])
    return Choices(np.concatenate(features), right, weights / weights.sum())


def loss(asked: Sequence[Choices], weights: Floats) -> tuple[float, Floats]:
    """The negative log of the chance of a right answer, summed over searches, and its gradient."""
    total, gradient = 0.0, np.zeros(len(weights))
    for each in asked:
        odds = np.nan_to_num(each.features @ weights, nan=-np.inf)
        right = np.where(each.right, odds, -np.inf)
        every, wanted = (logsumexp(some, axis=1, keepdims=True) for some in (odds, right))
        errors = each.weights[:, None] * (np.exp(odds - every) - np.exp(right - wanted))
        total += each.weights @ (every - wanted)[:, 0]
        gradient += np.tensordot(errors, np.nan_to_num(each.features), 2)
    return total, gradient


def regression(asked: Sequence[Choices], ridge: float, start: Floats | None = None) -> Floats:
    """The ridge keeps the weights finite where the answers can be told apart without fault."""
    every = joined(asked)
    spread = np.nanstd(every.features[:, :-1], axis=(0, 1))
    scale = np.where(spread > 0, spread, 1)

    def penalised(scaled: Floats) -> tuple[float, Floats]:
        value, gradient = loss([every], scaled / scale)
        pull = ridge / len(asked) * (spread > 0) * scaled
        return value + pull @ scaled / 2, gradient / scale + pull

    return np.asarray(minimize(penalised, scale * (0 if start is None else start), jac=True, tol=_TOLERANCE).x / scale)
