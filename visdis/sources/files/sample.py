"""The bundled sample: a captioned collection of icons, with whole icon sets held out as labelled pictures."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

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
