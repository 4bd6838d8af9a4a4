"""Drawn pictures with known senses, and a table of search results made of them."""

import csv
import io
from functools import cache

import numpy as np
from PIL import Image, ImageDraw

SIDE = 128
SENSES = ("ring", "stripe", "grid")


def draw(kind, number):
    """The picture, and the box of its object as fractions. The kinds are SENSES, "dot" and "junk"."""
    rng = np.random.default_rng([number, *kind.encode()])
    image = Image.new("RGB", (SIDE, SIDE), tuple(rng.integers(215, 256, 3).tolist()))
    pen = ImageDraw.Draw(image)
    size = int(rng.integers(60, 85))
    x, y = rng.integers(4, SIDE - size - 4, 2).tolist()
    ink = tuple(rng.integers(0, 130, 3).tolist())
    if kind == "ring":
        for inset in range(0, size // 2 - 4, 11):
            pen.ellipse((x + inset, y + inset, x + size - inset, y + size - inset), outline=ink, width=5)
    elif kind == "stripe":
        for left in range(x, x + size, 9):
            pen.rectangle((left, y, left + 3, y + size), fill=ink)
    elif kind == "grid":
        step = size // 6
        for row, column in np.ndindex(6, 6):
            if (row + column) % 2:
                pen.rectangle(
                    (x + column * step, y + row * step, x + (column + 1) * step, y + (row + 1) * step), fill=ink
                )
    elif kind == "dot":
        for left, top in rng.integers(0, size - 8, (25, 2)).tolist():
            pen.ellipse((x + left, y + top, x + left + 7, y + top + 7), fill=ink)
    else:
        cells = (3, 6, 16, 128)[number % 4]
        noise = Image.fromarray(rng.integers(0, 256, (cells, cells, 3), dtype=np.uint8))
        image = noise.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    return image, (x / SIDE, y / SIDE, (x + size) / SIDE, (y + size) / SIDE)


def scene(seed):
    """A picture with details all over, as a photo has them."""
    rng, image = np.random.default_rng(seed), Image.new("RGB", (240, 180))
    for _ in range(150):
        corners = rng.integers(0, 240, 2) + rng.integers(-40, 40, (3, 2))
        ImageDraw.Draw(image).polygon(corners.ravel().tolist(), tuple(rng.integers(0, 256, 3).tolist()))
    return image


@cache
def png(kind, number):
    buffer = io.BytesIO()
    draw(kind, number)[0].save(buffer, "PNG")
    return buffer.getvalue()


def searches(shown=SENSES):
    """Each query's results as (kind, number). The keyword's own show the senses in `shown`."""
    return {
        "shape": [(kind, number) for number in range(8) for kind in shown] + [("junk", n) for n in range(3)],
        "ring shape": [("ring", n) for n in range(10, 22)] + [("junk", 10), ("stripe", 40)],
        "round shape": [("ring", n) for n in range(16, 26)],
        "stripe shape": [("stripe", n) for n in range(10, 22)] + [("junk", 11)],
        "grid shape": [("grid", n) for n in range(10, 22)] + [("junk", 12)],
        "dot shape": [("dot", n) for n in range(10, 20)],
        "stock shape": [(kind, number) for number in range(30, 34) for kind in SENSES],
    }


def save(folder, kind, number):
    """Writes images/<kind>-<number>.png under `folder`, and returns that relative path."""
    file = f"images/{kind}-{number}.png"
    if not (folder / file).exists():
        (folder / "images").mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(png(kind, number))
    return file


def kind_of(file):
    return str(file).rpartition("/")[2].partition("-")[0]


def write_table(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_results(path, found):
    rows = [(query, save(path.parent, *picture)) for query, pictures in found.items() for picture in pictures]
    return write_table(path, ("query", "file"), rows)


def write_recorded(folder):
    """results.csv, which is returned; later.csv, in which dots replace grids; and labels.csv, of other pictures."""
    write_results(folder / "later.csv", searches(("ring", "stripe", "dot")))
    labels = [(save(folder, kind, number), kind) for kind in SENSES for number in range(50, 54)]
    write_table(folder / "labels.csv", ("file", "sense"), labels)
    return write_results(folder / "results.csv", searches())
