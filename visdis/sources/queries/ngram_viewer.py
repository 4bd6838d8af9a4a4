"""The keyword's modifiers in Google Books, through the Ngram Viewer."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from visdis.errors import VisdisError
from visdis.sources.queries.english import is_content
from visdis.sources.web.client import Api
from visdis.sources.web.fields import Json, rows, text
from visdis.types import Candidate, Hit

_ADJECTIVE_WEIGHT = 0.1  # "electric bass" names a sense, but most adjectives ("large", "new") do not
_EXPANSION = re.compile(r"([^\W\d_]{2,})_(NOUN|ADJ)")


class _ViewerApi(Api):
    title = "The Google Books Ngram Viewer"
    default_url = "https://books.google.com/ngrams/json"
    url_variable = "VISDIS_NGRAMS_URL"
    gap = 1.0
    attempts = 1  # it answers insistence with a block
    timeout = 10.0

    def calls_per_minute(self) -> int:
        return 20

    def inspect(self, status: int, body: Any) -> None:
        if status == 200 and not isinstance(body, list):
            raise self.unexpected(status)

    def ask(self, patterns: Sequence[str]) -> list[Json]:
        years = {"year_start": 2000, "year_end": 2019}
        return rows(self.get({"content": ",".join(patterns), "corpus": "en", "smoothing": 0, **years}))


class NgramViewer:
    name = "Google Books"

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        phrase = text(re.sub(r'[,+*:/()\[\]=<>"_]|(?<!\w)-|-(?!\w)', " ", keyword))  # the Viewer's operators
        if not phrase:
            return []
        # A wildcard gives only ten words, and each letter case is counted apart.
        spellings = dict.fromkeys((phrase.lower(), phrase.title(), phrase))
        patterns = [form.format(words) for words in spellings for form in ("*_NOUN {}", "{} *_NOUN", "*_ADJ {}")]
        api = _ViewerApi()
        found = api.ask(patterns)
        if " " not in phrase:
            with suppress(VisdisError):  # dependencies are an extra, asked apart so that they cannot spoil the rest
                found += api.ask([f"{phrase.lower()}=>*_NOUN"])

        adjacent: defaultdict[str, float] = defaultdict(float)
        dependent: defaultdict[str, float] = defaultdict(float)
        for query, frequency, is_dependency in _expansions(text(keyword).lower(), found):
            (dependent if is_dependency else adjacent)[query] += frequency
        # A dependency counts the adjacent words again, so the two are not added.
        counts = {query: max(adjacent[query], dependent[query]) for query in [*adjacent, *dependent]}
        return [Candidate(query, counts[query], (self.name,)) for query in sorted(counts, key=lambda q: -counts[q])]


def _expansions(keyword: str, found: Sequence[Json]) -> Iterator[tuple[str, float, bool]]:
    for row in found:
        ngram, pattern = (html.unescape(text(row.get(field))) for field in ("ngram", "parent"))
        match = _EXPANSION.fullmatch(re.split(r" |=>", ngram)[0 if pattern.startswith("*") else -1])
        if row.get("type") != "EXPANSION" or not match:
            continue
        if (word := match[1].lower()) == keyword or not is_content(word):
            continue
        series = row["timeseries"] if isinstance(row.get("timeseries"), list) else []
        frequency = sum(value for value in series if isinstance(value, int | float))
        query = f"{keyword} {word}" if pattern.endswith(" *_NOUN") else f"{word} {keyword}"
        yield query, frequency * (_ADJECTIVE_WEIGHT if match[2] == "ADJ" else 1), "=>" in pattern
