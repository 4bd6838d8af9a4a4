"""Stochastic gradient descent on one stream, as a fixed list of steps that can be resumed after any of them."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from visdis.errors import VisdisError
from visdis.finetune import checkpoint
from visdis.finetune.streams import BATCH_SIZE, Stream, Streams
from visdis.model import dmil
from visdis.model.arrays import Floats, Rows
from visdis.params import Params

LoadViews = Callable[[Rows], Tensor]  # takes the indices of pictures, and returns a stream's input for them
Step = tuple[Rows, Rows]  # the bags as picture indices, of shape (bags, bag size), and each bag's sense

_BAGS_PER_STEP = 8
_MAX_GRADIENT_NORM = 1.0  # without a limit, one bad step can undo a transformer's pretraining


class Descent:
    """The training of one stream.

    `senses` holds each picture's label. With a `pooling`, the loss is DMIL's loss on bags. With None, it is the cross
    entropy of each picture against its bag's label, which is how SGN learns.
    """

    def __init__(
        self, streams: Streams, stream: Stream, senses: Rows, params: Params, epochs: int, pooling: str | None
    ) -> None:
        self.streams = streams
        self.stream = stream
        self.senses = senses
        self.params = params
        self.pooling = pooling
        self.epochs = epochs if senses.any() else 0  # a softmax over one sense has nothing to learn
        self.steps = _draw_steps(senses, self.epochs, params.seed)
        self.head_is_fitted = False
        self.losses: list[float] = []  # one for each step taken
        self._optimiser = torch.optim.SGD(stream.parameters(), params.rate, momentum=dmil.MOMENTUM)
        self._scaler = torch.amp.GradScaler(streams.device.type, enabled=streams.precision == torch.float16)

    @property
    def remaining_steps(self) -> Sequence[Step]:
        return self.steps[len(self.losses) :]

    @property
    def loss_curve(self) -> Floats:
        """Return the mean loss of each epoch."""
        if not self.epochs:
            return np.zeros(1)
        return np.reshape(self.losses, (self.epochs, -1)).mean(axis=1)

    def features(self, views: Tensor) -> Tensor:
        """Return the input of the stream's head, without gradients and on the CPU."""
        with torch.no_grad(), self.streams.mixed_precision():
            return self.stream.features(views.to(self.streams.device)).float().cpu()

    def fit_head(self, features: Tensor) -> None:
        """Fit the head to the pretrained features of all pictures. A random head's gradients would spoil them."""
        senses = torch.from_numpy(self.senses)
        sense_means = [features[senses == sense].mean(dim=0) for sense in senses.unique()]
        shift = torch.stack(sense_means).mean(dim=0)
        centred = features - shift
        scale = max(centred.norm(dim=1).mean().item(), 1e-9)
        defaults = Params(pooling=self.pooling or "mean", seed=self.params.seed)
        settings = defaults.pick("pooling", "rate", "epochs", "seed")
        weights, _ = dmil.fit((centred / scale).numpy(), self.senses, **settings)
        self.stream.head.initialise(torch.from_numpy(weights), shift, scale)
        self.head_is_fitted = True

    def step(self, load_views: LoadViews) -> None:
        """Take the next step. Its gradients are accumulated over batches that fit in memory."""
        bags, senses = self.remaining_steps[0]
        bags_per_batch = max(1, BATCH_SIZE // bags.shape[1])
        loss = 0.0
        for start in range(0, len(bags), bags_per_batch):
            batch = slice(start, start + bags_per_batch)
            views = load_views(bags[batch].ravel())
            loss += self.backward(views, senses[batch], weight=len(bags[batch]) / len(bags))
        if not math.isfinite(loss):
            raise VisdisError("Fine-tuning diverged. Try a lower learning rate.")
        # The learning rate decays linearly to zero.
        self._optimiser.param_groups[0]["lr"] = self.params.rate * len(self.remaining_steps) / len(self.steps)
        self._scaler.unscale_(self._optimiser)
        torch.nn.utils.clip_grad_norm_(self.stream.parameters(), _MAX_GRADIENT_NORM)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self.stream.zero_grad()
        self.losses.append(loss)

    def backward(self, views: Tensor, senses: Rows, weight: float = 1.0) -> float:
        """Add the gradients of some bags, and return their loss times `weight`. `views` holds one bag after another."""
        with self.streams.mixed_precision():
            logits = self.stream(views.to(self.streams.device)).float()
        bag_labels = torch.from_numpy(senses).to(logits.device)
        if self.pooling:
            logits_by_bag = logits.unflatten(0, (len(bag_labels), -1))
            loss = weight * dmil.bag_loss(logits_by_bag, bag_labels, self.pooling)
        else:
            picture_labels = bag_labels.repeat_interleave(len(logits) // len(bag_labels))
            loss = weight * torch.nn.functional.cross_entropy(logits, picture_labels)
        self._scaler.scale(loss).backward()
        return loss.item()

    def save(self, file: Path) -> None:
        """Write a checkpoint, from which `resume` continues exactly."""
        tensors = {}
        for name, tensor in self.stream.state_dict().items():
            tensors[f"weights.{name}"] = tensor
        if self.remaining_steps:
            for number, state in self._optimiser.state_dict()["state"].items():
                tensors[f"velocity.{number}"] = state["momentum_buffer"]
        for name, value in self._scaler.state_dict().items():
            tensors[f"scaler.{name}"] = torch.from_numpy(np.array(value))
        tensors["losses"] = torch.tensor(self.losses, dtype=torch.float64)
        checkpoint.write(file, tensors)

    def resume(self, file: Path) -> None:
        """Restore the state from a checkpoint, if there is a readable one."""
        tensors = checkpoint.read(file)
        if tensors is None:
            return
        self.stream.load_state_dict(checkpoint.section(tensors, "weights."))

        optimiser_state = {}
        for number, velocity in checkpoint.section(tensors, "velocity.").items():
            optimiser_state[int(number)] = {"momentum_buffer": velocity}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": optimiser_state})

        scaler_state = checkpoint.section(tensors, "scaler.")
        self._scaler.load_state_dict({name: value.item() for name, value in scaler_state.items()})
        self.head_is_fitted = True
        self.losses = tensors["losses"].tolist()


def _draw_steps(senses: Rows, epochs: int, seed: int) -> list[Step]:
    rng = np.random.default_rng(seed)
    bags_per_sense = max(1, _BAGS_PER_STEP // (senses.max() + 1))
    steps: list[Step] = []
    for _ in range(epochs):
        steps.extend(dmil.draw_bags(senses, rng, bags_per_sense))
    return steps
