"""Fits a conditional logit: a logistic regression that chooses among several answers, of which any may be right.

Each answer has its own features, and all share one vector of coefficients. scikit-learn has no such model.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from visdis.model.arrays import Floats, Mask
from visdis.model.weights import Features

_TOLERANCE = 1e-4  # of the gradient


@dataclass(frozen=True)
class Questions:
    """n questions with k answers each. A question of yes or no has a second answer whose features are all 0."""

    features: Floats  # (n, k, features), with NaN for an answer that is only padding
    is_right: Mask  # (n, k)
    weights: Floats  # (n,): how much each question counts


def make_questions(features: Features, names: Sequence[str], is_right: Mask, weights: Floats | float = 1) -> Questions:
    """Return questions with the named features, and with "none of these" as one more answer.

    `is_right` has shape (n, k), to which each feature must broadcast. "None of these" is right where no other is.
    """
    values: dict[str, Floats | int] = {**features, "bias": 1}
    stacked = np.stack([np.broadcast_to(values[name], is_right.shape) for name in names], axis=-1)
    none_is_right = ~is_right.any(axis=1)
    return Questions(
        features=np.pad(stacked.astype(float), ((0, 0), (0, 1), (0, 0))),
        is_right=np.column_stack([is_right, none_is_right]),
        weights=np.ones(len(is_right)) * weights,
    )


def concatenate(parts: Sequence[Questions]) -> Questions:
    """Return several sets of questions as one, with a total weight of 1, so that every search counts alike."""
    answer_count = max(part.is_right.shape[1] for part in parts)
    features, is_right = [], []
    for part in parts:
        padding = (0, answer_count - part.is_right.shape[1])
        features.append(np.pad(part.features, ((0, 0), padding, (0, 0)), constant_values=np.nan))
        is_right.append(np.pad(part.is_right, ((0, 0), padding)))
    weights = np.concatenate([part.weights for part in parts])
    return Questions(np.concatenate(features), np.concatenate(is_right), weights / weights.sum())


def loss_and_gradient(questions: Questions, coefficients: Floats) -> tuple[float, Floats]:
    """Return the weighted negative log probability of a right answer, and its gradient."""
    logits = np.nan_to_num(questions.features @ coefficients, nan=-np.inf)
    right_logits = np.where(questions.is_right, logits, -np.inf)
    log_total = logsumexp(logits, axis=1, keepdims=True)
    log_right = logsumexp(right_logits, axis=1, keepdims=True)
    loss = questions.weights @ (log_total - log_right)[:, 0]

    probabilities = np.exp(logits - log_total)
    probabilities_if_right = np.exp(right_logits - log_right)
    errors = questions.weights[:, None] * (probabilities - probabilities_if_right)
    gradient = np.tensordot(errors, np.nan_to_num(questions.features), 2)
    return float(loss), gradient


def fit_coefficients(searches: Sequence[Questions], ridge: float, start: Floats | None = None) -> Floats:
    """Return the coefficients that minimise the loss over the questions of some searches.

    The ridge penalty keeps them finite where the answers are separable. It applies to standardised features, and
    not to a constant one such as the bias.
    """
    questions = concatenate(searches)
    deviations = np.nanstd(questions.features[:, :-1], axis=(0, 1))
    varies = deviations > 0
    scale = np.where(varies, deviations, 1)

    def penalised_loss(standardised: Floats) -> tuple[float, Floats]:
        loss, gradient = loss_and_gradient(questions, standardised / scale)
        penalty_gradient = ridge / len(searches) * varies * standardised
        penalty = penalty_gradient @ standardised / 2
        return loss + penalty, gradient / scale + penalty_gradient

    if start is None:
        start = np.zeros(len(scale))
    best = minimize(penalised_loss, scale * start, jac=True, tol=_TOLERANCE)
    return np.asarray(best.x / scale)
