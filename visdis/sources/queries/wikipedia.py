"""The meanings that Wikipedia's disambiguation page lists."""

import re
from collections.abc import Sequence

from visdis.sources.queries import english
from visdis.sources.web.fields import Json, dig, rows, text
from visdis.sources.web.mediawiki import MediaWiki
from visdis.types import Candidate, Hit

# Lists, names, places such as "Bass, Victoria" and dated works such as "Bass (1997 album)" name no kind of thing.
_NOT_A_THING = re.compile(r"^Lists? of |, |\((.*\b(disambiguation|name|surname|song|album|\d{4})\b.*)\)")
_MOST_WORDS_ADDED = 2


class _WikipediaApi(MediaWiki):
    title = "Wikipedia"
    default_url = "https://en.wikipedia.org/w/api.php"
    url_variable = "VISDIS_WIKIPEDIA_URL"
    attempts = 2
    timeout = 10.0


class Wikipedia:
    name = "Wikipedia"

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        """In the order of the page, which puts the main meanings first."""
        titles = [title for page in _disambiguation_pages(keyword) for title in _links_in_order(page)]
        queries = dict.fromkeys(
            text(re.sub(r"[()]", " ", title)).lower() for title in titles if not _NOT_A_THING.search(title)
        )
        narrower = [query for query in queries if _narrows(query, keyword)]
        return [Candidate(query, 1 / rank, (self.name,)) for rank, query in enumerate(narrower, 1)]


def _disambiguation_pages(keyword: str) -> list[Json]:
    title = text(re.sub(r"[|#<>\[\]{}:]", " ", keyword))
    if not title:
        return []
    spellings = dict.fromkeys((title, title.lower(), title.title()))
    params: dict[str, str | int] = {
        "titles": "|".join(spelling + ending for spelling in spellings for ending in ("", " (disambiguation)")),
        "redirects": 1,
        "prop": "pageprops|links|revisions",
        "ppprop": "disambiguation",
        "plnamespace": 0,
        "pllimit": "max",
        "rvprop": "content",
        "rvslots": "main",
    }
    pages: dict[str, Json] = {}
    for reply in _WikipediaApi().batch(params):
        for part in rows(dig(reply, "query", "pages")):
            page = pages.get(text(part.get("title")), {})
            pages[text(part.get("title"))] = page | part | {"links": rows(page.get("links")) + rows(part.get("links"))}
    return [page for page in pages.values() if dig(page, "pageprops", "disambiguation") is not None]


def _links_in_order(page: Json) -> list[str]:
    """The API lists links alphabetically, so each is looked for in the page's source."""
    source = "".join(text(dig(revision, "slots", "main", "content")) for revision in rows(page.get("revisions")))
    source = source.lower().replace("_", " ")

    def position(title: str) -> int:
        found = re.search(rf"[\[|] ?{re.escape(title.lower())} ?[\]|#}}]", source)
        return found.start() if found else len(source)

    return sorted((text(link.get("title")) for link in page["links"]), key=position)


def _narrows(query: str, keyword: str) -> bool:
    words, own = (set(map(english.singular, english.words(phrase))) for phrase in (query, keyword))
    return own < words and len(words - own) <= _MOST_WORDS_ADDED
