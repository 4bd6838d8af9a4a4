"""Writes a small store in today's format, for later releases to open.

Run `python -m tests.store.released` once for each released format, and never again for that format.
"""

import os
import shutil
import tempfile
from pathlib import Path

from tests.servers import Picture, Reply, Web
from tests.shapes import png
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.store.database import MIGRATIONS
from visdis.types import Correction, Edit, picture_id

FOLDER = Path(__file__).parent
CORRECTIONS = [
    Correction(Edit.RENAME, "ring shape", "target"),
    Correction(Edit.MERGE, "round shape", "ring shape"),
    Correction(Edit.DROP_SENSE, "dot shape"),
    Correction(Edit.FORCE, "grid shape"),
    Correction(Edit.PLACE, picture_id(png("ring", 0)), "ring shape"),
    Correction(Edit.DROP_PICTURE, picture_id(png("grid", 4))),
    Correction(Edit.LABEL, picture_id(png("grid", 0)), "grid"),
]


def assert_anchored_corrections_apply(result):
    """Check a run of format-2-groups.zip or of the pack anchored-2.visdis, which commit c058193 wrote.

    Its results are a ring, a grid and a stripe, eight times, and then three of noise. That release took the grids and
    the stripes for one sense. The user renamed it and the rings, dropped it, moved the first grid to the rings, and
    dropped the first ring. These are the answers that the release then gave.
    """
    assert "my rings" in result.names and "my grids" not in result.names
    assert len(result.selection.applied) == len(result.request.corrections) == 5
    senses = [prediction.sense for prediction in result.results[:24]]
    assert senses == [None, "my rings", None] + ["my rings", None, None] * 7


def write(cache):
    """Two searches of "shape". They go through a web source, so that no local path is stored."""
    rings, grids = ([Picture(png(kind, n), f"A {kind} shape") for n in range(9)] for kind in ("ring", "grid"))
    found = {
        "shape": [*rings[:4], *grids[:4], Picture(Reply(b"", 404))],
        "ring shape": rings[4:],
        "grid shape": grids[4:],
    }
    pipeline = open_pipeline(cache, allow_private=True)
    with Web(found) as web:
        os.environ.update(web.environment())
        pipeline.run(make_request(pipeline, "shape", "commons"))
        pipeline.store.history.correct("commons", "shape", CORRECTIONS)
        request = make_request(pipeline, "shape", "commons")
        pipeline.search_again(request)
        pipeline.run(request)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        write(cache)
        Path(cache, "visdis.lock").unlink(missing_ok=True)
        shutil.make_archive(str(FOLDER / f"format-{len(MIGRATIONS)}"), "zip", cache)
