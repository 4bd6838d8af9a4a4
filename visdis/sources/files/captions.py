"""Keyword search in a collection of captioned pictures."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from visdis.sources.base import PictureSource, QuerySource
from visdis.sources.files.paging import page_of
from visdis.sources.queries import english
from visdis.sources.queries.mining import canonical, mine
from visdis.types import Candidate, Hit, Page

# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words, and Korean none before a particle.
_UNSPACED_SCRIPT = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uff66-\uff9f]+"
)


class Captioned(PictureSource):
    """Searches pictures whose `title` holds their captions, one on each line. `hits` is read once, on first use."""

    def __init__(self, name: str, hits: Iterable[Hit]) -> None:
        self.name = name
        self._unread = hits

    @cached_property
    def hits(self) -> tuple[Hit, ...]:
        return tuple(self._unread)

    @cached_property
    def _index(self) -> "_Index":
        return _Index(self.hits)

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        # Titles and file names order their words freely, so "tree palm" follows the hits for "palm tree".
        keys = dict.fromkeys((canonical(query), canonical(_rotated(query))))
        hits = []
        for key in keys:
            hits += self._index.rank(key)
        return page_of(list(dict.fromkeys(hits)), cursor)

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        return (_CaptionWords(self),)


class _CaptionWords(QuerySource):
    """Proposes the keyword with the words that stand beside it in any caption of the collection."""

    name = "captions"

    def __init__(self, collection: Captioned) -> None:
        self._collection = collection

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        captions = (hit.title for hit in self._collection.hits)
        mined = mine(keyword, captions, self.name)

        def preference(candidate: Candidate) -> float:
            """Return the count, doubled if the keyword comes last, which is the usual order in English."""
            if canonical(candidate.query).endswith(canonical(keyword)):
                return 2 * candidate.count
            return candidate.count

        # Both orders of two words find the same pictures, so only the preferred one is kept.
        best: dict[frozenset[str], Candidate] = {}
        for candidate in sorted(mined, key=preference, reverse=True):
            both_orders = frozenset((canonical(candidate.query), canonical(_rotated(candidate.query))))
            best.setdefault(both_orders, candidate)
        return sorted(best.values(), key=lambda candidate: (-candidate.count, candidate.query))


class _Index:
    """An inverted index from each word, in the singular, to the pictures whose captions use it."""

    def __init__(self, hits: Sequence[Hit]) -> None:
        self._hits = hits
        self._captions: list[list[str]] = []
        self._pictures_by_word: defaultdict[str, list[int]] = defaultdict(list)
        for picture, hit in enumerate(hits):
            captions = [_stems(line) for line in hit.title.splitlines() if line.strip()]
            self._captions.append(captions)
            for word in set(" ".join(captions).split()):
                self._pictures_by_word[word].append(picture)

    def rank(self, key: str) -> list[Hit]:
        """Return the pictures whose captions spell `key` or a compound that ends in it, the most matches first.

        `key` is a canonical query, so it has no spaces, and a caption may spell it as one word or as several.
        """
        if not any(map(str.isalnum, key)):
            return []
        if _UNSPACED_SCRIPT.search(key):
            return self._ranked(range(len(self._hits)), re.compile(" ?".join(map(re.escape, key))))
        compounds = [word for word in self._pictures_by_word if word.endswith(key) and english.ends_compound(word, key)]
        with_optional_spaces = " ?".join(map(re.escape, key))
        spellings = "|".join([with_optional_spaces, *map(re.escape, compounds)])
        pattern = re.compile(rf"(?<!\S)(?:{spellings})(?!\S)")

        # The pattern is slow, so it is tried only where one word starts the key and one word ends it.
        with_start = self._pictures_with(key[: cut + 1] for cut in range(len(key)))
        with_end = self._pictures_with(key[cut:] for cut in range(len(key)))
        shortlist = (with_start & with_end) | self._pictures_with(compounds)
        return self._ranked(shortlist, pattern)

    def _ranked(self, shortlist: Iterable[int], pattern: re.Pattern[str]) -> list[Hit]:
        ranking = []
        for picture in shortlist:
            captions = self._captions[picture]
            matches = sum(1 for caption in captions if pattern.search(caption))
            if matches:
                # Collections are often sorted by subject, so their own order would fill the top with one sense.
                tie_breaker = zlib.crc32(self._hits[picture].file.encode(errors="replace"))
                ranking.append((-matches, len(captions), tie_breaker, picture))
        return [self._hits[picture] for *_, picture in sorted(ranking)]

    def _pictures_with(self, words: Iterable[str]) -> set[int]:
        pictures: set[int] = set()
        for word in words:
            pictures.update(self._pictures_by_word.get(word, ()))
        return pictures


def mentions(text: str, keyword: str) -> bool:
    """Return whether the text uses the keyword as a word. "Cat" is in "black cats" and "wildcat", not in "vacation"."""
    index = _Index([Hit("", "", text)])
    return bool(index.rank(canonical(keyword)))


def _rotated(query: str) -> str:
    """Return the query with its first word moved to the end."""
    first, _, rest = query.partition(" ")
    return f"{rest} {first}".strip()


def _stems(caption: str) -> str:
    """Return the caption's words in the singular, with a comma between phrases so that no match spans two."""
    spaced = _UNSPACED_SCRIPT.sub(r" \g<0> ", caption)  # so that a Latin word within such a script stands alone
    phrases = [" ".join(map(english.singular, phrase)) for phrase in english.phrases(spaced)]
    return " , ".join(phrases)
