"""Teach: a linear head that learns from the user's answers how to correct the classifier's probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from visdis.model.arrays import Floats, Rows

UNANSWERED = -1
_FLOOR = 0.02  # added to each probability, so that a few answers can overturn one that is close to certain
_PRIOR_VARIANCE = 100.0  # of the log odds that the head adds to a picture
_WEIGHT_PER_MOVE = 0.03  # the factor by which a sense's other pictures count less for each move after the first
_ANSWER_VARIANCE = 4.0  # of the log odds that one answer gives its own picture
_MIN_DOUBT = 0.05  # so that even a picture that the classifier is sure of counts a little


def fit_head(vectors: Floats, probabilities: Floats, answers: Rows, moves: Rows) -> Floats:
    """Fit a ridge logistic regression whose offset is the classifier's own log probabilities.

    A sense's other pictures together count as one answer that they are right. Or else dropping one picture would drop
    its whole sense. Moving several to another sense casts doubt on that border, so the others then count less.

    Parameters
    ----------
    vectors : array of shape (n, d), of unit length
    probabilities : array of shape (n, senses)
        What a row lacks of 1 is the probability of none of the senses.
    answers : integer array of shape (n,)
        The index of the sense that the user chose, the number of senses for none of them, or UNANSWERED.
    moves : integer array of shape (senses,)
        How many of each sense's pictures the user moved to another of the senses that were found.

    Returns
    -------
    array of shape (senses, d)
        What each sense's log odds gain over those of none.
    """
    offsets = _log_probabilities(probabilities)
    predicted = offsets.argmax(axis=1)
    is_answered = answers != UNANSWERED
    one_hot_answers = np.eye(offsets.shape[1])[answers]
    targets = np.where(is_answered[:, None], one_hot_answers, softmax(offsets, axis=1))

    later_moves = np.append(moves - 1, 0).clip(min=0)  # the last is for "none of these"
    weight_by_sense = _WEIGHT_PER_MOVE**later_moves
    unanswered_weights = weight_by_sense[predicted] / np.bincount(predicted)[predicted]
    weights = np.where(is_answered, 1, unanswered_weights)[:, None]
    shape = offsets.shape[1], vectors.shape[1]

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        head = flat.reshape(shape)
        log_predicted = log_softmax(offsets + vectors @ head.T, axis=1)
        loss = -(weights * targets * log_predicted).sum() + flat @ flat / (2 * _PRIOR_VARIANCE)
        gradient = (weights * (np.exp(log_predicted) - targets)).T @ vectors + head / _PRIOR_VARIANCE
        return float(loss), gradient.ravel()

    head = minimize(loss_and_gradient, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B").x.reshape(shape)
    return np.asarray(head[:-1] - head[-1], np.float32)


def corrected(head: Floats, vectors: Floats, probabilities: Floats) -> Floats:
    """Return the probabilities as the head corrects them. A picture whose vector is NaN keeps its own."""
    gains = np.pad(np.nan_to_num(vectors) @ head.T, ((0, 0), (0, 1)))
    taught = softmax(_log_probabilities(probabilities) + gains, axis=1)[:, :-1]
    return np.where(np.isnan(vectors[:, :1]), probabilities, taught)


def most_informative(vectors: Floats, probabilities: Floats, answered: Rows, count: int) -> list[int]:
    """Return up to `count` pictures, each the one whose answer would say most about the others, given the earlier ones.

    This is active learning by variance reduction, with the head as a Gaussian process. A picture is informative if many
    uncertain ones are like it, and none of them has an answer.
    """
    covariance = _PRIOR_VARIANCE * (vectors @ vectors.T).astype(float)
    surest = np.maximum(probabilities.max(axis=1), 1 - probabilities.sum(axis=1))
    doubt = 1 - surest + _MIN_DOUBT

    def after_answer(covariance: Floats, row: int) -> Floats:
        return covariance - np.outer(covariance[row], covariance[row]) / (covariance[row, row] + _ANSWER_VARIANCE)

    for row in answered:
        covariance = after_answer(covariance, row)
    chosen: list[int] = []
    for _ in range(min(count, len(vectors) - len(answered))):
        gains = covariance.clip(min=0) ** 2 @ doubt / (covariance.diagonal() + _ANSWER_VARIANCE)
        gains[[*answered, *chosen]] = -np.inf
        chosen.append(int(gains.argmax()))
        covariance = after_answer(covariance, chosen[-1])
    return chosen


def _log_probabilities(probabilities: Floats) -> Floats:
    """Return the log of each sense's probability and then of none's, each with the floor added."""
    none = (1 - probabilities.sum(axis=1, keepdims=True)).clip(min=0)
    return np.log(np.hstack([probabilities, none]) + _FLOOR)
