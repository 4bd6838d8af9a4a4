"""Makes a copy of each kind from photos, hides them among other photos, and counts what is found.

python -m benchmarks.near_duplicates FOLDER [--copied 60] [--others 1000] [--cache DIR]

Precision takes any two files of the folder for different pictures, so it is a lower bound.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.copies import AUGMENTED, COPIES
from visdis.images.copies import copies_among
from visdis.images.decode import decode
from visdis.model.similarity import unit
from visdis.pipeline.workspace import local_hits, open_pipeline
from visdis.types import Request


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--copied", type=int, default=60)
    parser.add_argument("--others", type=int, default=1000)
    parser.add_argument("--cache")
    args = parser.parse_args()
    rng = np.random.default_rng(1)
    every = local_hits([args.folder])
    hits = [every[index] for index in rng.permutation(len(every))[: args.copied + args.others]]
    made: dict[str, tuple[str, str]] = {}  # from a copy's location to its kind and its original's location
    with tempfile.TemporaryDirectory() as folder:
        for number, hit in enumerate(hits[: args.copied]):
            for kind, change in (COPIES | AUGMENTED).items():
                file = f"{folder}/{number}-{kind}.jpg"
                change(decode(Path(hit.location).read_bytes()), rng).save(file, quality=90)
                made[file] = kind, hit.location
        opened = open_pipeline(args.cache or folder).open(Request("copies", str(args.folder)))
        pictures = opened.loader.load([*hits, *local_hits(made)], "", files=True)
        ids = [picture.id for picture in pictures]
        embeddings = np.array([opened.loader.vectors[id][0] for id in ids], np.float32)
        thumbnails = np.array([opened.loader.vectors[id][1] for id in ids], np.float32)
        firsts = copies_among(ids, unit(embeddings), thumbnails, opened.store.pictures.get, opened.loader.progress)
    first_by_location = {}
    for picture, first in zip(pictures, firsts, strict=True):
        first_by_location[picture.hit.location] = pictures[first].hit.location
    report(first_by_location, made)


def report(first: dict[str, str], made: dict[str, tuple[str, str]]) -> None:
    """Print precision and recall. `first` maps each file to the first file of the group that it was put in."""
    original_of = {location: location for location in first}
    recalled = defaultdict(list)
    for copy, (kind, original) in made.items():
        original_of[copy] = original
        recalled[kind].append(first[copy] == first[original])
    is_right = []
    for location, other in first.items():
        if other != location:
            is_right.append(original_of[location] == original_of[other])
    print(f"precision {np.mean(is_right):.3f}, of {len(is_right)} called copies among {len(first):,} pictures")
    for kind, found in recalled.items():
        print(f"recall {np.mean(found):.2f}  {kind}")


if __name__ == "__main__":
    main()
