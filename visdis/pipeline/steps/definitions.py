"""The senses that the user defines by words or pictures, and what they rule out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from visdis.errors import VisdisError
from visdis.model.arrays import Rows
from visdis.model.gather import Seed, gather, seed_of
from visdis.model.matches import Match, no_rows
from visdis.model.similarity import affinity
from visdis.model.svm import rho_matrix
from visdis.model.weights import fitted
from visdis.packs.runs import LOCATION
from visdis.pipeline.corrections.edits import unique
from visdis.pipeline.steps.evaluate import without_labelled
from visdis.pipeline.steps.meaning import embed_uncertain_pictures, spread
from visdis.pipeline.support.features import FeatureStore
from visdis.pipeline.support.loader import PictureLoader
from visdis.pipeline.support.search import Searcher
from visdis.sources.base import SourceOptions
from visdis.sources.files.captions import mentions
from visdis.sources.files.labels import read_examples
from visdis.sources.queries.vocabulary import as_prompt
from visdis.types import Definition, Edit, Hit, Labels, Picture, Query, QueryAnalysis, Request
from visdis.types.definition import definitions

_SEEN = 60  # pictures that the image-text model may see, each of the examples, of the search and of their likes


@dataclass(frozen=True)
class Defined:
    """A definition's pictures."""

    text: str  # of its row in D
    name: str = ""  # where no correction names it
    words: tuple[str, ...] = ()
    examples: tuple[Picture, ...] = ()
    searches: tuple[str, ...] = ()
    searched: tuple[Picture, ...] = ()


class Definitions(NamedTuple):
    added: Sequence[Defined] = ()
    unwanted: tuple[tuple[Picture, ...], ...] = ()  # the examples of each thing that is ruled out

    @property
    def pictures(self) -> list[Picture]:
        return list(chain(*self.unwanted, *(each.examples + each.searched for each in self.added)))


def searches_of(keyword: str, definition: Definition) -> tuple[str, ...]:
    """What the source is asked. Examples have only their name to go by, which may need the keyword."""
    name = definition.name
    return tuple(map(as_prompt, definition.words)) or (name if keyword in name.lower() else f"{name} {keyword}",)


def example_hits(request: Request, searcher: Searcher, options: SourceOptions) -> dict[str, list[Hit]]:
    """By path, the examples of all that the user adds or rules out. A pack holds them as searches."""
    held = packed.searches if (packed := searcher.source.packed(request.keyword)) else {}
    return {
        path: searcher.search([path], len(held[path]))[path] if path in held else read_examples(Path(path), options)
        for each in definitions(request.add + request.not_)
        for path in each.paths
    }


def load_examples(loader: PictureLoader, hits: Mapping[str, Sequence[Hit]]) -> dict[str, tuple[Picture, ...]]:
    found = {}
    for path, some in hits.items():
        packed = any(hit.location.startswith(LOCATION) for hit in some)
        found[path] = loader.load(some, "Reading your examples", files=not packed)
        if not found[path]:
            raise VisdisError(f"{path} holds no picture that can be read.")
    return found


def read_definitions(
    request: Request, searcher: Searcher, loader: PictureLoader, examples: Mapping[str, Sequence[Hit]], labels: Labels
) -> Definitions:
    if request.params.meaning == "off" and any(each.words for each in definitions(request.add + request.not_)):
        raise VisdisError("Words can add or rule out nothing while meaning is off. Give pictures, or --meaning on.")
    by_path, every, added = load_examples(loader, examples), (*definitions(request.add), *definitions(request.not_)), []
    given = {each: unique(chain(*map(by_path.__getitem__, each.paths))) for each in every}
    owners: dict[str, Definition] = {}
    for each, picture in ((each, picture) for each, examples in given.items() for picture in examples):
        if (first := owners.setdefault(picture.id, each)) != each:
            raise VisdisError(f"{picture.hit.file} is an example of both {first.name} and {each.name}. Keep one.")
        if any(picture.id == labelled.id for labelled, _ in labels):
            raise VisdisError(f"{picture.hit.file} is labelled for testing, so it cannot be an example too.")
    for each in definitions(request.add):
        hits = searcher.search(searches := searches_of(request.keyword, each), searcher.depth(request))
        searched = loader.load(chain(*hits.values()), "Fetching pictures of your senses")
        added.append(Defined(f"{each.name} (added)", each.name, each.words, given[each], searches, searched))
    return Definitions(added, tuple(given[each] for each in definitions(request.not_) if each.paths))


