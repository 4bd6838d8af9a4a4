"""Measures the time and memory of the largest jobs, at a tenth of their size and at their full size.

python -m benchmarks.large_inputs [audit collect captions]

Embedding these would take hours on a CPU. So the real models are loaded, to count in the memory, and made-up vectors of
their shapes stand in for what they would compute. The times are those of everything else.
"""

import csv
import sys
import tempfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.machine import processor_name
from benchmarks.processes import in_new_process
from visdis.auditing.examine import examine, open_set
from visdis.encoders import Encoders
from visdis.encoders.pictures import thumbnail
from visdis.encoders.siglip import SiglipText
from visdis.model.arrays import Floats
from visdis.model.features import Features, Patches
from visdis.model.similarity import unit
from visdis.params import Params
from visdis.pipeline import Pipeline
from visdis.pipeline.workspace import make_request, open_pipeline

KINDS = ("sea", "guitar")


def _seeded(data: bytes, width: int) -> Floats:
    return unit(np.random.default_rng(zlib.crc32(data)).standard_normal(width))


@dataclass
class MadeUpPictures:
    """A picture's first pixel gives its class."""

    key: str
    real: Features
    batch_size, warning = 64, ""

    def encode(self, images: Sequence[Image.Image]) -> Features:
        width = self.real.whole.shape[1]
        whole = [_seeded(image.tobytes()[:1], width) + 0.7 * _seeded(image.tobytes(), width) for image in images]
        patches = Patches.join([self.real.patches] * len(images))
        return Features(unit(np.array(whole)).astype(np.float16), np.stack([*map(thumbnail, images)]), patches)


class MadeUpText(SiglipText):
    def encode(self, phrases: Sequence[str]) -> Floats:
        return 100 * np.array([_seeded(phrase.encode(), 768) for phrase in phrases], np.float32)


def stand_in(folder: Path) -> Pipeline:
    real, image = Encoders(), Image.effect_noise((224, 224), 60).convert("RGB")
    real.text.encode(["a thing"])
    made_up = {name: MadeUpPictures(name, real.pictures(name).encode([image])) for name in (Params.backbone, "siglip")}
    return replace(open_pipeline(folder / "cache"), encoders=Encoders(made_up.__getitem__, MadeUpText()))


def save(file: Path, kind: int) -> None:
    pixels = np.random.default_rng(zlib.crc32(bytes(file))).integers(0, 256, (32, 32), np.uint8)
    pixels[0, 0] = kind
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(file)


def audit(folder: Path, size: int) -> str:
    for number in range(size):
        kind = number // 250
        save(folder / "set" / f"class {kind}" / f"{number}.png", kind)
    pipeline = stand_in(folder)
    return examine(pipeline, open_set(pipeline, str(folder / "set"))).summary


def collect(folder: Path, size: int) -> str:
    for kind, name in enumerate(KINDS):
        for number in range(size + size // 10):
            save(folder / "set" / f"{name} bass" / f"{number}.png", kind)
    pipeline, senses = stand_in(folder), [f"{name} bass" for name in KINDS]
    request = make_request(pipeline, "bass", folder / "set", senses=senses, collect=size, meaning="off")
    return f"kept {[len(sense.kept) for sense in pipeline.run(request).senses]}"


def captions(folder: Path, size: int) -> str:
    """Only the rows about the keyword have a file, as no other is read."""
    words = np.random.default_rng(0).integers(20_000, size=(size, 4))
    with (folder / "captions.csv").open("w", newline="", encoding="utf-8") as file:
        spacing = size // 400  # so that 400 rows are about the keyword
        table = csv.writer(file)
        table.writerow(["file", "caption"])
        for number, row in enumerate(words):
            thing = "thing"
            if number % spacing == 0:
                kind = number // spacing % 2
                save(folder / f"{number}.png", kind)
                thing = f"{KINDS[kind]} bass"
            caption = "A photo of a {} with w{} and w{} near the w{} of w{}".format(thing, *row)
            table.writerow([f"{number}.png", caption])
    del words
    pipeline = stand_in(folder)
    return f"senses {pipeline.run(make_request(pipeline, 'bass', folder / 'captions.csv', meaning='off')).names}"


JOBS: dict[str, tuple[Callable[[Path, int], str], int]] = {
    "audit": (audit, 50_000),
    "collect": (collect, 5000),
    "captions": (captions, 1_000_000),
}


def main(*names: str) -> None:
    print(processor_name())
    for name in names or JOBS:
        job, whole = JOBS[name]
        for size in (whole // 10, whole):
            with tempfile.TemporaryDirectory() as folder:
                cost = in_new_process(job, Path(folder), size)
            print(f"{name} {size:,}: {cost.seconds:.0f} s, {cost.memory / 1e9:.2f} GB. {cost.outcome}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
