"""Adds the senses that the user defines by words or pictures to an analysis, with what they rule out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from visdis.corpus.definitions import DefinedSense
from visdis.corpus.features import FeatureStore
from visdis.corpus.labels import without_labelled
from visdis.corpus.text import embed_uncertain_pictures, spread
from visdis.model.arrays import Rows
from visdis.model.gather import Seed, gather, seed_of
from visdis.model.matches import Match, no_rows
from visdis.model.similarity import affinity
from visdis.model.svm import rho_matrix
from visdis.model.weights import fitted
from visdis.sources.files.captions import mentions
from visdis.sources.queries.vocabulary import as_prompt
from visdis.types import Edit, Picture, Query, QueryAnalysis, Request, unique
from visdis.types.definition import definitions

_MAX_EMBEDDED = 60  # by SigLIP, for each of a definition's examples, its search's pictures and their neighbours


def with_definitions(
    request: Request, features: FeatureStore, analysis: QueryAnalysis, added: Sequence[DefinedSense]
) -> QueryAnalysis:
    """Return an analysis in which the user's senses have rows of ρ too. The other rows stay as they are."""
    pool = (*analysis.results, *chain(*(query.found for query in analysis.top)))
    defined = [*added, *_senses_from_corrections(request, pool)]
    analysis, seeds = _embed_definitions(features, analysis, defined, request.not_)
    new = list(_as_queries(analysis, dict(zip(defined, seeds, strict=True))))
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


def _senses_from_corrections(request: Request, pool: Sequence[Picture]) -> list[DefinedSense]:
    """Return the senses that the user made of some of the pictures at hand."""
    ids: dict[str, set[str]] = {}
    for correction in request.edits(Edit.GATHER):
        ids.setdefault(correction.anchors[0].queries[0], set()).update(correction.pictures)
    found = {text: tuple(picture for picture in unique(pool) if picture.id in some) for text, some in ids.items()}
    return [DefinedSense(text, examples=examples) for text, examples in found.items() if examples]


def _embed_definitions(
    features: FeatureStore, analysis: QueryAnalysis, defined: Sequence[DefinedSense], not_: Sequence[str]
) -> tuple[QueryAnalysis, list[Seed]]:
    """Embed with SigLIP the pictures that the definitions need, and return the seed of each definition."""
    if any(each.words for each in defined):  # what they describe is likely among the results that fit no sense
        analysis = embed_uncertain_pictures(features, analysis)
    index, vectors, siglip = analysis.index, analysis.corpus.visual, analysis.siglip
    if not siglip:
        return analysis, [Seed(rows, rows, rows[:0]) for rows in (index.rows(each.examples) for each in defined)]
    siglip, ids = replace(siglip, pictures=dict(siglip.pictures)), [picture.id for picture in index.pictures]

    def embed(rows: Rows) -> None:
        siglip.pictures.update(features.siglip_embeddings(index.ids(rows), optional=True))

    def seed(each: DefinedSense) -> Seed:
        examples, searched = index.rows(each.examples), index.rows(each.searched)
        if not each.words:
            return Seed(examples, examples, examples[:0])
        return seed_of(examples, searched, siglip.of(ids), features.phrases(each.words), siglip.phrases.nouns)

    for examples in analysis.unwanted:
        embed(spread(index.rows(examples)))
    for each in defined:
        embed(np.r_[spread(index.rows(each.examples), _MAX_EMBEDDED), index.rows(each.searched)[:_MAX_EMBEDDED]])
        if len(rows := seed(each).rows):
            nearest = np.argsort(-affinity(vectors, rows), kind="stable")
            embed(nearest[np.isnan(siglip.of(ids)[nearest, 0])][:_MAX_EMBEDDED])
    words = {}
    if unwanted := [text for each in definitions(not_) for text in each.words]:
        keyword, *own = siglip.phrases.texts[: len(siglip.phrases.own)]
        wanted = [keyword, *(text for text in own if not any(mentions(text, u) for u in unwanted))]
        wanted = [*map(as_prompt, wanted), *(text for each in defined for text in each.words)]
        words = {"wanted": features.phrases(wanted), "unwanted": features.phrases(unwanted)}
    return replace(analysis, siglip=replace(siglip, words=words)), list(map(seed, defined))


def _as_queries(analysis: QueryAnalysis, defined: Mapping[DefinedSense, Seed]) -> Iterator[Query]:
    """Yield each definition as a query, with the pictures that are more like it than like anything else."""
    index, corpus = analysis.index, analysis.corpus
    if not (defined := {each: seed for each, seed in defined.items() if len(seed.rows)}):
        return
    rivals = [match.won for match in analysis.matches[: len(analysis.top)] if len(match.won)]
    rivals += map(index.rows, analysis.unwanted)
    if analysis.siglip:
        corpus = replace(corpus, semantic=analysis.siglip.of([picture.id for picture in index.pictures]))
    owners = gather(corpus, list(defined.values()), rivals, fitted())
    at_hand = (*analysis.results, *chain(*(query.found for query in analysis.top)))
    for number, each in enumerate(defined):
        like = (p for p in (*each.searched, *at_hand) if owners[index.row[p.id]] == number)
        if kept := without_labelled(unique((*each.examples, *like)), analysis.held_out, index):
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
