"""DMIL, deep multiple-instance learning (the paper's equations 6 to 11).

A sense is a bag, its pictures are instances, and only the bag has a label.
"""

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
_GAIN = 10.0  # unit vectors are short for the paper's learning rates; this is about the length of its fc features
_BAGS_A_STEP = 8  # of each sense: with one, max pooling would learn from one picture a step


def draw_bags(senses: Rows, rng: np.random.Generator, each: int) -> Iterator[tuple[Rows, Rows]]:
    """The training steps of one epoch.

    Parameters
    ----------
    senses : integer array of shape (n,)
    rng : numpy.random.Generator
    each : int
        The bags of every sense in one step.

    Returns
    -------
    iterator of pairs
        Rows of shape (bags, BAG_SIZE), and senses of shape (bags,).
    """
    members = [np.flatnonzero(senses == sense) for sense in range(senses.max() + 1)]
    step = each * BAG_SIZE
    count = -(-len(senses) // (step * len(members))) * step
    drawn = np.stack([np.resize(rng.permutation(own), count) for own in members])
    for start in range(0, count, step):
        yield drawn[:, start : start + step].reshape(-1, BAG_SIZE), np.repeat(np.arange(len(members)), each)


def bag_loss(logits: "Tensor", senses: "Tensor", pooling: str) -> "Tensor":
    """Cross-entropy of the pooled instance logits against each bag's sense.

    Parameters
    ----------
    logits : tensor of shape (bags, instances, senses)
    senses : tensor of shape (bags,)
    pooling : {"max", "mean", "log"}
    """
    return -POOLINGS[pooling](logits).log_softmax(dim=1).gather(1, senses[:, None]).mean()


def loss_and_gradient(logits: Floats, senses: Rows, pooling: str) -> tuple[float, Floats]:
    """`bag_loss` and its gradient, without torch, so that a head on stored features needs no network library.

    Parameters
    ----------
    logits : array of shape (bags, instances, senses)
    senses : integer array of shape (bags,)
    pooling : {"max", "mean", "log"}
    """
    if pooling == "max":
        pooled = logits.max(axis=1)
        shares = (best := (logits == pooled[:, None]).astype(logits.dtype)) / best.sum(axis=1, keepdims=True)
    elif pooling == "mean":
        pooled, shares = logits.mean(axis=1), np.full_like(logits, 1 / logits.shape[1])
    else:
        pooled = np.logaddexp(np.logaddexp.reduce(logits, axis=1), 0)
        shares = np.exp(logits - pooled[:, None])
    own = np.arange(len(senses)), senses
    surprise = np.logaddexp.reduce(pooled, axis=1, keepdims=True) - pooled
    errors = np.exp(-surprise)
    errors[own] -= 1
    return float(surprise[own].mean()), shares * errors[:, None] / len(senses)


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
    x = _GAIN * instances.astype(np.float32)
    weights = np.zeros((x.shape[1], senses.max() + 1), np.float32)
    velocity, rng, curve = np.zeros_like(weights), np.random.default_rng(seed), []
    for _ in range(epochs):
        losses = []
        for bags, labels in draw_bags(senses, rng, _BAGS_A_STEP):
            drawn = x[bags.ravel()]
            loss, slopes = loss_and_gradient((drawn @ weights).reshape(*bags.shape, -1), labels, pooling)
            velocity = MOMENTUM * velocity + drawn.T @ slopes.reshape(len(drawn), -1)
            weights -= rate * velocity
            losses.append(loss)
        curve.append(np.mean(losses))
    return _GAIN * weights.T, np.array(curve)
