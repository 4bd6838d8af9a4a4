"""The meanings that Wikipedia's disambiguation page lists, with their articles' short descriptions as glosses."""

import re
from collections.abc import Sequence

from visdis.sources.queries import english
from visdis.sources.queries.people import describes_a_person
from visdis.sources.web.fields import Json, dig, rows, text
from visdis.sources.web.mediawiki import MediaWiki
from visdis.types import LONGEST_TEXT, Candidate, Hit

# Lists, names, places such as "Bass, Victoria" and dated works such as "Bass (1997 album)" name no kind of thing.
# A title with a colon is a file, a category or another wiki's page.
_NOT_A_THING = re.compile(r"^[Ll]ists? of |, |:|\((.*\b(disambiguation|name|surname|song|album|\d{4})\b.*)\)")
_MAX_WORDS_ADDED = 2
_MAX_TITLES = 50  # that the API takes in one call

_COMMENT = re.compile(r"<!--.*?-->")
# [[Title]], [[Title#Section|label]], or the template that shows a link with its short description.
_LINK = re.compile(r"(?:\[\[|\{\{ ?(?:annotated link|anl|anli) ?\|)([^\[\]{}<>|#]+)", re.IGNORECASE)
_SHORT_DESCRIPTION = "wikibase-shortdesc"


class _WikipediaApi(MediaWiki):
    title = "Wikipedia"
    default_url = "https://en.wikipedia.org/w/api.php"
    url_variable = "VISDIS_WIKIPEDIA_URL"
    attempts = 2
    timeout = 10.0


class Wikipedia:
    """Proposes the articles on the keyword's disambiguation page as queries."""

    name = "Wikipedia"

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        """Return the meanings in the order of the page, which puts the main ones first.

        It takes one call for the page, and one for the descriptions if the page lists any meaning.
        """
        titles_by_query = _meanings(keyword)
        descriptions = _short_descriptions(list(titles_by_query.values()))
        candidates: list[Candidate] = []
        for query, title in titles_by_query.items():
            description = descriptions.get(title, "")
            qualifier = title.partition("(")[2].removesuffix(")")  # "singer", of "Seal (singer)"
            if describes_a_person(description or qualifier):
                continue
            glosses = (description,) if description else ()
            candidates.append(Candidate(query, 1 / (len(candidates) + 1), (self.name,), glosses))
        return candidates


def _meanings(keyword: str) -> dict[str, str]:
    """Return the linked titles that narrow the keyword, each under its query, in the order of the page."""
    titles_by_query: dict[str, str] = {}
    for source in _disambiguation_sources(keyword):
        for link in _LINK.findall(_COMMENT.sub("", source)):
            title = text(link.replace("_", " "))
            query = text(re.sub(r"[()]", " ", title)).lower()
            if len(title) <= LONGEST_TEXT and not _NOT_A_THING.search(title) and _narrows(query, keyword):
                titles_by_query.setdefault(query, title)
    return dict(list(titles_by_query.items())[:_MAX_TITLES])


def _disambiguation_sources(keyword: str) -> list[str]:
    """Return the wikitext of the keyword's disambiguation pages. The API's own list of links has lost their order."""
    title = text(re.sub(r"[|#<>\[\]{}:]", " ", keyword))
    if not title:
        return []
    titles = []
    for spelling in dict.fromkeys((title, title.lower(), title.title())):
        titles += [spelling, f"{spelling} (disambiguation)"]
    params: dict[str, str | int] = {
        "titles": "|".join(titles),
        "redirects": 1,
        "prop": "pageprops|revisions",
        "ppprop": "disambiguation",
        "rvprop": "content",
        "rvslots": "main",
    }
    pages: dict[str, Json] = {}
    for reply in _WikipediaApi().batch(params):
        for part in rows(dig(reply, "query", "pages")):
            pages.setdefault(text(part.get("title")), {}).update(part)
    sources = []
    for page in filter(_is_disambiguation, pages.values()):
        for revision in rows(page.get("revisions")):
            sources.append(text(dig(revision, "slots", "main", "content")))
    return sources


def _short_descriptions(titles: Sequence[str]) -> dict[str, str]:
    """Return each title's short description, or "" where it has none."""
    if not titles:
        return {}
    params: dict[str, str | int] = {
        "titles": "|".join(titles),
        "redirects": 1,
        "prop": "pageprops",
        "ppprop": f"{_SHORT_DESCRIPTION}|disambiguation",
    }
    normalised: dict[str, str] = {}
    redirects: dict[str, str] = {}
    descriptions: dict[str, str] = {}
    for reply in _WikipediaApi().batch(params):
        for row in rows(dig(reply, "query", "normalized")):
            normalised[text(row.get("from"))] = text(row.get("to"))
        for row in rows(dig(reply, "query", "redirects")):
            if not row.get("tofragment"):  # the description of a whole article does not fit one of its sections
                redirects[text(row.get("from"))] = text(row.get("to"))
        for page in rows(dig(reply, "query", "pages")):
            description = text(dig(page, "pageprops", _SHORT_DESCRIPTION))
            if 0 < len(description) <= LONGEST_TEXT and not _is_disambiguation(page):
                descriptions[text(page.get("title"))] = description

    def describe(title: str) -> str:
        title = normalised.get(title, title)
        return descriptions.get(redirects.get(title, title), "")

    return {title: describe(title) for title in titles}


def _is_disambiguation(page: Json) -> bool:
    return dig(page, "pageprops", "disambiguation") is not None


def _narrows(query: str, keyword: str) -> bool:
    """Return whether the query holds all of the keyword's words, and a few more."""
    query_words = set(map(english.singular, english.words(query)))
    keyword_words = set(map(english.singular, english.words(keyword)))
    return keyword_words < query_words and len(query_words - keyword_words) <= _MAX_WORDS_ADDED
