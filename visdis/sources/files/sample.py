"""The bundled sample: a captioned collection of icons, with whole icon sets held out as labelled pictures."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from visdis.packs.archive import open_archive
from visdis.packs.measurements import Measurements, measurements_of
from visdis.sources.base import PictureSource, QuerySource, SourceOptions
from visdis.sources.files.labels import read_labels
from visdis.sources.files.local import open_local
from visdis.types import Label, Page

SAMPLE = "sample"
FOLDER = Path(__file__).parents[2] / "sample"
MEASUREMENTS = FOLDER / "measurements.zip"  # made by scripts/measure_sample.py


class Sample(PictureSource):
    name = SAMPLE
    notice = "Icons from open-licensed sets, through Iconify. Their test labels are model-labelled."

    def __init__(self, options: SourceOptions) -> None:
        self._options = replace(options, roots=None, layout="auto")
        self._collection = open_local(FOLDER / "captions.csv", self._options)

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        """Return a page of results. Among the keyword's own, coloured icons come first, as a newcomer sees those."""
        page = self._collection.search(keyword, query, cursor)
        if query != keyword or not MEASUREMENTS.exists():
            return page
        coloured = set(open_archive(MEASUREMENTS).card.coloured)
        coloured_first = sorted(page.hits, key=lambda hit: Path(hit.file).name not in coloured)
        return replace(page, hits=tuple(coloured_first))

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        return self._collection.query_sources(keyword)

    def version(self) -> str:
        return self._collection.version()

    def keywords(self) -> Sequence[str]:
        return (FOLDER / "keywords.txt").read_text(encoding="utf-8").split()

    def default_keyword(self) -> str:
        return self.keywords()[0]

    def embedded_with(self) -> str:
        measurements = sample_measurements()
        return measurements.models.backbone if measurements else ""

    def labels(self, keyword: str) -> list[Label]:
        return _labels(keyword) if keyword in self.keywords() else []


def sample_measurements() -> Measurements | None:
    """Return the embeddings that come with the sample, or None while they are being made anew."""
    return measurements_of(open_archive(MEASUREMENTS)) if MEASUREMENTS.exists() else None


@cache
def _labels(keyword: str) -> list[Label]:
    return read_labels(FOLDER / "labels.csv", keyword, SourceOptions(FOLDER / "uploads"))
