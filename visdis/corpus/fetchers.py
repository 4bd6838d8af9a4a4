"""The slow parts of gathering, which supply what the store lacks. `refusing.py` has replacements for them."""

from collections.abc import Callable
from dataclasses import dataclass

from visdis.corpus.search import Searcher
from visdis.encoders import Encoders
from visdis.sources.base import PictureReader, PictureSource, SourceOptions
from visdis.sources.locations import Locations


@dataclass(frozen=True)
class Fetchers:
    """What searches a source, reads its pictures and embeds them."""

    searcher_type: type[Searcher]
    reader: PictureReader  # reads the source's hits
    files: PictureReader  # reads what the user named by path or URL
    encoders: Encoders


MakeFetchers = Callable[[PictureSource, str, SourceOptions, Encoders], Fetchers]  # the text is the backbone's name


def default_fetchers(source: PictureSource, backbone: str, options: SourceOptions, encoders: Encoders) -> Fetchers:
    """Return fetchers that search, download and embed whatever they are asked for."""
    files = Locations(options.allow_private)
    return Fetchers(Searcher, source.reader or files, files, encoders)
