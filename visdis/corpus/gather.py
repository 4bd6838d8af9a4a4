"""Gather: search, download and embed all that the model reads about a keyword, and make a corpus of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np

from visdis.corpus.copies import index_of
from visdis.corpus.definitions import (
    Definitions,
    as_user_query,
    embed_definitions,
    example_hits,
    read_definitions,
    with_chosen_senses,
)
from visdis.corpus.discover import OWN, Discovery, discover, search_text, with_entry
from visdis.corpus.entry import read_entry
from visdis.corpus.labels import (
    given_labels,
    labelled_pictures,
    unread_labels_warning,
    with_typed_labels,
    without_labelled,
)
from visdis.corpus.opening import OpenSource
from visdis.corpus.search import Answer
from visdis.corpus.text import TextEvidence, read_text_evidence, spread
from visdis.errors import Unavailable, VisdisError
from visdis.model.arrays import Floats
from visdis.model.corpus import Corpus, TextQuery
from visdis.model.fit import Method, method_for
from visdis.model.match import top_matches
from visdis.model.matches import MIN_PICTURES_PER_QUERY
from visdis.model.similarity import common_part, neighbour_similarity, unit
from visdis.model.weights import fitted
from visdis.params import Params
from visdis.sources.queries.mining import canonical
from visdis.types import Candidate, Hit, Index, Labels, Limits, Picture, Request, SiglipEmbeddings, Skipped, Snapshot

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


@dataclass(frozen=True, eq=False)
class Gathered:
    """All that was gathered about a keyword. `QueryAnalysis` explains the fields that it takes over."""

    snapshot: Snapshot
    model: str
    indexed: IndexedCorpus
    results: tuple[Picture, ...]
    candidates: tuple[Candidate, ...]  # in the order of the corpus's queries
    siglip: SiglipEmbeddings | None
    labels: Labels = ()
    cross_validated: frozenset[str] = frozenset()
    definitions: Definitions = field(default_factory=Definitions)
    untried_candidates: int = 0  # how many more were discovered than the cap allows
    deferred_searches: frozenset[str] = frozenset()  # those whose further pictures are left for an export to fetch
    limits: Limits = field(default_factory=Limits)
    notice: str = ""
    reading: str = ""
    skipped: tuple[Skipped, ...] = ()
    warnings: tuple[str, ...] = ()
    unread_labels: str = ""
    missing: tuple[str, ...] = ()


def gather(opened: OpenSource, before_search: Callable[[OpenSource], None] | None = None) -> Gathered:
    """Return the corpus of a request. Only what the store lacks is searched, downloaded or embedded.

    `before_search` is called once the user's own files have been found in order.
    """
    request, loader = opened.request, opened.loader
    # The user's own files come first, so that a wrong path costs no search.
    given = given_labels(request, opened.source, opened.options)
    examples = example_hits(opened)
    if before_search:
        before_search(opened)

    discovery = discover_candidates(opened)
    results = loader.load(discovery.results, "Reading the keyword's results")
    labelled = labelled_pictures(request, loader, given)
    definitions = read_definitions(opened, examples, labelled)
    # A labelled result is cross-validated, however its label arrived, so that labelling changes no sense.
    result_ids = {picture.id for picture in results}
    held_out = tuple((picture, label) for picture, label in labelled if picture.id not in result_ids)
    builder = CorpusBuilder(opened, discovery, held_out)
    indexed = builder.build(also=definitions.pictures)

    at_hand = chain(builder.results, *indexed.found.values(), *(sense.searched for sense in definitions.added))
    definitions = with_chosen_senses(definitions, request, at_hand)
    indexed, siglip = builder.with_definitions(indexed, definitions)

    labels = with_typed_labels(labelled, builder.results, request)
    cross_validated = frozenset(picture.id for picture, _ in labels) & result_ids
    searches = [search_text(candidate) for candidate in builder.asked]
    searches += chain(*(sense.searches for sense in definitions.added))
    skipped = opened.skipped()
    warnings = (opened.search_warning(), *discovery.warnings, loader.encoder.warning, _cut_senses_warning(opened))
    return Gathered(
        snapshot=opened.snapshot,
        model=loader.encoder.key,
        indexed=indexed,
        results=builder.results,
        candidates=tuple(builder.candidates),
        siglip=siglip,
        labels=labels,
        cross_validated=cross_validated,
        definitions=definitions,
        untried_candidates=discovery.found - len(discovery.candidates),
        deferred_searches=_deferred(opened, searches),
        limits=opened.source.limits(request.keyword),
        notice=opened.source.notes(request.keyword).notice,
        reading=opened.reading.summary,
        skipped=skipped,
        warnings=tuple(filter(None, warnings)),
        unread_labels=unread_labels_warning(given, skipped),
        missing=(*discovery.missing, *builder.missing, *loader.missing()),
    )


def gather_first_results(opened: OpenSource, hits: list[Hit]) -> Gathered:
    """Return a corpus of only these results and the lexicon's entry, which costs no further search."""
    entry = _entry(opened)
    candidates = with_entry(entry, []) if isinstance(entry, list) else []
    builder = CorpusBuilder(opened, Discovery(hits, candidates, len(candidates), [], []))
    indexed = builder.corpus_with({})
    siglip = builder.text.siglip if builder.text else None
    model = opened.loader.encoder.key
    return Gathered(opened.snapshot, model, indexed, builder.results, tuple(builder.candidates), siglip)


