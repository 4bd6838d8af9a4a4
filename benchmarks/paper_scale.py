"""Times one keyword at the paper's scale, from a local server with 50 ms of latency. For Linux and macOS.

python -m benchmarks.paper_scale [--scale 0.1 1]

A scale multiplies the 500 results and the 100 pictures of each query; 100 candidates and N = 30 stay.
Every figure comes from a new process, and includes its imports and the loading of the model.
"""

import argparse
import math
import os
import tempfile
import time
from dataclasses import replace
from itertools import count, cycle, islice, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks.machine import processor_name
from benchmarks.processes import Cost, in_new_process
from benchmarks.scenes import KINDS, jpeg
from tests.servers import Picture, Web
from visdis.params import Params

if TYPE_CHECKING:
    from visdis.pipeline import Pipeline
    from visdis.types import Preview, Request

KEYWORD = "shape"
QUERIES = [f"{''.join(word)} {KEYWORD}" for word in product("bdfgk", "aeio", "lmnpr", "k")]
LATENCY = 0.05
LABELS_EACH = 25


def catalogue(results: int, pictures: int) -> dict[str, list[Picture]]:
    """Return each query's results. No picture repeats, and four in five show the query's own kind."""
    rng, numbers = np.random.default_rng(0), count(LABELS_EACH)

    def drawn(kind: str) -> Picture:
        return Picture(jpeg(kind if rng.random() < 0.8 else str(rng.choice([*KINDS, "junk"])), next(numbers)))

    found = {}
    for query, kind in zip(QUERIES, cycle(KINDS)):
        found[query] = [drawn(kind) for _ in range(pictures)]
    own_results = [drawn(kind) for kind in islice(cycle(KINDS), results)]
    return {KEYWORD: own_results, **found}


def prepare(folder: Path, sizes: dict[str, Any]) -> tuple["Pipeline", "Request"]:
    from visdis.pipeline.workspace import make_request, open_pipeline

    pipeline = open_pipeline(folder / "cache", allow_private=True)
    labels = folder / "labels"
    return pipeline, make_request(pipeline, KEYWORD, "commons", deep=True, queries=QUERIES, labels=labels, **sizes)


def run(folder: Path, sizes: dict[str, Any]) -> float:
    """Run the keyword, and return when the provisional senses came, by the wall clock."""
    pipeline, request = prepare(folder, sizes)
    shown: list[float] = []

    def note_time(preview: "Preview") -> None:
        if preview.senses:
            shown.append(time.time())

    replace(pipeline, preview=note_time).run(request)
    return shown[0] if shown else math.nan


def export(folder: Path, sizes: dict[str, Any]) -> list[int]:
    """Return how many pictures each sense would export."""
    pipeline, request = prepare(folder, sizes)
    senses = pipeline.completed(pipeline.run(request)).senses
    return sorted(len(sense.kept) for sense in senses)


def sweep(folder: Path, sizes: dict[str, Any]) -> int:
    from visdis.evaluation.sweeps import sweep

    return len(sweep(*prepare(folder, sizes), ["alpha", "beta"]))


def embed_alone(folder: Path, sizes: dict[str, Any]) -> int:
    """Embed the run's distinct pictures from their files, store nothing, and return their number."""
    from visdis.encoders.pictures import backbone_encoder
    from visdis.images.decode import decode

    model, files = backbone_encoder(Params.backbone), list(folder.glob("cache/pictures/*/*"))
    for start in range(0, len(files), model.batch_size):
        model.encode([decode(file.read_bytes()) for file in files[start : start + model.batch_size]])
    return len(files)


def measure(scale: float, folder: Path) -> tuple[int, Cost]:
    """Print one scale's figures, and return the number of pictures and the cost of the cold run."""
    sizes = {"results": round(Params.results * scale), "pictures": round(Params.pictures * scale)}
    for kind, number in product(KINDS, range(LABELS_EACH)):
        (folder / "labels" / kind).mkdir(parents=True, exist_ok=True)
        (folder / "labels" / kind / f"{number}.jpg").write_bytes(jpeg(kind, number))
    with Web(catalogue(**sizes), latency=LATENCY) as web:
        os.environ.update(web.environment())
        start = time.time()
        cold = in_new_process(run, folder, sizes)
        first = cold.outcome - start  # seconds until the provisional senses
        needed = len(web.requests("pictures"))
        again = in_new_process(run, folder, sizes)
        swept = in_new_process(sweep, folder, sizes)
        exported = in_new_process(export, folder, sizes)
        unlimited = in_new_process(export, folder, sizes | {"download": "all"})
    stored = sum(file.stat().st_size for file in (folder / "cache").rglob("*") if file.is_file())
    downloads = len(web.requests("pictures"))
    alone = in_new_process(embed_alone, folder, sizes)
    pictures = alone.outcome
    print(f"Scale {scale:g}: {pictures:,} pictures")
    print(f"  embedding all   {alone.seconds:7.1f} s")
    print(f"  cold            {cold.seconds:7.1f} s  {cold.seconds / alone.seconds:.2f}x of that (goal 0.8x)")
    print(f"  provisional     {first:7.1f} s  {first / cold.seconds:.1%} of cold (goal 15%)")
    print(f"  again           {again.seconds:7.1f} s  {again.seconds / cold.seconds:.1%} of cold")
    print(f"  {swept.outcome} settings     {swept.seconds:7.1f} s  {swept.seconds / cold.seconds:.1%} of cold")
    print(f"  downloads       {needed:,} of {downloads:,}, {needed / downloads:.0%} (goal half)")
    print(f"  exported        {exported.outcome} a sense, and {unlimited.outcome} with every download (goal 95%)")
    print(f"  peak memory     {max(each.memory for each in (cold, again, swept)) / 1e9:7.2f} GB")
    print(f"  cache           {stored / pictures / 1e3:7.0f} KB a picture", flush=True)
    return pictures, cold


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, nargs="+", default=[1], help="from 0.1 to 10; two show the growth")
    print(processor_name())
    costs = []
    for scale in parser.parse_args().scale:
        with tempfile.TemporaryDirectory() as folder:
            costs.append(measure(scale, Path(folder)))
    (few, small), *larger = costs
    for many, large in larger:
        growth = f"{large.seconds / small.seconds:.1f}x the time and {large.memory / small.memory:.1f}x the memory"
        print(f"{many / few:.1f}x the pictures took {growth}")


if __name__ == "__main__":
    main()
