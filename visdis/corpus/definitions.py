"""Loads the pictures of what the user adds or rules out: their examples, and what a search for their words finds."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from visdis.corpus.features import FeatureStore
from visdis.corpus.opening import OpenSource
from visdis.corpus.text import prompts_of, spread
from visdis.errors import VisdisError
from visdis.model.arrays import Arrays
from visdis.model.corpus import Corpus, UserQuery
from visdis.sources.files.captions import mentions
from visdis.sources.files.labels import read_examples
from visdis.sources.queries.vocabulary import as_prompt
from visdis.types import Candidate, Definition, Edit, Hit, Index, Labels, Picture, Request, unique
from visdis.types.definition import definitions

_MAX_EMBEDDED = 60  # by SigLIP, of an added sense's examples and of its search's pictures


@dataclass(frozen=True)
class DefinedSense:
    """A thing that the user adds or rules out, with its pictures."""

    text: str  # names its row of ρ and D
    name: str = ""  # empty if a correction names it
    words: tuple[str, ...] = ()
    examples: tuple[Picture, ...] = ()
    searches: tuple[str, ...] = ()  # what the source was asked for it
    searched: tuple[Picture, ...] = ()  # what the source returned


@dataclass(frozen=True)
class Definitions:
    """The senses that the user adds, and the things that they rule out."""

    added: tuple[DefinedSense, ...] = ()
    ruled_out: tuple[DefinedSense, ...] = ()

    @property
    def pictures(self) -> list[Picture]:
        pictures: list[Picture] = []
        for defined in self.ruled_out + self.added:
            pictures += defined.examples + defined.searched
        return pictures


def searches_of(keyword: str, definition: Definition) -> tuple[str, ...]:
    """Return what the source is asked for a definition: its words, or else its name with the keyword."""
    if definition.words:
        return tuple(map(as_prompt, definition.words))
    if keyword in definition.name.lower():
        return (definition.name,)
    return (f"{definition.name} {keyword}",)


def example_hits(opened: OpenSource) -> dict[str, list[Hit]]:
    """Return the examples of all that the user adds or rules out, by path."""
    request = opened.request
    hits: dict[str, list[Hit]] = {}
    for definition in definitions(request.add + request.not_):
        for path in definition.paths:
            if opened.source.holds_examples(request.keyword, path):
                hits |= opened.searcher.search([path], limit=sys.maxsize)
            else:
                hits[path] = read_examples(Path(path), opened.options)
    return hits


def load_examples(opened: OpenSource, hits_by_path: Mapping[str, Sequence[Hit]]) -> dict[str, tuple[Picture, ...]]:
    """Return the pictures of each path, which must have at least one."""
    pictures = {}
    for path, hits in hits_by_path.items():
        are_files = not opened.source.holds_examples(opened.request.keyword, path)
        pictures[path] = opened.loader.load(hits, "Reading your examples", files=are_files)
        if not pictures[path]:
            raise VisdisError(f"{path} holds no picture that can be read.")
    return pictures


def read_definitions(opened: OpenSource, hits: Mapping[str, Sequence[Hit]], labels: Labels) -> Definitions:
    """Load the examples, whose hits are given by path, and search the source for each added sense."""
    request, searcher = opened.request, opened.searcher
    added, ruled_out = definitions(request.add), definitions(request.not_)
    if request.params.meaning == "off" and any(definition.words for definition in added + ruled_out):
        raise VisdisError("Words can add or rule out nothing while meaning is off. Give pictures, or --meaning on.")
    pictures_by_path = load_examples(opened, hits)
    examples = {}
    for definition in added + ruled_out:
        examples[definition] = unique(chain(*(pictures_by_path[path] for path in definition.paths)))
    _check_examples(examples, labels)

    senses = []
    for definition in added:
        searches = searches_of(request.keyword, definition)
        found = searcher.search(searches, searcher.depth(request))
        searched = opened.loader.load(chain(*found.values()), "Fetching pictures of your senses")
        name = definition.name
        senses.append(DefinedSense(f"{name} (added)", name, definition.words, examples[definition], searches, searched))
    things = tuple(DefinedSense(each.name, each.name, each.words, examples[each]) for each in ruled_out)
    return Definitions(tuple(senses), things)


def with_chosen_senses(defined: Definitions, request: Request, at_hand: Iterable[Picture]) -> Definitions:
    """Return the definitions with the senses that the user's corrections make of some of the pictures at hand."""
    ids_by_text: dict[str, set[str]] = {}
    for correction in request.edits(Edit.GATHER):
        ids_by_text.setdefault(correction.anchors[0].queries[0], set()).update(correction.pictures)
    pictures = unique(at_hand)
    chosen = []
    for text, ids in ids_by_text.items():
        examples = tuple(picture for picture in pictures if picture.id in ids)
        chosen.append(DefinedSense(text, examples=examples))
    return replace(defined, added=(*defined.added, *chosen))


def embed_definitions(features: FeatureStore, defined: Definitions, index: Index) -> Arrays:
    """Return SigLIP's embeddings, by id, of a bounded number of each definition's pictures."""
    ids = []
    for thing in defined.ruled_out:
        ids += index.ids(spread(index.rows(thing.examples)))
    for sense in defined.added:
        ids += index.ids(spread(index.rows(sense.examples), _MAX_EMBEDDED))
        ids += index.ids(index.rows(sense.searched)[:_MAX_EMBEDDED])
    return features.siglip_embeddings(ids, optional=True)


def as_user_query(
    features: FeatureStore, defined: DefinedSense, corpus: Corpus, index: Index, candidates: Sequence[Candidate]
) -> UserQuery:
    """Return a definition as the model reads it.

    A broad word such as "car" fits no picture as well as a gloss does. So a definition takes over each description
    that uses its words, and all those of a candidate whose name does.
    """
    examples, found = index.rows(defined.examples), index.rows(defined.searched)
    if not defined.words:
        return UserQuery(defined.text, None, examples, found)

    def uses_words(text: str) -> bool:
        return any(mentions(text, words) for words in defined.words)

    descriptions = [features.phrases(defined.words)]
    for candidate, query in zip(candidates, corpus.queries, strict=True):
        if query.embeddings is not None:
            texts = prompts_of(candidate)[-len(query.descriptions) :]
            descriptions.append(query.descriptions[[uses_words(text) for text in texts]])
    in_captions = np.array([uses_words(index.pictures[row].hit.title) for row in corpus.sample], bool)
    return UserQuery(defined.text, np.concatenate(descriptions), examples, found, in_captions)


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