def discover_candidates(opened: OpenSource) -> Discovery:
    """Search for the keyword, and return its results with the candidate queries."""
    return discover(opened.request, opened.searcher, opened.query_sources, _entry(opened))


def method_of(request: Request) -> Method:
    """Return the implementation of each step that the request's settings choose."""
    return method_for(request.params, senses_are_given=bool(request.senses))


def _entry(opened: OpenSource) -> Answer:
    """Return the keyword's entry in the lexicon, if the method can read one."""
    if not (opened.source.uses_lexicon and method_of(opened.request).reads_text):
        return []
    return read_entry(opened.request.keyword, opened.options, opened.store)


def _deferred(opened: OpenSource, searches: Iterable[str]) -> frozenset[str]:
    depth = opened.searcher.depth(opened.request)
    if depth >= opened.request.params.pictures:
        return frozenset()
    return frozenset(text for text in searches if opened.searcher.has_more(text, depth))


def _cut_senses_warning(opened: OpenSource) -> str:
    """Return a sentence on the given senses that have more pictures than were used, or an empty string."""
    limit = opened.request.params.pictures
    cut = [sense for sense in opened.request.senses if opened.searcher.has_more(sense, limit)]
    if not cut:
        return ""
    return f"Only the first {limit} pictures of {', '.join(cut)} were used. Raise --pictures for more."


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

    @cached_property
    def results(self) -> tuple[Picture, ...]:
        """The usable pictures among the keyword's own results."""
        self.loader.load(self.discovery.results, "Reading the keyword's results")
        self.loader.require_most()
        return self.loader.pictures(self.discovery.results, self.request.keyword)

    @cached_property
    def candidates(self) -> list[Candidate]:
        """The corpus's queries. A word with no entry is a query itself, for the results that fit no other."""
        candidates, keyword = self.discovery.candidates, self.request.keyword
        is_described = any(each.entry_rank or self._is_keyword(each) for each in candidates)
        if self.method.reads_text and not is_described:
            return [*candidates, Candidate(keyword, 0, (KEYWORD,))]
        return candidates

    @cached_property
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
        top = [self.candidates[index] for index in self.ranking(probed, params) if index < len(self.candidates)]
        searched = [candidate for candidate in top if candidate.query in probed.found]
        bags = self._fetch(searched, self.searcher.depth(self.request), "Matching: fetching the best queries' pictures")
        empty = [sense for sense in self.request.senses if not bags.get(sense)]
        if empty:
            raise VisdisError(
                f'The source has no picture for the sense "{empty[0]}". Check its spelling, or leave it out.'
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
        added = [as_user_query(self.features, each, corpus, index, self.candidates) for each in definitions.added]
        unwanted = [
            as_user_query(self.features, each, corpus, index, self.candidates) for each in definitions.ruled_out
        ]
        return replace(indexed, corpus=replace(corpus, added=tuple(added), ruled_out=tuple(unwanted))), siglip

    def probed(self, probes: int) -> IndexedCorpus:
        """Return a corpus that holds only the first few pictures of each query."""
        return self.corpus_with(self._fetch(self.asked, max(probes, MIN_PICTURES_PER_QUERY), "Matching the candidates"))

    def ranking(self, indexed: IndexedCorpus, params: Params) -> list[int]:
        """Return the top N, as indices into `candidates`. A group of results has an index past their end."""
        matches = self.method.match(indexed.corpus, params, fitted())
        return top_matches(indexed.corpus, matches, params.top_n)

    @cached_property
    def asked(self) -> list[Candidate]:
        """The candidates that the source is searched for. The others are searched among the results alone."""
        if not self.method.reads_text:
            return self.candidates
        useful = [each for each in self.candidates if not self._is_keyword(each)]
        useful = [each for each in useful if self.searcher.can_find_more(search_text(each))]
        if not self.searcher.source.live:
            return useful
        # The default settings choose them, so that moving a slider costs no call.
        by_text = self.ranking(self.corpus_with({}), Params())
        matched = [self.candidates[index] for index in by_text if index < len(self.candidates)]
        matched = [each for each in matched if each in useful and not self._is_users(each)]
        return self._answered([*filter(self._is_users, useful), *matched[:MAX_WEB_SEARCHES]])

    def corpus_with(self, found: Found, also: Iterable[Picture] = ()) -> IndexedCorpus:
        """Return the corpus of the results and of what has been found so far."""
        labelled = (picture for picture, _ in self.labels)
        index = index_of(self.loader, chain(self.results, *found.values(), labelled, also), self.loader.vectors)
        # First probes only, so that moving I(tq) or N leaves the scale as it is.
        reference = index.rows(chain(self.results, *(pictures[:1] for pictures in found.values())))
        common, threshold = _scale(index.whole[reference] if len(reference) else index.whole, self.request.params)
        found = {name: without_labelled(pictures, self.labels, index) for name, pictures in found.items()}
        queries = tuple(self._text_query(candidate, found, index) for candidate in self.candidates)
        visual, results = unit(index.whole - common), index.rows(self.results)
        corpus = Corpus(visual, results, spread(results), queries, threshold)
        if self.text:
            corpus = self.text.added_to(corpus, index)
        return IndexedCorpus(corpus, index, common, found)

    def _is_keyword(self, candidate: Candidate) -> bool:
        return canonical(candidate.query) == canonical(self.request.keyword)

    def _is_users(self, candidate: Candidate) -> bool:
        own = (*self.request.queries, *self.request.forced)
        return OWN in candidate.origins or canonical(candidate.query) in map(canonical, own)

    def _text_query(self, candidate: Candidate, found: Found, index: Index) -> TextQuery:
        name = candidate.query
        rows = index.rows(found.get(name, ()))
        required = canonical(name) in map(canonical, (*self.request.senses, *self.request.forced))
        # Words that a source can hardly find, and that nothing describes, are a chance phrase from a caption or a book.
        is_chance_phrase = name in found and len(rows) < MIN_PICTURES_PER_QUERY and not candidate.glosses
        if self.text is None or (is_chance_phrase and not self._is_users(candidate)):
            return TextQuery(name, None, rows, required=required)
        return TextQuery(
            name, self.text.embeddings[name], rows, candidate.entry_rank, self.text.mentions[name], required
        )

    def _answered(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return the candidates that the web source answers for. While it is down, the results alone have to do."""
        answered, fault = [], None
        for candidate in candidates:
            if fault and not self.searcher.holds(search_text(candidate)):
                continue
            try:
                self.searcher.search([search_text(candidate)], 1)
            except Unavailable as error:
                fault = error
            else:
                answered.append(candidate)
        if fault:
            self.missing.append(
                f"Searches that failed: {len(candidates) - len(answered)} of {len(candidates)}. {fault}"
            )
        return answered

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
