"""Replacements for the slow parts of gathering, which raise NotStored where those would start to work.

With them, a caller finds out whether the store alone can answer a request.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from PIL import Image

from visdis.corpus.fetchers import Fetchers, default_fetchers
from visdis.corpus.search import Searcher
from visdis.encoders import Encoders
from visdis.encoders.base import PictureEncoder
from visdis.errors import BadPicture, NotStored
from visdis.model.features import Features
from visdis.sources.base import PictureReader, PictureSource, SourceOptions
from visdis.types import Hit, Page


def refusing_fetchers(source: PictureSource, backbone: str, options: SourceOptions, encoders: Encoders) -> Fetchers:
    """Return fetchers that raise NotStored in place of a web search, a download or a picture's embedding."""
    working = default_fetchers(source, backbone, options, encoders)
    if source.embedded_with() == backbone:  # its pictures cost next to nothing to read
        return working
    files = _RefusingReader(working.files)
    reader = _RefusingReader(source.reader) if source.reader else files
    refusing_encoders = _RefusingEncoders(lambda name: _RefusingEncoder(encoders.pictures(name)), encoders.text)
    return Fetchers(_RefusingSearcher, reader, files, refusing_encoders)


class _RefusingSearcher(Searcher):
    """A searcher that calls no web service. A local source is still searched, as that costs nothing."""

    def ask_source(self, query: str, cursor: str | None) -> Page:
        if self.source.live:
            raise NotStored
        return super().ask_source(query, cursor)


@dataclass(frozen=True)
class _RefusingReader(PictureReader):
    """A reader that notices a changed file, and reads none."""

    reader: PictureReader

    def stamp(self, hit: Hit) -> str:
        return self.reader.stamp(hit)

    def read(self, hits: Sequence[Hit]) -> Generator[tuple[Hit, bytes | BadPicture]]:
        if hits:
            raise NotStored
        yield from ()


@dataclass(frozen=True)
class _RefusingEncoder:
    """An encoder that finds the same stored embeddings as another, and computes none."""

    encoder: PictureEncoder
    batch_size: int = 1

    @property
    def key(self) -> str:
        return self.encoder.key

    @property
    def warning(self) -> str:
        return self.encoder.warning

    def encode(self, images: Sequence[Image.Image]) -> Features:
        raise NotStored


class _RefusingEncoders(Encoders):
    """Encoders that embed no picture. They still embed phrases, which is quick."""

    def prefetch(self, backbone: str, *, meaning: bool) -> None:
        """Download no model ahead of its use."""
