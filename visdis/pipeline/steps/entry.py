"""The keyword's entry: the name and the glosses of each sense that it may have."""

from visdis.sources.base import SourceOptions
from visdis.sources.queries.lexicon import look_up
from visdis.store import Store
from visdis.store.searches import Failure
from visdis.types import Candidate


def read_entry(keyword: str, options: SourceOptions, store: Store) -> list[Candidate] | Failure:
    """Return the keyword's senses from the user's files or else the shipped lexicon. An unknown word has none.

    A fault in one of the user's files raises VisdisError.
    """
    return look_up(keyword, options.lexicon_files)
