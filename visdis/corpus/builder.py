"""Builds the model's arrays from a keyword's results and candidates, fetching only the pictures that it needs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from visdis.corpus.copies import index_of
from visdis.corpus.definitions import Definitions, as_user_query, embed_definitions
from visdis.corpus.discover import OWN, Discovery, search_text
from visdis.corpus.labels import without_labelled
from visdis.corpus.opening import OpenSource
from visdis.corpus.text import TextEvidence, read_text_evidence, spread
from visdis.errors import Unavailable, VisdisError
from visdis.lazy import lazy_property
from visdis.model.arrays import Floats
from visdis.model.corpus import Corpus, TextQuery
from visdis.model.fit import Method, method_for
from visdis.model.match import top_matches
from visdis.model.matches import MIN_PICTURES_PER_QUERY
from visdis.model.similarity import common_part, neighbour_similarity, unit
from visdis.model.weights import fitted
from visdis.params import Params
from visdis.sources.queries.mining import canonical
from visdis.types import Candidate, Index, Labels, Picture, Request, SiglipEmbeddings

KEYWORD = "the keyword"  # the origin of the candidate that stands in for a lexicon entry
MAX_WEB_SEARCHES = 6  # for queries that matched by text. Each is a call, and Wikimedia allows ten a minute

Found = Mapping[str, Sequence[Picture]]  # by a candidate's name, what the source returned if it was asked


@dataclass(frozen=True, eq=False)
class IndexedCorpus:
    """The model's arrays, with the pictures that their rows stand for."""

    corpus: Corpus
    index: Index
    common: Floats  # what all the pictures share, which is taken out of `corpus.visual`
    found: Found


def method_of(request: Request) -> Method:
    """Return the implementation of each step that the request's settings choose."""
    return method_for(request.params, senses_are_given=bool(request.senses))


