"""Times the index of a folder, as ratios within one run, with the models already loaded.

python -m benchmarks.library indexing [--pictures 32]
python -m benchmarks.library gpu [--pictures 1024]
python -m benchmarks.library scale [--pictures 100000]

`gpu` compares the time that passes, and the others compare CPU time.
"""

import argparse
import io
import os
import resource
import shutil
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from PIL import Image

from benchmarks.scenes import KINDS, jpeg
from tests.icons import files_showing
from visdis.encoders.pictures import backbone_encoder
from visdis.model.similarity import unit
from visdis.model.weights import fitted
from visdis.pipeline.library import PictureFolder
from visdis.pipeline.workspace import make_request, open_pipeline

if TYPE_CHECKING:
    from torch import Tensor

PHOTO_SIZE = (4000, 3000)
SMALL_LIBRARY = 4000
_PICTURES_PER_SEGMENT = 4096
_LOADER_BATCH = 32


def photo(number: int, grain: np.ndarray) -> bytes:
    """Return a drawn JPEG with the size and about the weight of a phone's photo."""
    scene = Image.open(io.BytesIO(jpeg(KINDS[number % len(KINDS)], number))).resize(
        PHOTO_SIZE, Image.Resampling.NEAREST
    )
    buffer = io.BytesIO()
    Image.fromarray(np.minimum(np.asarray(scene), 239) + grain).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def write_photos(folder: Path, count: int) -> Path:
    """Make a folder of different photos, and return it."""
    folder.mkdir()
    grain = np.random.default_rng(0).integers(0, 16, (*PHOTO_SIZE[::-1], 1), dtype=np.uint8)
    for number in range(count):
        (folder / f"{number}.jpg").write_bytes(photo(number, grain))
    return folder


def time_indexing(root: Path, count: int) -> None:
    """Compare the index with the usual fp32 loop of transformers, on 12-megapixel JPEGs."""
    import torch
    from transformers import SiglipImageProcessor, SiglipVisionModel

    folder = write_photos(root / "photos", count)
    siglip = backbone_encoder("siglip")
    model = SiglipVisionModel.from_pretrained(siglip.backbone.weights).eval()
    processor = SiglipImageProcessor()

    @torch.inference_mode()
    def usual(images: list[Image.Image]) -> np.ndarray:
        return model(**processor(images, return_tensors="pt")).pooler_output.numpy()

    blank = [Image.new("RGB", (64, 64))] * 2
    usual(blank)
    siglip.encode(blank)
    pictures = PictureFolder(open_pipeline(root / "cache"), str(folder))
    files = [Path(hit.location) for hit in pictures.indexer.hits]

    start = time.process_time()
    theirs = np.vstack(
        [usual([Image.open(file).convert("RGB") for file in files[i : i + 8]]) for i in range(0, count, 8)]
    )
    middle = time.process_time()
    ours = pictures.build_index().embeddings
    their_seconds, our_seconds = middle - start, time.process_time() - middle
    print(f"{count} JPEGs of {files[0].stat().st_size / 1e6:.1f} MB, in {siglip.precision}")
    ratio = their_seconds / our_seconds
    print(f"transformers {their_seconds:.1f} s, visdis {our_seconds:.1f} s: {ratio:.2f}x (goal 2.5x)")
    print(f"least cosine to transformers' embeddings: {(unit(theirs) * ours).sum(axis=1).min():.3f}")


def load_batch(files: list[Path]) -> "Tensor":
    """Return the files as SigLIP's input. A DataLoader's workers call this."""
    from transformers import SiglipImageProcessor

    images = [Image.open(file).convert("RGB") for file in files]
    return SiglipImageProcessor()(images, return_tensors="pt").pixel_values


def time_indexing_on_device(root: Path, count: int) -> None:
    """Compare the index with a half-precision loop that has a DataLoader worker for each core, on the best device."""
    import torch
    from torch.utils.data import DataLoader, Dataset
    from transformers import SiglipVisionModel

    from visdis.encoders.device import best_device, best_precision

    pictures = PictureFolder(open_pipeline(root / "cache"), str(write_photos(root / "photos", count)))
    files = [Path(hit.location) for hit in pictures.indexer.hits]
    siglip, device = backbone_encoder("siglip"), best_device()
    precision = best_precision(device)
    model = SiglipVisionModel.from_pretrained(siglip.backbone.weights).to(device, precision).eval()
    dataset = cast(Dataset[Path], files)  # any sequence will do
    loader = DataLoader(dataset, _LOADER_BATCH, num_workers=os.cpu_count() or 1, collate_fn=load_batch)

    @torch.inference_mode()
    def usual(pixels: "Tensor") -> "Tensor":
        return model(pixels.to(device, precision)).pooler_output.cpu()

    usual(load_batch(files[:2]))
    siglip.encode([Image.new("RGB", (64, 64))] * 2)

    start = time.perf_counter()
    for pixels in loader:
        usual(pixels)
    middle = time.perf_counter()
    pictures.build_index()
    their_speed = count / (middle - start)
    our_speed = count / (time.perf_counter() - middle)
    print(f"{count} JPEGs on {device}: the loop in {precision}, and visdis in {siglip.precision}")
    print(f"loop {their_speed:.1f}/s, visdis {our_speed:.1f}/s: {our_speed / their_speed:.2f}x (goal 0.8x on a GPU)")


def time_new_word(root: Path, count: int) -> float:
    """Return the CPU seconds of a whole run on an indexed folder, in which empty files have made-up embeddings."""
    folder = root / f"photos-{count}"
    folder.mkdir()
    for file in [*files_showing("magnifying glass", 14), *files_showing("wine glass", 10)]:
        shutil.copy(file, folder)
    pipeline = open_pipeline(root / f"cache-{count}")
    PictureFolder(pipeline, str(folder)).build_index()
    for number in range(count):
        (folder / f"{number}.jpg").touch()
    indexer = PictureFolder(pipeline, str(folder)).indexer
    lacking, mean, rng = indexer.lacking(indexer.read()), fitted().mean_picture, np.random.default_rng(0)
    for first in range(0, count, _PICTURES_PER_SEGMENT):
        hits = lacking[first : first + _PICTURES_PER_SEGMENT]
        made_up = unit(mean + rng.normal(0, 0.02, (len(hits), len(mean))))
        indexer.add(dict(zip(hits, made_up, strict=True)))
    start = time.process_time()
    result = pipeline.run(make_request(pipeline, "glass", folder))
    seconds = time.process_time() - start
    print(f"{count:,} pictures: {seconds:.1f} s, {len(result.results)} results, senses {result.names}", flush=True)
    return seconds


def time_scale(root: Path, count: int) -> None:
    time_new_word(root, 0)  # loads the models
    kilobytes_with_models = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    small = time_new_word(root, SMALL_LIBRARY)
    large = time_new_word(root, count)
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - kilobytes_with_models
    print(f"{large / small:.2f} times as long (goal 2), and {kilobytes / 1e6:.2f} GB more at the peak (goal 1)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("indexing", "gpu", "scale"))
    parser.add_argument("--pictures", type=int)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        if args.what == "indexing":
            time_indexing(Path(root), args.pictures or 32)
        elif args.what == "gpu":
            time_indexing_on_device(Path(root), args.pictures or 1024)
        else:
            time_scale(Path(root), args.pictures or 100_000)


if __name__ == "__main__":
    main()
