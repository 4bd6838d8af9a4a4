"""The bundled sample: a captioned collection of icons, with whole icon sets held out as labelled pictures."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from safetensors import safe_open

from visdis.method.arrays import Floats
from visdis.sources.base import PictureSource, QuerySource, SourceOptions
from visdis.sources.files.labels import read_labels
from visdis.sources.files.local import open_local
from visdis.types import Label, Page

SAMPLE = "sample"
FOLDER = Path(__file__).parents[2] / "sample"


class Sample(PictureSource):
    name = SAMPLE
    notice = "Icons from open-licensed sets, through Iconify. Their test labels are model-labelled."

    def __init__(self, options: SourceOptions) -> None:
        self._options = replace(options, roots=None)
        self._collection = open_local(FOLDER / "captions.csv", self._options)

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        return self._collection.search(keyword, query, cursor)

    def query_sources(self) -> Sequence[QuerySource]:
        return self._collection.query_sources()

    def version(self) -> str:
        return self._collection.version()

    def keywords(self) -> Sequence[str]:
        return (FOLDER / "keywords.txt").read_text(encoding="utf-8").split()

    def labels(self, keyword: str) -> list[Label]:
        return read_labels(FOLDER / "labels.csv", keyword, self._options) if keyword in self.keywords() else []


@cache
def sample_vectors(encoder: str) -> dict[str, Floats]:
    """The vectors of the sample's pictures, by id, and of its phrases, if the model with this key made them.

    They spare the first run the image-text model and its download. scripts/measure_sample.py makes them.
    """
    if not (FOLDER / "meanings.safetensors").exists():
        return {}
    with safe_open(FOLDER / "meanings.safetensors", "numpy") as file:
        about = file.metadata()
        return (
            dict(zip(json.loads(about["keys"]), file.get_tensor("vectors"), strict=True))
            if about["encoder"] == encoder
            else {}
        )
