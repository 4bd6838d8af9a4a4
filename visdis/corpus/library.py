"""The search engine for pictures that come with no searches of their own: SigLIP, over the index of their folder."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np

from visdis.corpus.discover import search_text
from visdis.corpus.entry import read_entry
from visdis.corpus.features import FeatureStore
from visdis.corpus.loader import PictureLoader
from visdis.corpus.text import prompts_of
from visdis.library.index import FolderIndex
from visdis.library.indexer import Indexed, Indexer
from visdis.model.arrays import Floats, Rows
from visdis.model.phrases import Kind, Phrases
from visdis.model.text_search import Library, LibraryQuery, in_turns
from visdis.model.weights import fitted
from visdis.sources.base import PictureReader, PictureSearch, SourceOptions
from visdis.sources.queries.mining import canonical
from visdis.store import Store
from visdis.store.memo import recalled_json, remembered_json, step_key
from visdis.types import Candidate, Hit, Request, Skipped

_MIN_PHRASE_ZIPF = 3.5  # about three uses in a million words


@dataclass(frozen=True)
class SearchRecord:
    """How a snapshot's pictures were searched. It is stored, as a repeated run does not search again."""

    basis: str  # see `LibrarySearch.basis`
    warning: str = ""
    skipped: dict[str, str] = field(default_factory=dict)  # the reason, by file


def open_indexer(source: str, hits: Sequence[Hit], reader: PictureReader, features: FeatureStore) -> Indexer:
    """Return the indexer of a source's files."""
    siglip = features.encoder(features.encoders.text.pictures)
    index = FolderIndex(features.store.indexes, source)
    return Indexer(hits, reader, index, features.store, siglip, features.siglip_key)


