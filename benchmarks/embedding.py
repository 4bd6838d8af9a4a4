"""Times JPEG files to features against the usual transformers fp32 loop, with both models already loaded.

python -m benchmarks.embedding [--pictures 256] [--rounds 3]
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, BitImageProcessor

from benchmarks.machine import processor_name
from benchmarks.scenes import KINDS, jpeg
from visdis.corpus.loader import PictureLoader
from visdis.encoders.device import best_device
from visdis.encoders.networks import INPUT_SIDE, Network
from visdis.encoders.pictures import backbone_encoder
from visdis.model.arrays import Floats
from visdis.model.similarity import unit
from visdis.params import Params
from visdis.pipeline.workspace import local_hits
from visdis.progress import silent
from visdis.sources.locations import Locations
from visdis.store import Store

BATCH = 32


def usual_loop() -> Callable[[Sequence[Path]], Floats]:
    """Return the usual transformers loop. Like visdis it resizes without cropping, so that the features compare."""
    ours = backbone_encoder(Params.backbone)
    model = AutoModel.from_pretrained(ours.backbone.weights).to(best_device()).eval()
    processor = BitImageProcessor(
        size={"height": INPUT_SIDE, "width": INPUT_SIDE},
        do_center_crop=False,
        image_mean=Network.mean,
        image_std=Network.std,
    )

    @torch.inference_mode()
    def embed(files: Sequence[Path]) -> Floats:
        parts = []
        for start in range(0, len(files), BATCH):
            images = [Image.open(file).convert("RGB") for file in files[start : start + BATCH]]
            parts.append(model(**processor(images, return_tensors="pt").to(best_device())).pooler_output.cpu().numpy())
        return np.concatenate(parts)

    return embed


def through_visdis(files: Sequence[Path]) -> Floats:
    """Embed the files as a run does, into an empty cache, which also stores them and their patch features."""
    with tempfile.TemporaryDirectory() as cache:
        loader = PictureLoader(Store(cache), 1, backbone_encoder(Params.backbone), Locations(), Locations(), silent)
        return np.array([loader.vectors[picture.id][0] for picture in loader.load(local_hits(files), "")], np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=256)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    ways = (usual_loop(), through_visdis)
    seconds, features = np.zeros((args.rounds, len(ways))), {}
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.jpg") for number in range(args.pictures)]
        for number, file in enumerate(files):
            file.write_bytes(jpeg(KINDS[number % len(KINDS)], number))
        for embed in ways:
            embed(files[:2])
        for turn, way in np.ndindex(seconds.shape):  # taking turns, so that a busy moment hits both
            start = time.perf_counter()
            features[way] = unit(ways[way](files))
            seconds[turn, way] = time.perf_counter() - start
    theirs, ours = args.pictures / np.median(seconds, axis=0)
    model = backbone_encoder(Params.backbone)
    print(f"{args.pictures} pictures on {best_device()} ({processor_name()}), in {model.precision}")
    print(f"transformers {theirs:.1f}/s, visdis {ours:.1f}/s: {ours / theirs:.2f}x")
    print("  (goal 3.3x with bf16, 2.5x with VNNI, else 1.4x)")
    cosines = (features[0] * features[1]).sum(axis=1)
    print(f"cosine to transformers' features: mean {cosines.mean():.4f}, least {cosines.min():.4f}")


if __name__ == "__main__":
    main()
