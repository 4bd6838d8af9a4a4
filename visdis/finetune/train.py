"""Fine-tunes SGN and then DMIL end to end. It estimates the time first, and saves checkpoints as it goes."""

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
from visdis.finetune.descent import Descent, LoadViews
from visdis.finetune.streams import BATCH_SIZE, Streams, crops
from visdis.model import dmil
from visdis.model.arrays import Box, Floats, Rows
from visdis.model.localise import WHOLE
from visdis.params import Params
from visdis.progress import Progress

# SGN trains for this share of DMIL's epochs. It trusts every label, so longer training would teach it the noise.
_SGN_EPOCH_SHARE = 0.1
_CHECKPOINT_SECONDS = 120
_FORWARD_TIME_SHARE = 1 / 3  # of a training step
_MAX_CACHED_CROPS = 4000  # a view takes 150 KB

LoadPicture = Callable[[int], Image.Image]


def finetune(load_picture: LoadPicture, senses: Rows, params: Params, file: Path, progress: Progress) -> Floats:
    """Train both networks, save them in `file`, and return DMIL's loss in each epoch.

    `load_picture(i)` returns the picture whose label is `senses[i]`. A run that was stopped resumes from its
    checkpoints, which lie beside `file`.
    """
    progress("Timing the networks", 0, 1)
    with one_at_a_time(best_device()):
        return _Training(load_picture, senses, params, file, progress).run()


class _Training:
    def __init__(self, load_picture: LoadPicture, senses: Rows, params: Params, file: Path, progress: Progress) -> None:
        self.file = file
        self.progress = progress
        self.streams = Streams(params.backbone, int(senses.max()) + 1, params.instance, params.seed)
        sgn_epochs = math.ceil(_SGN_EPOCH_SHARE * params.epochs)
        self.sgn = Descent(self.streams, self.streams.sgn, senses, params, sgn_epochs, pooling=None)
        self.dmil = Descent(self.streams, self.streams.dmil, senses, params, params.epochs, params.pooling)
        self.checkpoints = {self.sgn: file.with_suffix(".sgn.partial"), self.dmil: file.with_suffix(".dmil.partial")}
        for descent, checkpoint_file in self.checkpoints.items():
            descent.resume(checkpoint_file)

        @lru_cache(_MAX_CACHED_CROPS)
        def load_crops(index: int, boxes: tuple[Box, ...]) -> Tensor:
            return crops(load_picture(index), boxes)

        self.load_crops = load_crops
        self.batches = np.array_split(np.arange(len(senses)), math.ceil(len(senses) / BATCH_SIZE))
        self.boxes: Sequence[Box] = [WHOLE] * len(senses)  # until SGN is trained

        # Progress is counted in passes, each of which is a batch or a training step.
        self.passes_done = 0
        self.total_passes = self._count_passes()
        self.title = self._title()

    def run(self) -> Floats:
        self._train(self.sgn, self._whole_pictures)
        self.boxes = self._find_boxes()
        self._train(self.dmil, self._instances)
        curve = self.dmil.loss_curve
        checkpoint.write(self.file, {**self.streams.state_dict(), "curve": torch.from_numpy(curve)})
        for checkpoint_file in self.checkpoints.values():
            checkpoint_file.unlink(missing_ok=True)
        return curve

    def _train(self, descent: Descent, load_views: LoadViews) -> None:
        if not descent.head_is_fitted:
            features = [descent.features(load_views(batch)) for batch in self._batches_with_progress()]
            descent.fit_head(torch.cat(features))
        saved_at = time.monotonic()
        while descent.remaining_steps:
            try:
                self._report_pass()
            except BaseException:  # the user cancelled between two steps, so the state is consistent
                descent.save(self.checkpoints[descent])
                raise
            descent.step(load_views)
            if not descent.remaining_steps or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                descent.save(self.checkpoints[descent])
                saved_at = time.monotonic()

    def _find_boxes(self) -> list[Box]:
        boxes = []
        for batch in self._batches_with_progress():
            _, batch_boxes = self.streams.localise(self._whole_pictures(batch))
            boxes.extend(batch_boxes)
        return boxes

    def _whole_pictures(self, rows: Rows) -> Tensor:
        return torch.stack([self.load_crops(row, (WHOLE,)) for row in rows.tolist()])

    def _instances(self, rows: Rows) -> Tensor:
        return torch.stack([self.load_crops(row, self.streams.regions(self.boxes[row])) for row in rows.tolist()])

    def _count_passes(self) -> int:
        passes = len(self.batches)  # to find the boxes
        for descent in (self.sgn, self.dmil):
            passes += len(descent.remaining_steps)
            if not descent.head_is_fitted:
                passes += len(self.batches)
        return passes

    def _title(self) -> str:
        """Return the name of this step for the progress bar, with an estimate of the time that it will take."""
        action = "Resuming the fine-tuning" if self.sgn.head_is_fitted else "Fine-tuning SGN and DMIL"
        device = "CPU" if self.streams.device.type == "cpu" else "GPU"
        # After its training, SGN passes over all pictures once more to find their boxes.
        seconds = self._estimate_seconds(self.sgn, self._whole_pictures, forward_passes=1)
        seconds += self._estimate_seconds(self.dmil, self._instances, forward_passes=0)
        return f"{action}: about {describe_duration(seconds)} on the {device}"

    def _estimate_seconds(self, descent: Descent, load_views: LoadViews, forward_passes: int) -> float:
        """Return the time for a stream's remaining training and for `forward_passes` passes over all pictures."""
        sample_size = dmil.BAG_SIZE if self.streams.device.type == "cpu" else BATCH_SIZE
        sample = np.resize(self.batches[0], sample_size)
        for _ in range(2):  # the first round only warms up
            self.progress("Timing the networks", 0, 1)
            started_at = time.perf_counter()
            descent.backward(load_views(sample), np.zeros(1, np.intp))
            seconds_per_picture = (time.perf_counter() - started_at) / sample_size
            descent.stream.zero_grad()
        if not descent.head_is_fitted:
            forward_passes += 1
        forward_pictures = forward_passes * len(self.boxes)
        training_pictures = sum(bags.size for bags, _ in descent.remaining_steps)
        return seconds_per_picture * (_FORWARD_TIME_SHARE * forward_pictures + training_pictures)

    def _batches_with_progress(self) -> Iterator[Rows]:
        for batch in self.batches:
            self._report_pass()
            yield batch

    def _report_pass(self) -> None:
        self.progress(self.title, self.passes_done, self.total_passes)
        self.passes_done += 1


def describe_duration(seconds: float) -> str:
    """Return a rough duration in words, such as "2 hours"."""
    for unit, unit_seconds in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * unit_seconds:
            return f"{round(seconds / unit_seconds)} {unit}"
    return "a minute"
