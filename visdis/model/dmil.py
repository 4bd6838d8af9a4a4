"""DMIL, deep multiple-instance learning (the paper's equations 6 to 11).

A sense is a bag, its pictures are instances, and only the bag has a label.
"""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from visdis.model.arrays import Floats, Rows

if TYPE_CHECKING:
    from torch import Tensor

# From instance logits h (bags, instances, senses) to bag logits (bags, senses).
POOLINGS: dict[str, Callable[["Tensor"], "Tensor"]] = {
    "max": lambda h: h.amax(dim=1),
    "mean": lambda h: h.mean(dim=1),
    "log": lambda h: h.logsumexp(dim=1).logaddexp(h.new_zeros(())),
}

BAG_SIZE = 4  # with a third of the pictures wrong, 99 in 100 such bags still hold a right one
MOMENTUM = 0.9  # the usual value, as the paper gives none
# Unit vectors are short for the paper's learning rates. This is about the length of its fully connected features.
_INPUT_SCALE = 10.0
_BAGS_PER_STEP = 8  # of each sense: with one, max pooling would learn from one picture a step


def draw_bags(senses: Rows, rng: np.random.Generator, bags_per_sense: int) -> Iterator[tuple[Rows, Rows]]:
    """Yield the training steps of one epoch.

    Parameters
    ----------
    senses : integer array of shape (n,)
    rng : numpy.random.Generator
    bags_per_sense : int
        In each step.

    Returns
    -------
    iterator of pairs
        Rows of shape (bags, BAG_SIZE), and senses of shape (bags,).
    """
    members = [np.flatnonzero(senses == sense) for sense in range(senses.max() + 1)]
    pictures_per_step = bags_per_sense * BAG_SIZE  # of each sense
    steps = math.ceil(len(senses) / (pictures_per_step * len(members)))
    # Every sense gives as many pictures, so a small one repeats its own.
    drawn = np.stack([np.resize(rng.permutation(own), steps * pictures_per_step) for own in members])
    for of_step in np.hsplit(drawn, steps):
        yield of_step.reshape(-1, BAG_SIZE), np.repeat(np.arange(len(members)), bags_per_sense)


def bag_loss(logits: "Tensor", senses: "Tensor", pooling: str) -> "Tensor":
    """Return the cross-entropy of the pooled instance logits against each bag's sense.

    Parameters
    ----------
    logits : tensor of shape (bags, instances, senses)
    senses : tensor of shape (bags,)
    pooling : {"max", "mean", "log"}
    """
    log_probabilities = POOLINGS[pooling](logits).log_softmax(dim=1)
    return -log_probabilities.gather(1, senses[:, None]).mean()


def loss_and_gradient(logits: Floats, senses: Rows, pooling: str) -> tuple[float, Floats]:
    """Return `bag_loss` and its gradient without torch, which is slow to import.

    Parameters
    ----------
    logits : array of shape (bags, instances, senses)
    senses : integer array of shape (bags,)
    pooling : {"max", "mean", "log"}
    """
    # `shares` is the derivative of each pooled logit by its instances' logits.
    if pooling == "max":
        pooled = logits.max(axis=1)
        is_highest = (logits == pooled[:, None]).astype(logits.dtype)
        shares = is_highest / is_highest.sum(axis=1, keepdims=True)
    elif pooling == "mean":
        pooled = logits.mean(axis=1)
        shares = np.full_like(logits, 1 / logits.shape[1])
    else:
        pooled = np.logaddexp(np.logaddexp.reduce(logits, axis=1), 0)
        shares = np.exp(logits - pooled[:, None])
    own = np.arange(len(senses)), senses
    neg_log_probabilities = np.logaddexp.reduce(pooled, axis=1, keepdims=True) - pooled
    errors = np.exp(-neg_log_probabilities)
    errors[own] -= 1
    return float(neg_log_probabilities[own].mean()), shares * errors[:, None] / len(senses)


def fit(instances: Floats, senses: Rows, *, pooling: str, rate: float, epochs: int, seed: int) -> tuple[Floats, Floats]:
    """Train a linear head by SGD.

    Parameters
    ----------
    instances : array of shape (n, d)
    senses : integer array of shape (n,)
    pooling, rate, epochs, seed
        As in `Params`.

    Returns
    -------
    weights : array of shape (senses, d)
    curve : array of shape (epochs,)
        Each epoch's loss.
    """
    x = _INPUT_SCALE * instances.astype(np.float32)
    weights = np.zeros((x.shape[1], senses.max() + 1), np.float32)
    velocity = np.zeros_like(weights)
    rng = np.random.default_rng(seed)
    curve = []
    for _ in range(epochs):
        losses = []
        for bags, labels in draw_bags(senses, rng, _BAGS_PER_STEP):
            drawn = x[bags.ravel()]
            logits = (drawn @ weights).reshape(*bags.shape, -1)
            loss, gradient = loss_and_gradient(logits, labels, pooling)
            velocity = MOMENTUM * velocity + drawn.T @ gradient.reshape(len(drawn), -1)
            weights -= rate * velocity
            losses.append(loss)
        curve.append(np.mean(losses))
    return _INPUT_SCALE * weights.T, np.array(curve)
