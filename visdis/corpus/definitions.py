"""Loads the pictures of what the user adds or rules out: their examples, and what a search for their words finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from visdis.corpus.loader import PictureLoader
from visdis.corpus.search import Searcher
from visdis.errors import VisdisError
from visdis.packs.runs import LOCATION
from visdis.sources.base import SourceOptions
from visdis.sources.files.labels import read_examples
from visdis.sources.queries.vocabulary import as_prompt
from visdis.types import Definition, Hit, Labels, Picture, Request, unique
from visdis.types.definition import definitions


@dataclass(frozen=True)
class DefinedSense:
    """A sense that the user defined, with its pictures."""

    text: str  # names its row of ρ and D
    name: str = ""  # empty if a correction names it
    words: tuple[str, ...] = ()
    examples: tuple[Picture, ...] = ()
    searches: tuple[str, ...] = ()  # what the source was asked for it
    searched: tuple[Picture, ...] = ()  # what the source returned


@dataclass(frozen=True)
class Definitions:
    """The senses that the user adds, and the examples of each thing that they rule out."""

    added: tuple[DefinedSense, ...] = ()
    unwanted: tuple[tuple[Picture, ...], ...] = ()

    @property
    def pictures(self) -> list[Picture]:
        pictures = list(chain(*self.unwanted))
        for sense in self.added:
            pictures += sense.examples + sense.searched
        return pictures


def searches_of(keyword: str, definition: Definition) -> tuple[str, ...]:
    """Return what the source is asked for a definition: its words, or else its name with the keyword."""
    if definition.words:
        return tuple(map(as_prompt, definition.words))
    if keyword in definition.name.lower():
        return (definition.name,)
    return (f"{definition.name} {keyword}",)


def example_hits(request: Request, searcher: Searcher, options: SourceOptions) -> dict[str, list[Hit]]:
    """Return the examples of all that the user adds or rules out, by path. A pack holds its own as searches."""
    run = searcher.source.packed(request.keyword)
    packed_searches = run.searches if run else {}
    hits: dict[str, list[Hit]] = {}
    for definition in definitions(request.add + request.not_):
        for path in definition.paths:
            if path in packed_searches:
                hits |= searcher.search([path], len(packed_searches[path]))
            else:
                hits[path] = read_examples(Path(path), options)
    return hits


def load_examples(loader: PictureLoader, hits_by_path: Mapping[str, Sequence[Hit]]) -> dict[str, tuple[Picture, ...]]:
    """Return the pictures of each path, which must have at least one."""
    pictures = {}
    for path, hits in hits_by_path.items():
        are_in_pack = any(hit.location.startswith(LOCATION) for hit in hits)
        pictures[path] = loader.load(hits, "Reading your examples", files=not are_in_pack)
        if not pictures[path]:
            raise VisdisError(f"{path} holds no picture that can be read.")
    return pictures


def read_definitions(
    request: Request, searcher: Searcher, loader: PictureLoader, hits: Mapping[str, Sequence[Hit]], labels: Labels
) -> Definitions:
    """Load the examples, whose hits are given by path, and search the source for each added sense."""
    added, ruled_out = definitions(request.add), definitions(request.not_)
    if request.params.meaning == "off" and any(definition.words for definition in added + ruled_out):
        raise VisdisError("Words can add or rule out nothing while meaning is off. Give pictures, or --meaning on.")
    pictures_by_path = load_examples(loader, hits)
    examples = {}
    for definition in added + ruled_out:
        examples[definition] = unique(chain(*(pictures_by_path[path] for path in definition.paths)))
    _check_examples(examples, labels)

    senses = []
    for definition in added:
        searches = searches_of(request.keyword, definition)
        found = searcher.search(searches, searcher.depth(request))
        searched = loader.load(chain(*found.values()), "Fetching pictures of your senses")
        name = definition.name
        senses.append(DefinedSense(f"{name} (added)", name, definition.words, examples[definition], searches, searched))
    unwanted = tuple(examples[definition] for definition in ruled_out if definition.paths)
    return Definitions(tuple(senses), unwanted)


def _check_examples(examples: Mapping[Definition, Sequence[Picture]], labels: Labels) -> None:
    """Raise VisdisError for a picture that is an example of two things, or that is labelled for testing."""
    labelled = {picture.id for picture, _ in labels}
    owners: dict[str, Definition] = {}
    for definition, pictures in examples.items():
        for picture in pictures:
            owner = owners.setdefault(picture.id, definition)
            file = picture.hit.file
            if owner != definition:
                raise VisdisError(f"{file} is an example of both {owner.name} and {definition.name}. Keep one.")
            if picture.id in labelled:
                raise VisdisError(f"{file} is labelled for testing, so it cannot be an example too.")
