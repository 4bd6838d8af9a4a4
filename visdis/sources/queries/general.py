"""The query sources that serve any keyword."""

from visdis.sources.base import QuerySource, SourceOptions
from visdis.sources.queries.ngram_files import NgramFiles
from visdis.sources.queries.ngram_viewer import NgramViewer
from visdis.sources.queries.titles import ResultTitles
from visdis.sources.queries.wikipedia import Wikipedia


def general_sources(options: SourceOptions) -> list[QuerySource]:
    """The sources that serve wherever the pictures come from. None reads or asks before it is used."""
    return [NgramViewer(), *local_sources(options), Wikipedia()]


def local_sources(options: SourceOptions) -> list[QuerySource]:
    """Those of them that need no network."""
    return [*([NgramFiles(options.ngram_files, options.roots)] if options.ngram_files else []), ResultTitles()]
