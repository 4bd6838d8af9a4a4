"""Keyword search in a collection of captioned pictures."""

import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from visdis.sources.base import PictureSource, QuerySource
from visdis.sources.files.paging import page_of
from visdis.sources.queries import english
from visdis.sources.queries.mining import canonical, mine
from visdis.types import Candidate, Hit, Page


class Captioned(PictureSource):
    """Pictures whose `title` holds their captions, one a line. `hits` is read once, on first use."""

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
        orders = dict.fromkeys(map(canonical, (query, _turned(query))))
        return page_of(list(dict.fromkeys(hit for key in orders for hit in self._index.rank(key))), cursor)

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        return (_CaptionWords(self),)


class _CaptionWords(QuerySource):
    name = "captions"

    def __init__(self, collection: Captioned) -> None:
        self._collection = collection

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        mined = mine(keyword, (hit.title for hit in self._collection.hits), self.name)
        # Both orders of two words find the same pictures. English puts the keyword last, unless use says otherwise.
        ranked = sorted(mined, key=lambda c: -c.count * (2 if canonical(c.query).endswith(canonical(keyword)) else 1))
        best: dict[frozenset[str], Candidate] = {}
        for candidate in ranked:
            best.setdefault(frozenset(map(canonical, (candidate.query, _turned(candidate.query)))), candidate)
        return sorted(best.values(), key=lambda candidate: (-candidate.count, candidate.query))


class _Index:
    """Which pictures use each word, with every word in the singular."""

    def __init__(self, hits: Sequence[Hit]) -> None:
        self._hits = hits
        self._captions = [[_stems(line) for line in hit.title.splitlines() if line.strip()] for hit in hits]
        self._users: defaultdict[str, list[int]] = defaultdict(list)
        for picture, captions in enumerate(self._captions):
            for word in set(" ".join(captions).split()):
                self._users[word].append(picture)

    def rank(self, key: str) -> list[Hit]:
        """The pictures with words that spell `key`, or a compound that ends in it. Most matching captions first."""
        if not any(map(str.isalnum, key)):
            return []
        compounds = [word for word in self._users if word.endswith(key) and english.ends_compound(word, key)]
        spellings = [" ?".join(map(re.escape, key)), *map(re.escape, compounds)]
        pattern = re.compile(rf"(?<!\S)(?:{'|'.join(spellings)})(?!\S)")
        starts = self._using(key[: cut + 1] for cut in range(len(key)))
        ends = self._using(key[cut:] for cut in range(len(key)))
        ranking = []
        for picture in starts & ends | self._using(compounds):
            captions = self._captions[picture]
            if matches := sum(1 for caption in captions if pattern.search(caption)):
                # Collections are often sorted by subject, so their own order would fill the top with one sense.
                shuffled = zlib.crc32(self._hits[picture].file.encode(errors="replace"))
                ranking.append((-matches, len(captions), shuffled, picture))
        return [self._hits[picture] for *_, picture in sorted(ranking)]

    def _using(self, words: Iterable[str]) -> set[int]:
        return {picture for word in words for picture in self._users.get(word, ())}


def mentions(text: str, keyword: str) -> bool:
    """As words, so "cat" is in "black cats" and "wildcat" but not in "vacation"."""
    if any(unicodedata.east_asian_width(letter) == "W" for letter in keyword):  # written without spaces
        return keyword in text
    return bool(_Index([Hit("", "", text)]).rank(canonical(keyword)))


def _turned(query: str) -> str:
    """With the first word moved to the end."""
    first, _, rest = query.partition(" ")
    return f"{rest} {first}".strip()


def _stems(caption: str) -> str:
    """The words in the singular, with a mark that no match can cross between phrases."""
    return " , ".join(" ".join(map(english.singular, phrase)) for phrase in english.phrases(caption))