class CorpusBuilder:
    """Fetches only what the method needs: the results, then the candidates' probes, and then the top N's pictures."""

    def __init__(self, opened: OpenSource, discovery: Discovery, labels: Labels = ()) -> None:
        self.request = opened.request
        self.method = method_of(opened.request)
        self.searcher = opened.searcher
        self.loader = opened.loader
        self.features = opened.features
        self.discovery = discovery
        self.labels = labels
        self.missing: list[str] = []  # sentences on searches that failed for a temporary reason

    @lazy_property
    def results(self) -> tuple[Picture, ...]:
        """The usable pictures among the keyword's own results."""
        self.loader.load(self.discovery.results, "Reading the keyword's results")
        self.loader.require_most()
        return self.loader.pictures(self.discovery.results, self.request.keyword)

    @lazy_property
    def candidates(self) -> list[Candidate]:
        """The corpus's queries. A word with no entry is a query itself, for the results that fit no other."""
        candidates, keyword = self.discovery.candidates, self.request.keyword
        is_described = any(each.entry_rank or self._is_keyword(each) for each in candidates)
        if self.method.reads_text and not is_described:
            return [*candidates, Candidate(keyword, 0, (KEYWORD,))]
        return candidates

    @lazy_property
    def text(self) -> TextEvidence | None:
        """SigLIP's embeddings of the results and the candidates, unless it is off."""
        if self.request.params.meaning == "off" or not self.results:
            return None
        index = index_of(self.loader, self.results, self.loader.vectors)
        return read_text_evidence(self.features, self.request.keyword, index.pictures, self.candidates)

    def build(self, also: Iterable[Picture] = ()) -> IndexedCorpus:
        """Return the whole corpus. It holds the pictures in `also` too, which the user's own definitions bring."""
        params = self.request.params
        probed = self.probed(params.probes)
        top = self._top_candidates(probed, params)
        searched = [candidate for candidate in top if candidate.query in probed.found]
        bags = self._fetch(searched, self.searcher.depth(self.request), "Matching: fetching the best queries' pictures")
        for sense in self.request.senses:
            if not bags.get(sense):
                raise VisdisError(
                    f'The source has no picture for the sense "{sense}". Check its spelling, or leave it out.'
                )
        return self.corpus_with({**probed.found, **bags}, also)

    def with_definitions(
        self, indexed: IndexedCorpus, definitions: Definitions
    ) -> tuple[IndexedCorpus, SiglipEmbeddings | None]:
        """Return the corpus with what the user adds and rules out, and SigLIP's embeddings with their pictures'."""
        corpus, index = indexed.corpus, indexed.index
        siglip = self.text.siglip if self.text else None
        if not definitions.added and not definitions.ruled_out:
            return indexed, siglip
        if siglip:
            siglip = replace(siglip, pictures=siglip.pictures | embed_definitions(self.features, definitions, index))
            corpus = replace(corpus, semantic=siglip.of([picture.id for picture in index.pictures]))
        as_query = partial(as_user_query, self.features, corpus=corpus, index=index, candidates=self.candidates)
        added = tuple(map(as_query, definitions.added))
        ruled_out = tuple(map(as_query, definitions.ruled_out))
        corpus = replace(corpus, added=added, ruled_out=ruled_out)
        return replace(indexed, corpus=corpus), siglip

    def probed(self, probes: int) -> IndexedCorpus:
        """Return a corpus that holds only the first few pictures of each query."""
        return self.corpus_with(self._fetch(self.asked, max(probes, MIN_PICTURES_PER_QUERY), "Matching the candidates"))

    def ranking(self, indexed: IndexedCorpus, params: Params) -> list[int]:
        """Return the top N, as indices into `candidates`. A group of results has an index past their end."""
        matches = self.method.match(indexed.corpus, params, fitted())
        return top_matches(indexed.corpus, matches, params.top_n)

    @lazy_property
    def asked(self) -> list[Candidate]:
        """The candidates that the source is searched for. The others are searched among the results alone."""
        if not self.method.reads_text:
            return self.candidates
        useful = []
        for candidate in self.candidates:
            if not self._is_keyword(candidate) and self.searcher.can_find_more(search_text(candidate)):
                useful.append(candidate)
        if not self.searcher.source.live:
            return useful
        # The default settings choose them, so that moving a slider costs no call.
        by_text = self._top_candidates(self.corpus_with({}), Params())
        users_own = list(filter(self._is_users, useful))
        matched = [each for each in by_text if each in useful and each not in users_own]
        return self._answered(users_own + matched[:MAX_WEB_SEARCHES])

    def corpus_with(self, found: Found, also: Iterable[Picture] = ()) -> IndexedCorpus:
        """Return the corpus of the results and of what has been found so far."""
        labelled = (picture for picture, _ in self.labels)
        index = index_of(self.loader, chain(self.results, *found.values(), labelled, also), self.loader.vectors)
        # First probes only, so that moving I(tq) or N leaves the scale as it is.
        first_probes = [pictures[0] for pictures in found.values() if pictures]
        reference_rows = index.rows(chain(self.results, first_probes))
        reference = index.whole[reference_rows] if len(reference_rows) else index.whole
        common, threshold = _scale(reference, self.request.params)
        found = {name: without_labelled(pictures, self.labels, index) for name, pictures in found.items()}
        text = self.text.without_copies(index) if self.text else None
        queries = tuple(self._text_query(candidate, found, index, text) for candidate in self.candidates)
        visual, results = unit(index.whole - common), index.rows(self.results)
        corpus = Corpus(visual, results, spread(results), queries, threshold)
        if text:
            corpus = text.added_to(corpus, index)
        return IndexedCorpus(corpus, index, common, found)

    def _top_candidates(self, indexed: IndexedCorpus, params: Params) -> list[Candidate]:
        """Return the candidates among the top N, which leaves out the groups of results."""
        return [self.candidates[index] for index in self.ranking(indexed, params) if index < len(self.candidates)]

    def _is_keyword(self, candidate: Candidate) -> bool:
        return canonical(candidate.query) == canonical(self.request.keyword)

    def _is_users(self, candidate: Candidate) -> bool:
        own = (*self.request.queries, *self.request.forced)
        return OWN in candidate.origins or canonical(candidate.query) in map(canonical, own)

    def _text_query(self, candidate: Candidate, found: Found, index: Index, text: TextEvidence | None) -> TextQuery:
        name = candidate.query
        rows = index.rows(found.get(name, ()))
        required = canonical(name) in map(canonical, (*self.request.senses, *self.request.forced))
        # Words that a source can hardly find, and that nothing describes, are a chance phrase from a caption or a book.
        is_chance_phrase = name in found and len(rows) < MIN_PICTURES_PER_QUERY and not candidate.glosses
        if text is None or (is_chance_phrase and not self._is_users(candidate)):
            return TextQuery(name, None, rows, required=required)
        return TextQuery(name, text.embeddings[name], rows, candidate.entry_rank, text.mentions[name], required)

    def _answered(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return the candidates that the web source answers for. While it is down, the results alone have to do."""
        try:
            self.searcher.search([search_text(candidate) for candidate in candidates], 1)
        except Unavailable as error:
            answered = [candidate for candidate in candidates if self.searcher.holds(search_text(candidate))]
            failed = len(candidates) - len(answered)
            self.missing.append(f"Searches that failed: {failed} of {len(candidates)}. {error}")
            return answered
        return list(candidates)

    def _fetch(self, candidates: Sequence[Candidate], depth: int, step: str) -> dict[str, tuple[Picture, ...]]:
        texts = {candidate.query: search_text(candidate) for candidate in candidates}
        hits = self.searcher.search(list(texts.values()), depth)
        self.loader.load(chain(*hits.values()), step)
        self.loader.require_most()
        return {name: self.loader.pictures(hits[text], text) for name, text in texts.items()}


def _scale(vectors: Floats, params: Params) -> tuple[Floats, float]:
    """Return what some pictures all share, and τ, the cosine from which two of them match once that is taken out."""
    if not len(vectors):
        return np.zeros(1, np.float32), 1.0
    common = common_part(vectors)
    return common, params.match * neighbour_similarity(unit(vectors - common))
