"""Fine-tune SGN and then DMIL end to end, with an estimate first and checkpoints on the way."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from visdis.encoders.device import best_device, one_at_a_time
from visdis.finetune import checkpoint
from visdis.finetune.descent import Descent, Views
from visdis.finetune.streams import BATCH, Streams, crops
from visdis.model import dmil
from visdis.model.arrays import Box, Floats, Rows
from visdis.model.localise import WHOLE
from visdis.params import Params
from visdis.progress import Progress

_SGN_SHARE = 0.1  # of DMIL's epochs. SGN believes every label, so longer training would teach it the noise
_SAVE_EVERY = 120  # seconds
_FORWARD_SHARE = 1 / 3  # of a training step's time
_CROPS_KEPT = 4000  # in memory, at 150 KB a view


def finetune(
    picture: Callable[[int], Image.Image], senses: Rows, params: Params, file: Path, progress: Progress
) -> Floats:
    """Train on pictures 0 to n - 1, whose bags are `senses`, and leave both networks in `file`.

    Returns DMIL's loss in each epoch. A run that was stopped goes on from its checkpoints beside `file`.
    """
    progress("Timing the networks", 0, 1)
    with one_at_a_time(best_device()):
        return _Run(picture, senses, params, file, progress).finish()


class _Run:
    def __init__(
        self, picture: Callable[[int], Image.Image], senses: Rows, params: Params, file: Path, progress: Progress
    ) -> None:
        self.file, self.progress = file, progress
        self.streams = streams = Streams(params.backbone, int(senses.max()) + 1, params.instance, params.seed)
        self.sgn = Descent(streams, streams.sgn, senses, params, math.ceil(_SGN_SHARE * params.epochs), None)
        self.dmil = Descent(streams, streams.dmil, senses, params, params.epochs, params.pooling)
        self.checkpoints = {self.sgn: file.with_suffix(".sgn.partial"), self.dmil: file.with_suffix(".dmil.partial")}
        for descent, partial in self.checkpoints.items():
            descent.resume(partial)
        self.batches = np.array_split(np.arange(len(senses)), math.ceil(len(senses) / BATCH))
        self.boxes: Sequence[Box] = [WHOLE] * len(senses)
        self.crops = lru_cache(_CROPS_KEPT)(lambda number, boxes: crops(picture(number), boxes))
        self.passes = 0  # through a network, of a batch or of a step
        self.total = len(self.batches) + sum(
            len(self.batches) * (not d.started) + len(d.to_come) for d in self.checkpoints
        )
        verb = "Resuming the fine-tuning" if self.sgn.started else "Fine-tuning SGN and DMIL"
        device = "CPU" if streams.device.type == "cpu" else "GPU"
        self.title = f"{verb}: about {in_words(self._estimate())} on the {device}"

    def finish(self) -> Floats:
        self._train(self.sgn, self._wholes)
        self.boxes = [box for batch in self._counted() for box in self.streams.localise(self._wholes(batch))[1]]
        self._train(self.dmil, self._instances)
        checkpoint.write(self.file, {**self.streams.state_dict(), "curve": torch.from_numpy(self.dmil.curve)})
        for partial in self.checkpoints.values():
            partial.unlink(missing_ok=True)
        return self.dmil.curve

    def _train(self, descent: Descent, views: Views) -> None:
        if not descent.started:
            descent.start(torch.cat([descent.features(views(batch)) for batch in self._counted()]))
        saved = time.monotonic()
        while descent.to_come:
            try:
                self._report()
            except BaseException:  # cancelled between two steps, when the state is whole
                descent.save(self.checkpoints[descent])
                raise
            descent.step(views)
            if not descent.to_come or time.monotonic() - saved > _SAVE_EVERY:
                descent.save(self.checkpoints[descent])
                saved = time.monotonic()

    def _estimate(self) -> float:
        """Seconds still to come, from the time that each network takes over a few bags."""
        rows = np.resize(self.batches[0], BATCH if self.streams.device.type != "cpu" else dmil.BAG_SIZE)
        count, seconds = len(self.boxes), 0.0
        for descent, views, forward_passes in ((self.sgn, self._wholes, 1), (self.dmil, self._instances, 0)):
            for _ in range(2):  # the first only warms up
                self.progress("Timing the networks", 0, 1)
                began = time.perf_counter()
                descent.backward(views(rows), np.zeros(1, np.intp))
                each = (time.perf_counter() - began) / len(rows)
                descent.stream.zero_grad()
            seen = count * (forward_passes + (not descent.started))
            seconds += each * (_FORWARD_SHARE * seen + sum(bags.size for bags, _ in descent.to_come))
        return seconds

    def _wholes(self, rows: Rows) -> Tensor:
        return torch.stack([self.crops(row, (WHOLE,)) for row in rows.tolist()])

    def _instances(self, rows: Rows) -> Tensor:
        return torch.stack([self.crops(row, self.streams.regions(self.boxes[row])) for row in rows.tolist()])

    def _counted(self) -> Iterator[Rows]:
        for batch in self.batches:
            self._report()
            yield batch

    def _report(self) -> None:
        self.progress(self.title, self.passes, self.total)
        self.passes += 1


def in_words(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * length:
            return f"{round(seconds / length)} {unit}"
    return "a minute"