def with_definitions(
    request: Request, features: FeatureStore, analysis: QueryAnalysis, definitions: Definitions
) -> QueryAnalysis:
    """Return an analysis in which the user's senses have rows of ρ too. The other rows stay as they are."""
    pool = (*analysis.results, *chain(*(query.found for query in analysis.top)))
    defined = [*definitions.added, *chosen(request, pool)]
    analysis = replace(analysis, unwanted=definitions.unwanted)
    analysis, seeds = with_their_meanings(features, analysis, defined, request.not_)
    new = list(as_queries(analysis, dict(zip(defined, seeds, strict=True))))
    lacking = [each.name for each in defined if each.name and all(query.added != each.name for query in new)]
    notes = (f"No picture shows “{name}”, so it was not added. Try other words, or examples." for name in lacking)
    analysis = replace(analysis, warnings=(*analysis.warnings, *notes))
    if not new:
        return analysis
    count, top, evidence = len(analysis.top), (*analysis.top, *new), analysis.evidence
    rho = rho_matrix(
        analysis.corpus.visual, [analysis.index.rows(query.pictures) for query in top], request.params.seed
    )
    rho[:count, :count] = evidence.rho
    padding = (0, len(new))
    evidence = replace(
        evidence,
        theta=np.pad(evidence.theta, padding),
        rho=rho,
        found_shares=np.pad(evidence.found_shares, padding),
    )
    sample = analysis.corpus.sample
    positions = (np.flatnonzero(np.isin(sample, analysis.index.rows(query.results))) for query in new)
    matches = (
        *analysis.matches[:count],
        *(Match(None, 0, no_rows(), some) for some in positions),
        *analysis.matches[count:],
    )
    return replace(analysis, queries=(*top, *analysis.queries[count:]), matches=matches, evidence=evidence)


def chosen(request: Request, pool: Sequence[Picture]) -> list[Defined]:
    """The senses that the user made of some of the pictures at hand."""
    ids: dict[str, set[str]] = {}
    for correction in request.edits(Edit.GATHER):
        ids.setdefault(correction.anchors[0].queries[0], set()).update(correction.pictures)
    found = {text: tuple(picture for picture in unique(pool) if picture.id in some) for text, some in ids.items()}
    return [Defined(text, examples=examples) for text, examples in found.items() if examples]


def with_their_meanings(
    features: FeatureStore, analysis: QueryAnalysis, defined: Sequence[Defined], not_: Sequence[str]
) -> tuple[QueryAnalysis, list[Seed]]:
    """Shows the image-text model what the definitions need, and returns what each starts from."""
    if any(each.words for each in defined):  # what they describe is likely among the results that fit no sense
        analysis = embed_uncertain_pictures(features, analysis)
    index, vectors, meanings = analysis.index, analysis.corpus.visual, analysis.meanings
    if not meanings:
        return analysis, [Seed(rows, rows, rows[:0]) for rows in (index.rows(each.examples) for each in defined)]
    meanings, ids = replace(meanings, pictures=dict(meanings.pictures)), [picture.id for picture in index.pictures]

    def see(rows: Rows) -> None:
        meanings.pictures.update(features.meanings(index.ids(rows), optional=True))

    def seed(each: Defined) -> Seed:
        examples, searched = index.rows(each.examples), index.rows(each.searched)
        if not each.words:
            return Seed(examples, examples, examples[:0])
        return seed_of(examples, searched, meanings.of(ids), features.phrases(each.words), meanings.phrases.nouns)

    for examples in analysis.unwanted:
        see(spread(index.rows(examples)))
    for each in defined:
        see(np.r_[spread(index.rows(each.examples), _SEEN), index.rows(each.searched)[:_SEEN]])
        if len(rows := seed(each).rows):
            nearest = np.argsort(-affinity(vectors, rows), kind="stable")
            see(nearest[np.isnan(meanings.of(ids)[nearest, 0])][:_SEEN])
    words = {}
    if unwanted := [text for each in definitions(not_) for text in each.words]:
        keyword, *own = meanings.phrases.texts[: len(meanings.phrases.own)]
        wanted = [keyword, *(text for text in own if not any(mentions(text, u) for u in unwanted))]
        wanted = [*map(as_prompt, wanted), *(text for each in defined for text in each.words)]
        words = {"wanted": features.phrases(wanted), "unwanted": features.phrases(unwanted)}
    return replace(analysis, meanings=replace(meanings, words=words)), list(map(seed, defined))


def as_queries(analysis: QueryAnalysis, defined: Mapping[Defined, Seed]) -> Iterator[Query]:
    """Each with all the pictures that are more like it than like anything else in the results."""
    index, corpus = analysis.index, analysis.corpus
    if not (defined := {each: seed for each, seed in defined.items() if len(seed.rows)}):
        return
    rivals = [match.won for match in analysis.matches[: len(analysis.top)] if len(match.won)]
    rivals += map(index.rows, analysis.unwanted)
    if analysis.meanings:
        corpus = replace(corpus, semantic=analysis.meanings.of([picture.id for picture in index.pictures]))
    places = gather(corpus, list(defined.values()), rivals, fitted())
    at_hand = (*analysis.results, *chain(*(query.found for query in analysis.top)))
    for place, each in enumerate(defined):
        like = (p for p in (*each.searched, *at_hand) if places[index.row[p.id]] == place)
        if kept := without_labelled(unique((*each.examples, *like)), analysis.labels, index):
            yield Query(
                each.text,
                ("you",),
                0,
                (),
                results=kept,
                is_group=True,
                gathered=True,
                added=each.name,
                searches=each.searches,
                examples=each.examples,
            )
