"""A folder for each class, with planted faults."""

import io

from PIL import ImageOps

from tests.shapes import SENSES, draw, png

FAULTS = {
    "train/ring/wrong.png": ("mislabelled", "grid"),
    "train/stripe/stray.png": ("outlier", None),
    "test/grid/leak.jpg": ("duplicate", None),
    "train/grid/empty.jpg": ("unreadable", None),
    "train/grid/notes.doc": ("unreadable", None),
}


def write_classes(folder):
    grey = io.BytesIO()
    ImageOps.grayscale(draw("grid", 10)[0]).save(grey, "JPEG", quality=95)
    files = {f"{'train' if n < 20 else 'test'}/{k}/{n}.png": png(k, n) for k in SENSES for n in range(10, 22)}
    files |= dict(zip(FAULTS, (png("grid", 0), png("junk", 0), grey.getvalue(), b"", b"notes"), strict=True))
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder
