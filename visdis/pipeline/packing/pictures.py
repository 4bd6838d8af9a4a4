"""Copies a run's pictures and embeddings from the store into a pack."""

from collections.abc import Mapping, Sequence

from visdis.corpus.features import FeatureStore
from visdis.corpus.imported import chunks, original_siglip_key
from visdis.corpus.opening import OpenSource
from visdis.corpus.text import prompts_of
from visdis.images.decode import shrink
from visdis.model.arrays import Arrays
from visdis.packs.archive import ArchiveWriter
from visdis.packs.card import Models
from visdis.packs.measurements import Kind, add_patches
from visdis.packs.runs import PackedRun
from visdis.sources.queries.vocabulary import as_prompt
from visdis.types import QueryAnalysis, picture_id
from visdis.types.definition import definitions

Tables = dict[Kind, Arrays]


def add_pictures(
    writer: ArchiveWriter, features: FeatureStore, ids: Sequence[str], tables: Tables, *, as_stored: bool
) -> dict[str, str]:
    """Write stored pictures with their features, and return each one's id in the pack, by its id in the store.

    An id is the hash of the bytes, so a thumbnail has one of its own.
    """
    distinct = list(dict.fromkeys(ids))
    new_ids: dict[str, str] = {}
    for chunk in chunks(distinct):
        vectors = features.vectors(chunk)
        _, patches = features.with_maps(chunk)
        for row, id in enumerate(chunk):
            features.progress("Packing the pictures", len(new_ids), len(distinct))
            data = features.store.pictures.get(id)
            if not as_stored:
                data = shrink(data)
            new_id = new_ids[id] = picture_id(data)
            if new_id not in tables[Kind.WHOLE]:
                writer.add(f"pictures/{new_id}", data, compress=False)
                add_patches(writer, new_id, patches[row : row + 1])
                tables[Kind.WHOLE][new_id], tables[Kind.THUMBNAIL][new_id] = vectors[id]
    return new_ids


def add_siglip_embeddings(
    opened: OpenSource, analysis: QueryAnalysis, run: PackedRun, new_ids: Mapping[str, str], tables: Tables
) -> None:
    """Add SigLIP's embeddings of the pictures and phrases that the run reads to the tables."""
    request, features, siglip = opened.request, opened.features, analysis.siglip
    embeddings: Arrays = {}
    if siglip:
        embeddings |= siglip.pictures
    if request.params.photos_only == "on" or (siglip and request.not_):
        embeddings |= features.siglip_embeddings(list(new_ids))
    tables[Kind.SIGLIP] |= {new_ids[id]: vector for id, vector in embeddings.items() if id in new_ids}
    if embeddings:
        phrases = siglip.phrases if siglip else features.vocabulary(request.keyword)
        words: list[str] = []
        for definition in definitions(request.add + request.not_):
            words += definition.words
        tables[Kind.PHRASE] |= zip(map(as_prompt, phrases.texts), phrases.own, strict=False)
        tables[Kind.PHRASE] |= zip(words, features.phrases(words), strict=True)
    if siglip:
        prompts = []
        for candidate in run.candidates:
            prompts += prompts_of(candidate)
        tables[Kind.PHRASE] |= features.available_phrases(prompts)


def models_of(opened: OpenSource, analysis: QueryAnalysis) -> Models:
    """Return the keys of the encoders that made a run's embeddings."""
    text = opened.features.encoders.text
    siglip_key = original_siglip_key(opened.source) or opened.features.encoder(text.pictures).key
    return Models(opened.request.params.backbone, analysis.model, siglip_key, text.key)
