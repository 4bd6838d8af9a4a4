"""Embeds the candidates' texts and a bounded number of a keyword's pictures with SigLIP."""

import threading
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress

import numpy as np
from cachetools import LRUCache, cached

from visdis.corpus.features import FeatureStore
from visdis.model.arrays import Floats, Mask, Rows
from visdis.model.corpus import Corpus
from visdis.model.phrases import Phrases
from visdis.model.similarity import affinity, unit
from visdis.sources.queries.mining import canonical
from visdis.sources.queries.vocabulary import as_prompt, mentions
from visdis.types import Candidate, Index, Picture, QueryAnalysis, SiglipEmbeddings

# SigLIP costs three times the default backbone a picture, so these keep it under a fifth of a run at full scale.
MAX_SAMPLED_RESULTS = 200
_MAX_UNCERTAIN_PICTURES = 32  # besides the results. More do not make the cleaning better
_MAX_CACHED_KEYWORDS = 4  # whose text evidence stays in memory, at up to about 10 MB each


def spread(rows: Rows, most: int = MAX_SAMPLED_RESULTS) -> Rows:
    """Return up to `most` rows from all over a ranking. Which ones depends on no slider."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).round().astype(int)]


@dataclass(frozen=True, eq=False)
class TextEvidence:
    """What SigLIP and the captions say about a sample of the results. It does not depend on any query's pictures."""

    siglip: SiglipEmbeddings
    sample: Sequence[Picture]
    phrase_scores: Floats  # (sample, phrases)
    caption_terms: Floats  # (sample, terms)
    embeddings: Mapping[str, Floats]  # by candidate, (1 + glosses, e)
    mentions: Mapping[str, Mask]  # by candidate, (sample,)

    def without_copies(self, index: Index) -> "TextEvidence":
        """Leave out the sampled results that are copies of earlier ones in an index of more pictures.

        A copy of a copy counts, so a query's picture can join two results that seemed distinct.
        """
        is_first = np.array([index.pictures[index.row[picture.id]].id == picture.id for picture in self.sample])
        if is_first.all():
            return self
        return replace(
            self,
            sample=list(compress(self.sample, is_first)),
            phrase_scores=self.phrase_scores[is_first],
            caption_terms=self.caption_terms[is_first],
            mentions={name: mask[is_first] for name, mask in self.mentions.items()},
        )

    def added_to(self, corpus: Corpus, index: Index) -> Corpus:
        """Return a corpus with SigLIP's part filled in."""
        return replace(
            corpus,
            sample=np.array([index.row[picture.id] for picture in self.sample], np.intp),
            semantic=self.siglip.of([picture.id for picture in index.pictures]),
            phrases=self.siglip.phrases,
            phrase_scores=self.phrase_scores,
            caption_terms=self.caption_terms,
        )


def _evidence_key(
    features: FeatureStore, keyword: str, results: Sequence[Picture], candidates: Sequence[Candidate]
) -> Hashable:
    return features.store.folder, features.siglip_key, features.phrases_key, keyword, tuple(results), tuple(candidates)


# Neither N nor I(tq) changes it, and it is the slowest part of a corpus whose pictures are all stored.
@cached(LRUCache(_MAX_CACHED_KEYWORDS), key=_evidence_key, lock=threading.Lock())
def read_text_evidence(
    features: FeatureStore, keyword: str, results: Sequence[Picture], candidates: Sequence[Candidate]
) -> TextEvidence:
    """Embed a sample of some distinct results, and every candidate, and score the sample against all phrases."""
    sample = [results[index] for index in spread(np.arange(len(results)))]
    vectors_by_id = features.siglip_embeddings([picture.id for picture in sample])
    vectors = np.stack([vectors_by_id[picture.id] for picture in sample])
    names = [candidate.query for candidate in candidates]
    entry = {candidate.query: candidate.glosses for candidate in candidates if candidate.entry_rank}
    other_names = [name for name in names if name not in entry]
    phrases = features.vocabulary(keyword, entry, other_names)

    captions = [picture.hit.title for picture in sample]
    mentioned = _mentioned_phrases(captions, phrases)
    # Every caption holds the keyword, so that says nothing for a query that is only the keyword.
    differs_from_keyword = np.array([canonical(name) != canonical(keyword) for name in names], bool)
    mentioned_names = mentions(captions, names) & differs_from_keyword
    return TextEvidence(
        siglip=SiglipEmbeddings(phrases, vectors_by_id),
        sample=sample,
        phrase_scores=phrases.scores(vectors, mentioned),
        caption_terms=unit(mentioned[:, mentioned.any(axis=0)].astype(np.float32)),
        embeddings=_embeddings(features, candidates, phrases),
        mentions=dict(zip(names, mentioned_names.T, strict=True)),
    )


def prompts_of(candidate: Candidate) -> list[str]:
    """Return the texts that SigLIP embeds for a candidate: its name, and its name with each gloss."""
    name = as_prompt(candidate.query)
    return [name, *(f"{name}, {gloss}" for gloss in candidate.glosses)]


def _embeddings(features: FeatureStore, candidates: Sequence[Candidate], phrases: Phrases) -> dict[str, Floats]:
    """Return, for each candidate, the vectors of its prompts."""
    prompts = chain.from_iterable(map(prompts_of, candidates))
    vectors = features.available_phrases(list(dict.fromkeys(prompts)))
    embeddings = {}
    for candidate in candidates:
        # An older pack lacks some. The keyword's vector then leaves the decision to the query's pictures.
        embeddings[candidate.query] = np.array([vectors.get(text, phrases.own[0]) for text in prompts_of(candidate)])
    return embeddings


def _mentioned_phrases(captions: Sequence[str], phrases: Phrases) -> Mask:
    """Return which of the keyword's own phrases and kinds each caption holds. Shape (captions, texts)."""
    columns = np.union1d(np.arange(len(phrases.own)), np.flatnonzero(phrases.is_hyponym))[1:]
    mentioned = np.zeros((len(captions), len(phrases.texts)), bool)
    mentioned[:, columns] = mentions(captions, [phrases.texts[column] for column in columns])
    return mentioned


def embed_uncertain_pictures(features: FeatureStore, analysis: QueryAnalysis) -> QueryAnalysis:
    """Embed the pictures that cleaning is likeliest to drop, up to the budget, and all the labelled ones."""
    siglip, index, corpus = analysis.siglip, analysis.index, analysis.corpus
    if not siglip:
        return analysis
    bags = [index.rows(query.pictures) for query in analysis.top if query.theta and query.pictures]
    unembedded = np.setdiff1d(np.concatenate([corpus.results, *bags]), corpus.sample)
    closeness = np.zeros(len(unembedded))
    for bag in bags:
        closeness = np.maximum(closeness, affinity(corpus.visual, bag)[unembedded])
    budget = min(_MAX_UNCERTAIN_PICTURES, len(unembedded) // 2)
    uncertain = unembedded[np.argsort(closeness, kind="stable")[:budget]]
    labelled = [picture.id for picture, _ in analysis.labels]
    embedded = features.siglip_embeddings([*index.ids(uncertain), *labelled], optional=True)
    return replace(analysis, siglip=replace(siglip, pictures=siglip.pictures | embedded))
