"""The keyword's modifiers in Google Books, through the Ngram Viewer."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from visdis.errors import VisdisError
from visdis.sources.queries.english import is_content
from visdis.sources.web.client import Api
from visdis.sources.web.fields import Json, rows, text
from visdis.types import Candidate, Hit

_ADJECTIVE_WEIGHT = 0.1  # "electric bass" names a sense, but most adjectives ("large", "new") do not
_EXPANSION = re.compile(r"([^\W\d_]{2,})_(NOUN|ADJ)")
_OPERATORS = re.compile(r'[,+*:/()\[\]=<>"_]|(?<!\w)-|-(?!\w)')  # of the Viewer's query language


class _ViewerApi(Api):
    title = "The Google Books Ngram Viewer"
    default_url = "https://books.google.com/ngrams/json"
    url_variable = "VISDIS_NGRAMS_URL"
    gap = 1.0
    attempts = 1  # it blocks clients that retry
    timeout = 10.0

    def calls_per_minute(self) -> int:
        return 20

    def raise_for_error(self, status: int, body: Any) -> None:
        if status == 200 and not isinstance(body, list):
            raise self.unexpected(status)

    def ask(self, patterns: Sequence[str]) -> list[Json]:
        """Return the n-grams that match the patterns, each with its yearly frequencies."""
        years = {"year_start": 2000, "year_end": 2019}
        return rows(self.get({"content": ",".join(patterns), "corpus": "en", "smoothing": 0, **years}))


class _Expansion(NamedTuple):
    """A phrase that the Viewer found for a wildcard."""

    query: str
    frequency: float
    is_dependency: bool  # the words are linked in a parse, and need not be adjacent


class NgramViewer:
    """Proposes the keyword with each of its commonest modifiers as queries."""

    name = "Google Books"

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        phrase = text(_OPERATORS.sub(" ", keyword))
        if not phrase:
            return []
        adjacent: defaultdict[str, float] = defaultdict(float)
        dependent: defaultdict[str, float] = defaultdict(float)
        for expansion in _expansions(text(keyword).lower(), _fetch_ngrams(phrase)):
            frequencies = dependent if expansion.is_dependency else adjacent
            frequencies[expansion.query] += expansion.frequency
        candidates = []
        for query in dict.fromkeys([*adjacent, *dependent]):
            # A dependency counts the adjacent words again, so the two are not added.
            frequency = max(adjacent[query], dependent[query])
            candidates.append(Candidate(query, frequency, (self.name,)))
        return sorted(candidates, key=lambda candidate: -candidate.count)


def _fetch_ngrams(phrase: str) -> list[Json]:
    """Return the Viewer's rows for the nouns and adjectives that go with the phrase."""
    patterns = []
    # A wildcard gives only ten words, and each letter case is counted apart.
    for spelling in dict.fromkeys((phrase.lower(), phrase.title(), phrase)):
        patterns += [f"*_NOUN {spelling}", f"{spelling} *_NOUN", f"*_ADJ {spelling}"]
    api = _ViewerApi()
    ngrams = api.ask(patterns)
    if " " not in phrase:
        with suppress(VisdisError):  # dependencies are an extra, asked apart so that they cannot spoil the rest
            ngrams += api.ask([f"{phrase.lower()}=>*_NOUN"])
    return ngrams


def _expansions(keyword: str, ngrams: Sequence[Json]) -> Iterator[_Expansion]:
    """Yield a query for each row in which a wildcard stands for a content word."""
    for row in ngrams:
        ngram = html.unescape(text(row.get("ngram")))
        pattern = html.unescape(text(row.get("parent")))
        tokens = re.split(r" |=>", ngram)
        wildcard_token = tokens[0] if pattern.startswith("*") else tokens[-1]
        match = _EXPANSION.fullmatch(wildcard_token)
        if row.get("type") != "EXPANSION" or not match:
            continue
        word = match[1].lower()
        if word == keyword or not is_content(word):
            continue
        frequency = _total(row.get("timeseries"))
        if match[2] == "ADJ":
            frequency *= _ADJECTIVE_WEIGHT
        query = f"{keyword} {word}" if pattern.endswith(" *_NOUN") else f"{word} {keyword}"
        yield _Expansion(query, frequency, is_dependency="=>" in pattern)


def _total(series: object) -> float:
    """Return the sum of the numbers in a time series, or 0 if it is not a list."""
    if not isinstance(series, list):
        return 0
    return sum(value for value in series if isinstance(value, int | float))
