"""Counts how often the audit takes a copy for another frame, and how often it tells a fixed camera's frames apart.

    python -m benchmarks.audit_frames FOLDER

FOLDER holds 90 photos or more. Two frames are one photo with a different round patch pasted on each.
"""

import argparse
import random
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.copies import AUGMENTED, COPIES, Rng
from visdis.images.alignment import ScaledPicture
from visdis.images.frames import differ_in_subject

PAIRS = 30
SUBJECT_SIDES = (0.1, 0.15, 0.3)  # as shares of the frame's


def frame(background: Image.Image, subject: Image.Image, side: float, rng: Rng) -> Image.Image:
    """Return the background with the subject pasted on it somewhere."""
    width, height = int(background.width * side), int(background.height * side)
    mask = Image.new("L", (width, height))
    ImageDraw.Draw(mask).ellipse((0, 0, width, height), 255)
    corner = int(rng.integers(background.width - width)), int(rng.integers(background.height - height))
    pasted = background.copy()
    pasted.paste(subject.resize((width, height)), corner, mask)
    return pasted


def report(name: str, pairs: list[tuple[Image.Image, Image.Image]]) -> None:
    apart = sum(differ_in_subject(ScaledPicture.from_image(a), ScaledPicture.from_image(b)) for a, b in pairs)
    print(f"{name:26} {apart} of {len(pairs)} pairs are told apart")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    files = sorted(parser.parse_args().folder.iterdir())
    random.Random(0).shuffle(files)
    photos = [Image.open(file).convert("RGB") for file in files[: 3 * PAIRS]]
    backgrounds, firsts, seconds = photos[:PAIRS], photos[PAIRS : 2 * PAIRS], photos[2 * PAIRS :]
    rng = np.random.default_rng(0)
    for kind, change in (COPIES | AUGMENTED).items():
        report(kind, [(photo, change(photo, rng)) for photo in backgrounds])
    for side in SUBJECT_SIDES:
        pairs = []
        for background, first, second in zip(backgrounds, firsts, seconds, strict=True):
            pairs.append((frame(background, first, side, rng), frame(background, second, side, rng)))
        report(f"a subject {side:.0%} as wide", pairs)


if __name__ == "__main__":
    main()
