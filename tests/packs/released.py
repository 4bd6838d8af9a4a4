"""Writes a small pack in today's format, for later releases to open.

Run `python -m tests.packs.released` once for each released format, and never again for that format.
"""

import tempfile
from pathlib import Path

from tests.store import released
from visdis.packs.archive import SUFFIX
from visdis.packs.card import FORMAT
from visdis.pipeline.packing import write_pack
from visdis.pipeline.workspace import make_request, open_pipeline

FOLDER = Path(__file__).parent

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        released.write(cache)
        pipeline = open_pipeline(cache, allow_private=True)
        write_pack(pipeline, [make_request(pipeline, "shape", "commons")], FOLDER / f"format-{FORMAT}{SUFFIX}")
