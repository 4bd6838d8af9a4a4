"""DMIL, deep multiple-instance learning (the paper's equations 6 to 11).

A sense is a bag, its pictures are instances, and only the bag has a label.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from visdis.method.arrays import Floats, Rows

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
    import torch

    x = torch.from_numpy(_GAIN * instances.astype(np.float32))
    weights = torch.zeros(x.shape[1], senses.max() + 1, requires_grad=True)
    velocity = torch.zeros_like(weights)  # by hand, because torch.optim takes a second to import
    rng = np.random.default_rng(seed)
    curve = []
    for _ in range(epochs):
        losses = []
        for bags, labels in draw_bags(senses, rng, _BAGS_A_STEP):
            loss = bag_loss(x[bags] @ weights, torch.from_numpy(labels), pooling)
            velocity = MOMENTUM * velocity + torch.autograd.grad(loss, weights)[0]
            weights = (weights - rate * velocity).detach().requires_grad_()
            losses.append(loss.item())
        curve.append(np.mean(losses))
    return _GAIN * weights.detach().numpy().T, np.array(curve)
