"""Replacements for the slow parts of gathering, which raise NotStored where those would start to work.

With them, a caller finds out whether the store alone can answer a request.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

from PIL import Image

from visdis.corpus.search import Searcher
from visdis.encoders import Encoders
from visdis.encoders.base import PictureEncoder
from visdis.errors import BadPicture, NotStored
from visdis.model.features import Features
from visdis.sources.base import PictureReader
from visdis.types import Hit, Page


class StoredSearcher(Searcher):
    """A searcher that calls no web service. A local source is still searched, as that costs nothing."""

    def ask_source(self, query: str, cursor: str | None) -> Page:
        if self.source.live:
            raise NotStored
        return super().ask_source(query, cursor)


@dataclass(frozen=True)
class RefusingReader(PictureReader):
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


def refusing_encoders(encoders: Encoders) -> Encoders:
    """Return encoders that have the same keys and embed no picture. They still embed phrases, which is quick."""
    return replace(encoders, pictures=lambda name: _RefusingEncoder(encoders.pictures(name)))
