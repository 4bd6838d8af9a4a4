"""Candidate queries for any keyword, a file a source."""

from visdis.sources.base import QuerySource, SourceOptions
from visdis.sources.discovery.fusion import merge
from visdis.sources.discovery.ngram_files import NgramFiles
from visdis.sources.discovery.ngram_viewer import NgramViewer
from visdis.sources.discovery.titles import ResultTitles
from visdis.sources.discovery.wikipedia import Wikipedia

__all__ = ["general_sources", "merge"]


def general_sources(options: SourceOptions) -> list[QuerySource]:
    """The sources that serve wherever the pictures come from. None reads or asks before it is used."""
    files = [NgramFiles(options.ngram_files, options.roots)] if options.ngram_files else []
    return [NgramViewer(), *files, ResultTitles(), Wikipedia()]
