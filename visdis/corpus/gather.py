"""Gather: search, download and embed all that the model reads about a keyword, and make a corpus of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import chain

from visdis.corpus.builder import CorpusBuilder, IndexedCorpus, method_of
from visdis.corpus.definitions import Definitions, example_hits, read_definitions, with_chosen_senses
from visdis.corpus.discover import Discovery, discover, search_text, with_entry
from visdis.corpus.entry import read_entry
from visdis.corpus.labels import given_labels, labelled_pictures, unread_labels_warning, with_typed_labels
from visdis.corpus.opening import OpenSource
from visdis.corpus.search import Answer
from visdis.types import Candidate, Hit, Labels, Limits, Picture, SiglipEmbeddings, Skipped, Snapshot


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

    searched_for_added = [sense.searched for sense in definitions.added]
    at_hand = chain(builder.results, *indexed.found.values(), *searched_for_added)
    definitions = with_chosen_senses(definitions, request, at_hand)
    indexed, siglip = builder.with_definitions(indexed, definitions)

    labels = with_typed_labels(labelled, builder.results, request)
    cross_validated = frozenset(picture.id for picture, _ in labels) & result_ids
    searches = [search_text(candidate) for candidate in builder.asked]
    for sense in definitions.added:
        searches += sense.searches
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
    entry = entry_of(opened)
    candidates = with_entry(entry, []) if isinstance(entry, list) else []
    builder = CorpusBuilder(opened, Discovery(hits, candidates, len(candidates), [], []))
    indexed = builder.corpus_with({})
    siglip = builder.text.siglip if builder.text else None
    model = opened.loader.encoder.key
    return Gathered(opened.snapshot, model, indexed, builder.results, tuple(builder.candidates), siglip)


def discover_candidates(opened: OpenSource) -> Discovery:
    """Search for the keyword, and return its results with the candidate queries."""
    return discover(opened.request, opened.searcher, opened.query_sources, entry_of(opened))


def entry_of(opened: OpenSource) -> Answer:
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
