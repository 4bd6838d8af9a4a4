"""The keyword's entry: the name and the glosses of each sense that it may have."""

from collections.abc import Sequence
from pathlib import Path

from visdis.errors import Unavailable, VisdisError
from visdis.sources.base import SourceOptions
from visdis.sources.queries.language_model import LanguageModel
from visdis.sources.queries.lexicon import look_up, read_files
from visdis.store import Store
from visdis.store.searches import Failure
from visdis.types import Candidate


def read_entry(keyword: str, options: SourceOptions, store: Store) -> list[Candidate] | Failure:
    """Return the keyword's senses from the user's files, else the shipped lexicon, else the user's language model.

    A word that none of them knows has no senses. A language model that gives no answer is a Failure, and a fault in
    one of the user's files raises VisdisError.
    """
    if options.ask_for_entry:
        try:
            return options.ask_for_entry(keyword)
        except VisdisError as error:
            return Failure(str(error), passing=isinstance(error, Unavailable))
    candidates = look_up(keyword, options.lexicon_files)
    if candidates or not options.llm_url:
        return candidates
    return _written_entry(keyword, options, store)


def check_settings(lexicon_files: Sequence[Path], llm_url: str, llm_model: str) -> None:
    """Raise VisdisError for a faulty lexicon or URL, so that it stops a command before any search is spent."""
    read_files(lexicon_files)
    if llm_url:
        LanguageModel(llm_url, llm_model)
    elif llm_model:
        raise VisdisError("--llm-model needs --llm, the URL of the model's server.")


def _written_entry(keyword: str, options: SourceOptions, store: Store) -> list[Candidate] | Failure:
    """Return the language model's stored answer, and ask for one if there is none."""
    model = LanguageModel(options.llm_url, options.llm_model)
    answer = store.searches.written_entry(keyword, model.id)
    if answer is not None:
        return answer
    try:
        if model.key and not options.use_keys:
            raise VisdisError("The operator of this app does not lend its key.")
        answer = model.write_entry(keyword)
    except VisdisError as error:
        answer = Failure(f"No entry from the language model. {error}", passing=isinstance(error, Unavailable))
    store.searches.add_written_entry(keyword, model.id, answer)
    return answer