class LibrarySearch(PictureSearch):
    """Searches one source for one keyword. `attach` must be called before the first search."""

    def __init__(self, request: Request, options: SourceOptions, store: Store) -> None:
        self._request = request
        self._options = options
        self._store = store
        self._hits: Sequence[Hit] = ()
        self._unread: list[Skipped] = []

    def attach(self, source: str, features: FeatureStore, loader: PictureLoader, *, has_own_reader: bool) -> None:
        """Take what can only be made once the source is open."""
        self._source = source
        self._features = features
        self._loader = loader
        self._has_own_reader = has_own_reader

    def basis(self, source: str) -> str:
        """Return what the results depend on besides the files. A stored search on another basis is out of date."""
        lexicons = list(map(str, self._options.lexicon_files))
        unfinished = FolderIndex(self._store.indexes, source).unfinished
        return json.dumps([self._request.params.meaning, lexicons, self._options.llm_url, unfinished])

    def record(self, snapshot: int) -> SearchRecord | None:
        """Return how a snapshot's pictures were searched, or None if this class did not search them."""
        fields = recalled_json(self._store, step_key("search", snapshot))
        return SearchRecord(**fields) if fields else None

    def search(self, query: str, hits: Sequence[Hit]) -> Sequence[Hit] | None:
        self._hits = hits
        basis = self.basis(self._source)
        is_off = self._request.params.meaning == "off"
        if query != self._request.keyword:
            # With no captions, nothing but SigLIP can answer a query.
            if is_off and any(hit.title for hit in hits):
                return None
            return self._matches(query)
        if is_off:
            self._store_record(SearchRecord(basis))
            return None
        found = self._keyword_matches
        skipped = {each.file: each.reason for each in self._unread}
        self._store_record(SearchRecord(basis, self._warning(found), skipped))
        return found

    def can_find_more(self, query: str, hits: Sequence[Hit]) -> bool:
        self._hits = hits
        if self._request.params.meaning == "off" or self._candidate(query).glosses or query in self._compounds:
            return False  # the matches of the entry's senses and of the compounds are among the results already
        return self._keyword_matches is not None

    def kinds_shown(self, hits: Sequence[Hit]) -> list[str]:
        self._hits = hits
        if self._request.params.meaning == "off" or not self._keyword_matches:
            return []
        # A phrase of several words is often only an aspect, as "wedding cake" is, so it proposes no sense.
        return [text for text in self._compounds if " " not in text and len(self._rankings[text])]

    @cached_property
    def _keyword_matches(self) -> list[Hit] | None:
        """The matches of the keyword, its senses and its kinds, or None if all the pictures are its results."""
        if not self._indexed.hits:
            return [] if self._is_partial else None
        may_take_all = not self._is_partial  # nothing is known of the pictures that are not indexed yet
        if may_take_all and self._library.is_one_search(list(self._senses.values())):
            return None
        matches = [self._indexed.hits[row] for row in in_turns(list(self._rankings.values()))]
        # SigLIP cannot find a name that it does not know, but a scraper's folder for that name has one subject.
        if may_take_all and not matches and not self._entry and self._library.has_one_subject():
            return None
        return matches

    @cached_property
    def _rankings(self) -> dict[str, Rows]:
        """The matches of each of `_senses` and `_compounds`."""
        keyword = self._phrases.own[0]
        of_senses = self._library.search(list(self._senses.values()), keyword)
        of_compounds = self._library.search(list(self._compounds.values()), keyword, strict=True)
        return dict(zip([*self._senses, *self._compounds], of_senses + of_compounds, strict=True))

    def _matches(self, query: str) -> list[Hit]:
        if not self._indexed.hits:
            return []
        candidate = self._candidate(query)
        if candidate.query in self._senses:
            rows = self._rankings[candidate.query]
        else:
            descriptions = self._descriptions(candidate)
            [rows] = self._library.search([LibraryQuery(descriptions)], descriptions[0])
        return [self._indexed.hits[row] for row in rows]

    @cached_property
    def _senses(self) -> dict[str, LibraryQuery]:
        """The queries for the keyword and for each sense of its entry, by name."""
        senses = {self._phrases.keyword: LibraryQuery(self._phrases.own[:1])}
        for sense in self._entry:
            senses[sense.query] = LibraryQuery(
                self._descriptions(sense), is_proper_name=sense.query != sense.query.lower()
            )
        return senses

    @cached_property
    def _compounds(self) -> dict[str, LibraryQuery]:
        """The query for each of the dictionary's common names for a kind of the keyword, such as "hot dog".

        SigLIP reads a rare phrase by its parts: "cat bear" finds cats. A single word must be listed as a kind, as
        "snowboard" is, because "francophone" ends in "phone" too.
        """
        phrases = self._phrases
        own = len(phrases.own)
        listed_kinds = set(compress(phrases.texts[own:], phrases.is_hyponym[own:]))
        compounds = {}
        for index, text in enumerate(phrases.own_texts):
            is_compound = phrases.is_hyponym[index] and phrases.differs_from_keyword[index]
            is_common = phrases.zipf[index] >= _MIN_PHRASE_ZIPF
            is_kind = " " in text or text in listed_kinds
            if is_compound and is_common and is_kind and text not in self._senses:
                compounds[text] = LibraryQuery(phrases.own[index, None])
        return compounds

    @cached_property
    def _entry(self) -> list[Candidate]:
        entry = read_entry(self._request.keyword, self._options, self._store)
        return entry if isinstance(entry, list) else []

    def _candidate(self, query: str) -> Candidate:
        """Return the sense of the entry that a query names, or else the bare query."""
        for sense in self._entry:
            if canonical(search_text(sense)) == canonical(query):
                return sense
        return Candidate(query, 0, ())

    def _descriptions(self, candidate: Candidate) -> Floats:
        """Return the embedding of a candidate's name, and its mean with that of each gloss."""
        embeddings = self._features.phrases(prompts_of(candidate))
        return (embeddings[:1] + embeddings) / 2

    @cached_property
    def _phrases(self) -> Phrases:
        glosses = {sense.query: sense.glosses for sense in self._entry}
        return self._features.vocabulary(self._request.keyword, glosses)

    @cached_property
    def _library(self) -> Library:
        phrases = self._phrases
        is_rival = ~phrases.is_hyponym[len(phrases.own) :]
        kinds = phrases.kinds[len(phrases.own) :]
        # Tennis can be mistaken for badminton. But an activity is no rival of a thing, as surfing shows a surfboard.
        is_comparable = kinds == Kind.THING
        if phrases.keyword in compress(phrases.texts, phrases.kinds == Kind.ACTIVITY):
            is_comparable |= kinds == Kind.ACTIVITY
        rivals = phrases.nouns[is_rival]
        return Library(self._indexed.embeddings, rivals, is_comparable[is_rival], fitted().mean_picture)

    @cached_property
    def _is_partial(self) -> bool:
        return bool(FolderIndex(self._store.indexes, self._source).unfinished)

    @cached_property
    def _indexed(self) -> Indexed:
        if self._has_own_reader or any(hit.remote for hit in self._hits):
            return self._embedded_in_store()
        indexer = open_indexer(self._source, self._hits, self._loader.reader, self._features)
        indexed = indexer.read() if self._is_partial else indexer.update(self._features.progress)
        self._unread = indexer.skipped
        return indexed

    def _embedded_in_store(self) -> Indexed:
        """Embed pictures that are not the user's files. They go into the store, so that each is fetched only once."""
        ids = {picture.hit: picture.id for picture in self._loader.fetch(self._hits, "Reading the pictures")}
        embeddings = self._features.siglip_embeddings(list(ids.values()))
        hits = [hit for hit in self._hits if hit in ids]
        return Indexed(hits, np.array([embeddings[ids[hit]] for hit in hits]))

    def _warning(self, found: Sequence[Hit] | None) -> str:
        if found is None:
            return ""
        keyword, searched, total = self._request.keyword, len(self._indexed.hits), len(self._hits)
        sentences = []
        if searched + len(self._unread) < total:
            reason = "Indexing has not finished" if self._is_partial else "Some pictures could not be read"
            sentences.append(f"{reason}, so only {searched:,} of the {total:,} pictures were searched.")
        if not found and not self._entry:
            sentences.append(f"No lexicon knows “{keyword}”. Try English, or describe it with --lexicon or --llm.")
        return " ".join(sentences)

    def _store_record(self, record: SearchRecord) -> None:
        snapshot = self._loader.snapshot
        remembered_json(self._store, snapshot, step_key("search", snapshot), lambda: asdict(record))
