"""SGD on one stream, as a fixed list of steps that can be left and taken up again after any of them."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from visdis.errors import VisdisError
from visdis.finetune import checkpoint
from visdis.finetune.streams import BATCH, Stream, Streams
from visdis.model import dmil
from visdis.model.arrays import Floats, Rows
from visdis.params import Params

Views = Callable[[Rows], Tensor]  # from pictures' numbers to what a stream sees of them

_BAGS_A_STEP = 8
_LONGEST_GRADIENT = 1.0  # without a limit, one bad step can undo a transformer's pretraining


class Descent:
    """With no pooling, each picture is taken at its bag's word, which is how SGN learns."""

    def __init__(
        self, streams: Streams, stream: Stream, senses: Rows, params: Params, epochs: int, pooling: str | None
    ) -> None:
        self.streams, self.stream, self.senses, self.params, self.pooling = streams, stream, senses, params, pooling
        rng, each = np.random.default_rng(params.seed), max(1, _BAGS_A_STEP // (senses.max() + 1))
        self.epochs = epochs if senses.any() else 0  # a softmax over one sense has nothing to learn
        self.steps = [step for _ in range(self.epochs) for step in dmil.draw_bags(senses, rng, each)]
        self.started = False
        self.losses: list[float] = []  # one for each step taken
        self._sgd = torch.optim.SGD(stream.parameters(), params.rate, momentum=dmil.MOMENTUM)
        self._scaler = torch.amp.GradScaler(streams.device.type, enabled=streams.precision == torch.float16)

    @property
    def to_come(self) -> Sequence[tuple[Rows, Rows]]:
        return self.steps[len(self.losses) :]

    @property
    def curve(self) -> Floats:
        """Each epoch's mean loss."""
        return np.reshape(self.losses, (self.epochs, -1)).mean(axis=1) if self.epochs else np.zeros(1)

    def features(self, views: Tensor) -> Tensor:
        with torch.no_grad(), self.streams.mixed_precision():
            return self.stream.features(views.to(self.streams.device)).float().cpu()

    def start(self, features: Tensor) -> None:
        """Fit the head to the pretrained features first. A random head's gradients would only spoil them."""
        senses = torch.from_numpy(self.senses)
        shift = torch.stack([features[senses == sense].mean(dim=0) for sense in senses.unique()]).mean(dim=0)
        spread = max((features - shift).norm(dim=1).mean().item(), 1e-9)
        usual = Params(pooling=self.pooling or "mean", seed=self.params.seed)
        settings = usual.pick("pooling", "rate", "epochs", "seed")
        weights, _ = dmil.fit(((features - shift) / spread).numpy(), self.senses, **settings)
        self.stream.head.start(torch.from_numpy(weights), shift, spread)
        self.started = True

    def step(self, views: Views) -> None:
        bags, senses = self.to_come[0]
        loss, at_once = 0.0, max(1, BATCH // bags.shape[1])
        for start in range(0, len(bags), at_once):
            some = slice(start, start + at_once)
            loss += self.backward(views(bags[some].ravel()), senses[some], share=len(bags[some]) / len(bags))
        if not math.isfinite(loss):
            raise VisdisError("Fine-tuning diverged. Try a lower learning rate.")
        self._sgd.param_groups[0]["lr"] = self.params.rate * len(self.to_come) / len(self.steps)
        self._scaler.unscale_(self._sgd)
        torch.nn.utils.clip_grad_norm_(self.stream.parameters(), _LONGEST_GRADIENT)
        self._scaler.step(self._sgd)
        self._scaler.update()
        self.stream.zero_grad()
        self.losses.append(loss)

    def backward(self, views: Tensor, senses: Rows, share: float = 1.0) -> float:
        """Add the gradients of some bags, whose pictures come one bag after another. Returns their part of the loss."""
        with self.streams.mixed_precision():
            logits = self.stream(views.to(self.streams.device)).float()
        labels = torch.from_numpy(senses).to(logits.device)
        if self.pooling:
            loss = share * dmil.bag_loss(logits.unflatten(0, (len(labels), -1)), labels, self.pooling)
        else:
            loss = share * torch.nn.functional.cross_entropy(
                logits, labels.repeat_interleave(len(logits) // len(labels))
            )
        self._scaler.scale(loss).backward()
        return loss.item()

    def save(self, file: Path) -> None:
        tensors = {f"weights.{name}": tensor for name, tensor in self.stream.state_dict().items()}
        if self.to_come:
            velocities = self._sgd.state_dict()["state"].items()
            tensors |= {f"velocity.{number}": state["momentum_buffer"] for number, state in velocities}
        scaler = self._scaler.state_dict().items()
        tensors |= {f"scaler.{name}": torch.from_numpy(np.array(value)) for name, value in scaler}
        checkpoint.write(file, tensors | {"losses": torch.tensor(self.losses, dtype=torch.float64)})

    def resume(self, file: Path) -> None:
        if (tensors := checkpoint.read(file)) is None:
            return
        self.stream.load_state_dict(checkpoint.part(tensors, "weights."))
        velocities = {int(n): {"momentum_buffer": v} for n, v in checkpoint.part(tensors, "velocity.").items()}
        self._sgd.load_state_dict(self._sgd.state_dict() | {"state": velocities})
        self._scaler.load_state_dict(
            {name: value.item() for name, value in checkpoint.part(tensors, "scaler.").items()}
        )
        self.started, self.losses = True, tensors["losses"].tolist()
