"""The query sources that serve any keyword."""

from visdis.sources.base import QuerySource, SourceOptions
from visdis.sources.queries.ngram_files import NgramFiles
from visdis.sources.queries.ngram_viewer import NgramViewer
from visdis.sources.queries.titles import ResultTitles
from visdis.sources.queries.wikipedia import Wikipedia


def general_sources(options: SourceOptions) -> list[QuerySource]:
    """Return the query sources that suit any picture source. None does any I/O before it is used."""
    return [NgramViewer(), *local_sources(options), Wikipedia()]


def local_sources(options: SourceOptions) -> list[QuerySource]:
    """Return the general query sources that need no network."""
    sources: list[QuerySource] = []
    if options.ngram_files:
        sources.append(NgramFiles(options.ngram_files, options.roots))
    sources.append(ResultTitles())
    return sources
